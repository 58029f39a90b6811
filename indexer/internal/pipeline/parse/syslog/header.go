// Package syslog takes apart the header of a syslog line: RFC 5424, RFC 3164, and the looser forms that devices send.
// The message begins at the first word that it cannot place.
package syslog

import (
	"bytes"
	"strings"
)

// Header is the parts of one line. Each is a piece of that line, and is empty if the line lacks it.
type Header struct {
	// Priority is the digits between the angle brackets.
	Priority []byte
	// Selector is the facility and severity in words, as in daemon.info, or the severity alone. See Codes.
	Selector []byte
	// Sequence is the digits of a device's counter.
	Sequence []byte
	Time     Time
	Host     []byte
	// App is the tag: a program's name, or a device's code such as %SYS-5-CONFIG_I.
	App           []byte
	ProcID, MsgID []byte
	// Data is the structured data. See Parameters.
	Data    []byte
	Message []byte
	// code is a device's code that stands in the message, behind the header of the daemon that received it.
	code []byte
}

const byteOrderMark = "\uFEFF"

// Parse fills the header from a line, and says whether that has a priority, a time or a device's code.
func (h *Header) Parse(text []byte) bool {
	*h = Header{}
	text = h.priority(bytes.TrimPrefix(text, []byte(byteOrderMark)))
	text = bytes.TrimPrefix(text, []byte(byteOrderMark))
	found := h.versioned(text) || h.timed(text) || h.prefixed(text)
	if !found && h.Priority != nil {
		h.untimed(text)
	}
	h.Message = bytes.TrimPrefix(h.Message, []byte(byteOrderMark))
	h.relayed()
	return found || h.Priority != nil
}

// untimed reads what follows a priority alone. A word there is a host only before a tag with a process id.
func (h *Header) untimed(text []byte) {
	h.Message = text
	word, afterWord := cutWord(text)
	if isHost(word) && hasProcess(skipSpaces(afterWord)) {
		h.afterTime(text)
	} else if _, _, rest, tagged := cutTag(text); tagged && text[len(text)-len(rest)-1] == ' ' {
		h.tag(text)
	}
}

// maxDeviceHeader is how far into a message a device's code is looked for.
const maxDeviceHeader = 160

// relayed finds a device's code behind the time and host that a daemon has put before the device's own header, as in
// "Dec  1 08:00:00 10.0.0.1 82: *Dec  1 07:59:59: %LINK-3-UPDOWN: down". The daemon's clock is the surer one,
// so the device's time stays in the message.
func (h *Header) relayed() {
	if bytes.IndexByte(h.Message[:min(len(h.Message), maxDeviceHeader)], '%') < 0 || isCode(h.App) {
		return
	}
	var device Header
	if !device.prefixed(h.Message) || !isCode(device.App) {
		return
	}
	h.code = device.App
	if digits(h.App) < len(h.App) || len(h.App) > maxSequence {
		return // The tag is a program's name, and not the device's counter.
	}
	if h.App != nil {
		h.Sequence = h.App
	}
	h.App = device.App
	if isCode(h.Message) {
		h.Message = device.Message
	}
}

// priority reads <13>, also after the length that frames a message on TCP.
func (h *Header) priority(text []byte) []byte {
	rest := text
	if length := digits(text); length > 0 && hasAt(text, length, ' ') {
		rest = text[length+1:]
	}
	if !hasAt(rest, 0, '<') {
		return text
	}
	width := digits(rest[1:])
	if width == 0 || width > 3 || !hasAt(rest, 1+width, '>') {
		return text
	}
	h.Priority = rest[1 : 1+width]
	return skipSpaces(rest[width+2:])
}

// versioned reads RFC 5424, from the version on. Some senders write the version and then go on as in RFC 3164.
func (h *Header) versioned(text []byte) bool {
	text, versioned := bytes.CutPrefix(text, []byte("1 "))
	if !versioned {
		return false
	}
	var fields [5][]byte
	rest, regular := text, true
	for i := range fields {
		fields[i], rest = cutWord(skipSpaces(rest))
		regular = regular && len(fields[i]) > 0 && bytes.IndexByte(fields[i], '=') < 0
		if string(fields[i]) == "-" {
			fields[i] = nil
		}
	}
	rest = skipSpaces(rest)
	data, _ := cutWord(rest)
	if string(data) != "-" {
		data = rest[:scanData(rest, nil)]
	}
	// With no structured data, not even a dash, only a line's shape shows that these words are the header's.
	dated := isDate(fields[0]) && bytes.ContainsAny(fields[0], "Tt")
	switch {
	case clockWidth(fields[1]) > 0:
		return h.timed(text)
	case len(data) > 0 && (dated || (h.Priority != nil && (fields[0] == nil || !isPlainWord(fields[0]) || len(data) > 1))):
	case dated && regular && (fields[3] == nil || fields[4] == nil):
	case h.Priority == nil:
		return false
	case digits(text) == len("1700000000"):
		h.Time.whole, rest = cutWord(text)
		h.afterTime(skipSpaces(rest))
		return true
	default:
		return h.timed(text)
	}
	h.Time.whole, h.Host, h.App, h.ProcID, h.MsgID = fields[0], fields[1], fields[2], fields[3], fields[4]
	if len(data) > 1 {
		h.Data = data
	}
	h.Message = bytes.TrimPrefix(rest[len(data):], []byte(" "))
	return true
}

// timed reads a header that begins with its time, as RFC 3164 has it.
func (h *Header) timed(text []byte) bool {
	rest, found := h.Time.cut(text, false)
	if found {
		h.afterTime(rest)
	}
	return found
}

// maxPrefix is the most words before a time: two counters, a host, and a card or a task.
const maxPrefix = 4

// prefixed reads a header that has counters and names before its time, as in "82: sw1: *Dec  1 08:00:00: %SYS-5-RESTART: ",
// and perhaps the device's uptime or nothing in the time's place. Any message may begin with a word and a
// time too, so the names count only with a further sign: a counter, a mark on the clock, or a code or tag after it.
func (h *Header) prefixed(text []byte) bool {
	read := Header{Priority: h.Priority}
	device, bare := false, 0 // bare counts the names that no colon ends
	for count := 0; !isCode(text); count++ {
		rest, timed := read.Time.cut(text, device)
		if timed && !device && !isMarked(text) && !isCode(rest) && (bare != 1 || count != 1 || !hasTag(rest)) {
			return false
		}
		if timed {
			text = rest
			break
		}
		word, closed, rest := cutPrefixWord(text)
		switch {
		case count == maxPrefix || (len(word) == 0 && !closed):
			return false
		case digits(word) == len(word) && len(word) <= maxSequence:
			device = device || closed
			if len(word) > 0 {
				read.Sequence = word
			}
		case isUptime(word):
		case read.Host == nil && isHost(word) && bytes.IndexByte(word, '/') < 0:
			read.Host = word
		case closed:
			read.App = word
		default:
			return false
		}
		if !closed {
			bare++
		}
		text = rest
	}
	switch {
	case read.App != nil && isCode(text): // A task's name has taken the tag's place.
		read.Message = text
	case read.Host == nil && read.Time.Found():
		read.afterTime(text)
	default:
		read.tag(text)
	}
	*h = read
	return true
}

// maxSequence is the most digits that a long is sure to hold.
const maxSequence = 18

// cutPrefixWord gives a word, and says whether a colon closes it. A card's name, as in RP/0/CPU0:Dec, has no space after that.
func cutPrefixWord(text []byte) (word []byte, closed bool, rest []byte) {
	word, rest = cutWord(text)
	if name, _, found := bytes.Cut(word, []byte(":")); found && !isIPv6(bytes.TrimSuffix(word, []byte(":"))) && !isUptime(word) {
		return name, true, skipSpaces(text[len(name)+1:])
	}
	word, closed = bytes.CutSuffix(word, []byte(":"))
	rest, apart := bytes.CutPrefix(skipSpaces(rest), []byte(": "))
	return word, closed || apart, skipSpaces(rest)
}

// afterTime reads the host, the selector, the tag and the message.
func (h *Header) afterTime(text []byte) {
	word, rest := cutWord(text)
	rest = skipSpaces(rest)
	next, _ := cutWord(rest)
	if name, closed := bytes.CutSuffix(word, []byte(":")); closed && isCode(rest) && isDeviceName(name) {
		h.Host, text = name, rest
	} else if isHost(word) && (!isSelector(word) || isSelector(next)) && !isProse(word, rest) {
		h.Host, text = word, rest
		if string(next) == ":" {
			text = skipSpaces(rest[1:])
		}
	}
	word, rest = cutWord(text)
	if isSelector(word) || (isSeverity(word) && hasProcess(skipSpaces(rest))) {
		h.Selector, text = word, skipSpaces(rest)
	} else if len(word) == len("00076") && digits(word) == len(word) && hasTag(skipSpaces(rest)) {
		h.MsgID, text = word, skipSpaces(rest)
	}
	h.tag(text)
}

// isDeviceName says that a word between a time and a code is the host. A number there is a counter, and a
// word such as NewYork may be what the device calls its zone.
func isDeviceName(word []byte) bool {
	return isHost(word) && digits(word) < len(word) && (isLower(word[0]) || !isPlainWord(word))
}

// tag reads the tag, if there is one, and the message.
func (h *Header) tag(text []byte) {
	h.Message = text
	if app, procID, rest, found := cutTag(text); found {
		h.App, h.ProcID, h.Message = app, procID, rest
	}
}

// firstWords are words in lower case that often begin a message, and after which nobody names a host.
var firstWords = func() map[string]bool {
	words := map[string]bool{}
	for word := range strings.FieldsSeq(`the this no not new cannot could unable failed invalid error warning connection session
		user login logout authentication interface link port accepted received sending starting started stopping stopped`) {
		words[word] = true
	}
	return words
}()

// isProse says that a word in the host's place begins the message instead.
func isProse(word, rest []byte) bool {
	switch string(word) {
	case "TRACE", "DEBUG", "INFO", "NOTICE", "WARN", "WARNING", "ERROR", "CRITICAL", "FATAL":
		return true
	case "last":
		return bytes.HasPrefix(rest, []byte("message repeated"))
	case "message":
		return bytes.HasPrefix(rest, []byte("repeated"))
	}
	if span(word[1:], isLower) < len(word)-1 || (!isUpper(word[0]) && !firstWords[string(word)]) {
		return false
	}
	// Such a word begins a sentence, unless more of a header or a list of values follows.
	next, _ := cutWord(rest)
	return !hasTag(rest) && !isSelector(next) && !bytes.ContainsAny(next, ":,=|%{")
}
