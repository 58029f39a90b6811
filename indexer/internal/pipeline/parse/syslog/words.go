package syslog

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"
)

func isDigit(b byte) bool  { return b-'0' <= 9 }
func isLower(b byte) bool  { return b-'a' < 26 }
func isUpper(b byte) bool  { return b-'A' < 26 }
func isLetter(b byte) bool { return isLower(b | 0x20) }

func hasAt(text []byte, at int, b byte) bool { return at < len(text) && text[at] == b }

func span(text []byte, in func(byte) bool) int {
	for i, b := range text {
		if !in(b) {
			return i
		}
	}
	return len(text)
}

func digits(text []byte) int { return span(text, isDigit) }

func isPlainWord(word []byte) bool { return span(word, isLetter) == len(word) }

func skipSpaces(text []byte) []byte {
	return text[span(text, func(b byte) bool { return b == ' ' || b == '\t' }):]
}

// maxWord is longer than any word of a header, so that a huge word is not read again and again.
const maxWord = 300

// cutWord gives the text up to white space, and the rest.
func cutWord(text []byte) (word, rest []byte) {
	end := span(text[:min(len(text), maxWord)], func(b byte) bool { return b > ' ' })
	if end == maxWord {
		end = 0
	}
	return text[:end], text[end:]
}

// byteSet has letters, digits, the bytes of wide characters, and others.
func byteSet(others string) (set [256]bool) {
	for b := range set {
		set[b] = b >= utf8.RuneSelf || isLetter(byte(b)) || isDigit(byte(b)) || strings.IndexByte(others, byte(b)) >= 0
	}
	return set
}

var (
	inHost = byteSet("-._/@") // A relay may write a chain of hosts, as in src@a/b.
	inTag  = byteSet(`-._/@%()<>*+#$~\`)
)

func isHost(word []byte) bool {
	if span(word, func(b byte) bool { return inHost[b] }) < len(word) {
		return isIPv6(word) || string(word) == "(none)"
	}
	return len(word) > 0 && word[0] != '-' && word[0] != '.' && word[0] != '/' && !bytes.HasPrefix(word, []byte(byteOrderMark))
}

// isIPv6 tells an address from a time of day and from a tag.
func isIPv6(word []byte) bool {
	address, _, _ := bytes.Cut(word, []byte("%"))
	return (bytes.Contains(address, []byte("::")) || bytes.Count(address, []byte(":")) == 7) &&
		span(address, func(b byte) bool { return isDigit(b) || (b|0x20)-'a' < 6 || b == ':' || b == '.' }) == len(address)
}

// isUptime recognises 00:20:10, 3d04h, 13w1d and 2y10w.
func isUptime(word []byte) bool {
	word = bytes.TrimSuffix(word, []byte(":"))
	unit := digits(word)
	if unit == 0 || unit >= len(word)-1 {
		return false
	}
	last := unit + 1 + digits(word[unit+1:])
	return clockWidth(word) == len(word) || (last == len(word)-1 && slices.Contains([]string{"yw", "wd", "dh"}, string([]byte{word[unit], word[last]})))
}

// cutTag reads "name: ", "name[12]: " or "name[12] ".
func cutTag(text []byte) (app, procID, rest []byte, found bool) {
	word, _ := cutWord(text)
	if len(word) == 0 {
		word = text[:min(len(text), maxWord)] // The message may follow the colon with no space.
	}
	end := span(word, func(b byte) bool { return inTag[b] })
	app = word[:end]
	if hasAt(word, end, '[') {
		if length := bytes.IndexByte(word[end:], ']'); length > 1 {
			procID = word[end+1 : end+length]
			end += length + 1
		}
	}
	switch {
	case len(app) == 0:
	case hasAt(word, end, ':'):
		// Neither CEF:0, 08:00:00, fe80::1 nor http://host has a tag.
		found = procID != nil || end+1 == len(word) || (!isDigit(word[end+1]) && word[end+1] != '/' && word[end+1] != ':')
		end++
	default:
		found = procID != nil && end == len(word) && digits(procID) == len(procID)
	}
	return app, procID, bytes.TrimPrefix(text[end:], []byte(" ")), found
}

func hasTag(text []byte) bool {
	_, _, _, found := cutTag(text)
	return found
}

// hasProcess says that text begins with a tag that has a process id, which prose never does.
func hasProcess(text []byte) bool {
	_, procID, _, found := cutTag(text)
	return found && procID != nil
}

// isCode says that text begins with a device's code for a kind of message, which holds its severity: %SYS-5-RESTART.
func isCode(text []byte) bool {
	_, found := codeSeverity(text)
	return found
}

func codeSeverity(text []byte) (severity int, found bool) {
	if !hasAt(text, 0, '%') {
		return 0, false
	}
	word, _ := cutWord(text)
	for i := 2; i+2 < len(word); i++ {
		if (word[i] == '-' || word[i] == '/') && word[i+2] == word[i] && word[i+1]-'0' < 8 {
			return int(word[i+1] - '0'), true
		}
	}
	return 0, false
}

var (
	facilityCodes = map[string]int{
		"kern": 0, "user": 1, "mail": 2, "daemon": 3, "auth": 4, "security": 4, "syslog": 5, "lpr": 6, "news": 7, "uucp": 8, "cron": 9, "authpriv": 10, "ftp": 11,
		"local0": 16, "local1": 17, "local2": 18, "local3": 19, "local4": 20, "local5": 21, "local6": 22, "local7": 23,
	}
	severityCodes = map[string]int{
		"emerg": 0, "panic": 0, "alert": 1, "crit": 2, "err": 3, "error": 3, "warn": 4, "warning": 4, "notice": 5, "info": 6, "debug": 7,
	}
)

// selectorPriority reads daemon.info, <daemon.info>, or AIX's auth|security:info.
func selectorPriority(word []byte) (priority int, found bool) {
	if len(word) > 2 && word[0] == '<' && word[len(word)-1] == '>' {
		word = word[1 : len(word)-1]
	}
	dot := span(word, func(b byte) bool { return b != '.' && b != ':' })
	if dot >= len(word)-1 {
		return 0, false
	}
	facilityName, _, _ := bytes.Cut(word[:dot], []byte("|"))
	severityName, _, _ := bytes.Cut(word[dot+1:], []byte("|"))
	facility, knownFacility := facilityCodes[string(facilityName)]
	severity, knownSeverity := severityCodes[string(severityName)]
	return facility*8 + severity, knownFacility && knownSeverity
}

func isSeverity(word []byte) bool {
	_, found := severityCodes[string(word)]
	return found
}

func isSelector(word []byte) bool {
	_, found := selectorPriority(word)
	return found
}

// Codes gives the facility and the severity, each -1 if the header does not tell it. They come from the priority,
// else from the selector, else from a device's code. A facility above 23 shows a priority that is out of range.
func (h *Header) Codes() (facility, severity int) {
	priority, found := selectorPriority(h.Selector)
	if h.Priority != nil {
		priority, found = 0, true
		for _, digit := range h.Priority {
			priority = priority*10 + int(digit-'0')
		}
	}
	if found {
		return priority / 8, priority % 8
	}
	if severity, found := severityCodes[string(h.Selector)]; found {
		return -1, severity
	}
	for _, code := range [...][]byte{h.App, h.code} {
		if severity, found := codeSeverity(code); found {
			return -1, severity
		}
	}
	return -1, -1
}
