package recognise

import (
	"bytes"
	"strings"
	"unicode/utf8"
)

// readTime takes a time of day with its fraction, AM or PM, and zone. It gives the width or -1.
func (s *Stamp) readTime(text []byte, compact bool) int {
	s.second, s.nanosecond, s.fractionWidth = 0, 0, 0
	s.meridiem, s.commaMilliseconds = false, false
	s.hasSeconds = true
	s.zone = nil
	at := s.readClock(text, compact)
	if at < 0 || is(byteAt(text, at), digit) || s.hour > 24 || s.minute > 59 || s.second > 60 {
		return -1
	}
	at += s.readFraction(text[at:])
	if next := byteAt(text, at); is(next, separator) && next != ' ' { // The time's column ends here.
		return at
	}
	at += s.readMeridiem(text[at:])
	return at + s.readZone(text[at:])
}

// readClock takes 8:05:09, 08.05.09, 08-05-09 or 08:05, and if compact 080509.
func (s *Stamp) readClock(text []byte, compact bool) int {
	if clock, width := digits(text, 6, 6); compact && width > 0 {
		s.hour, s.minute, s.second = clock/1e4, clock/100%100, clock%100
		return width
	}
	var at, width int
	s.hour, at = digits(text, 1, 2)
	s.padded = at == 2
	if at < 0 {
		return -1
	}
	mark := byteAt(text, at)
	if mark != ':' && mark != '.' && mark != '-' {
		return -1
	}
	s.minute, width = digits(text[at+1:], 1, 2)
	if width < 0 {
		return -1
	}
	at += 1 + width
	if byteAt(text, at) != mark || !is(byteAt(text, at+1), digit) {
		s.hasSeconds = false
		return widthIf(mark == ':' && width == 2, at)
	}
	s.second, width = digits(text[at+1:], 1, 2)
	at += 1 + width
	return widthIf(mark == ':' || isPaddedClock(text[:at], text[at:]), at)
}

// isPaddedClock tells 8.05.09 from a version such as 8.5.9, and from the start of an address such as 10.20.30.4.
func isPaddedClock(clock, rest []byte) bool {
	inAddress := byteAt(rest, 0) == '.' && is(byteAt(rest, 1), digit) && span(rest[1:], digit) < 3
	return len(clock) == span(clock, digit)+len(".05.09") && !inAddress
}

var powersOfTen = [...]int{1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9}

func (s *Stamp) readFraction(text []byte) int {
	if len(text) < 2 || !is(text[1], digit) {
		return 0
	}
	width := span(text[1:], digit)
	value, read := digits(text[1:], 1, 9)
	switch mark, next := text[0], byteAt(text, 1+width); {
	case mark == ':' && width <= 3: // After a colon they are a count of milliseconds, which may have no padding.
		s.nanosecond = value * 1e6
	case mark == '.',
		// A comma may also part the time from a column that holds a number or an address.
		mark == ',' && width%3 == 0 && next != '.',
		mark == ':' && width == 6:
		s.nanosecond = value * powersOfTen[9-read]
	default:
		return 0
	}
	s.fractionWidth = width
	s.commaMilliseconds = text[0] == ',' && width == 3
	return 1 + width
}

// beforeMeridiem has the narrow space that Java writes since version 20, and what ASCII makes of it.
var beforeMeridiem = []string{" ", "\u202f", "\u00a0", "?", ""}

var meridiems = map[string]int{
	"AM": 0, "am": 0, "a.m.": 0, "a. m.": 0, "a.\u00a0m.": 0, "上午": 0, "午前": 0, "오전": 0,
	"PM": 12, "pm": 12, "p.m.": 12, "p. m.": 12, "p.\u00a0m.": 12, "下午": 12, "午後": 12, "오후": 12,
}

func (s *Stamp) readMeridiem(text []byte) int {
	gap := prefixWidth(text, beforeMeridiem)
	text = text[gap:]
	if first := byteAt(text, 0) | 0x20; (first != 'a' && first != 'p' && first < utf8.RuneSelf) || s.hour > 12 {
		return 0
	}
	for width := len("AM"); width <= min(len(text), len("a.\u00a0m.")); width++ {
		if hours, known := meridiems[string(text[:width])]; known && !is(byteAt(text, width), letter|digit) {
			s.hour = s.hour%12 + hours
			s.meridiem = true
			return gap + width
		}
	}
	return 0
}

// zoneNames tell a zone from the first word of a message. Package timestamp decides which of them have one meaning.
var zoneNames = func() map[string]bool {
	names := map[string]bool{}
	for name := range strings.FieldsSeq(`Z UT UTC GMT WET WEST CET CEST MET MEST MEZ MESZ EET EEST MSK TRT BST IST IDT IRST GST PKT NPT
		ICT WIB WITA WIT MYT SGT HKT PHT JST KST AWST ACST ACDT AEST AEDT NZST NZDT SAST WAT CAT EAT NST NDT AST ADT EST EDT CST CDT
		MST MDT PST PDT AKST AKDT HST HDT SST BRT BRST ART CLT CLST COT PET VET UYT`) {
		names[name] = true
	}
	return names
}()

var zoneAreas = []string{"Africa/", "America/", "Antarctica/", "Asia/", "Atlantic/", "Australia/", "Etc/", "Europe/", "Indian/", "Pacific/", "US/"}

// readZone takes the zone that may follow a time, and gives its width.
func (s *Stamp) readZone(text []byte) int {
	gap := span(text[:min(len(text), 2)], space)
	text = text[gap:]
	width := span(text, upper)
	switch {
	case gap == 0 && byteAt(text, 0) == 'z' && !is(byteAt(text, 1), letter|digit):
		width = 1
	case width == 0:
		width = offsetWidth(text, gap > 0)
	case zoneNames[string(text[:width])] && !is(byteAt(text, width), lower|digit) && byteAt(text, width) != '_':
		if hasPrefix(text, "GMT") || hasPrefix(text, "UTC") {
			width += offsetWidth(text[width:], false)
		}
	case width <= 2 && prefixWidth(text, zoneAreas) > 0:
		for width < len(text) && !is(text[width], separator) {
			width++
		}
	default:
		return 0
	}
	if width == 0 {
		return 0
	}
	s.zone = text[:width]
	if gap > 0 && !is(text[0], upper) && hasPrefix(text[width:], " ") { // Go writes the zone's name after its offset.
		if name := text[width+1:][:span(text[width+1:], upper)]; zoneNames[string(name)] {
			width += 1 + len(name)
		}
	}
	return gap + width
}

// isShortOffset tells a zone such as +03 or -11 from a small signed number at the start of a message, which a unit follows.
func isShortOffset(text, rest []byte) bool {
	if len(text)-len(rest) != len("+03") || (len(rest) > 0 && !is(rest[0], separator)) {
		return false
	}
	return text[1] == '0' || byteAt(rest, 0) != ' ' || !is(byteAt(rest, 1), lower)
}

// offsetWidth is that of +01:00, +0100 or +01, or 0. spaced says that a space parts it from the time.
func offsetWidth(text []byte, spaced bool) int {
	if sign := byteAt(text, 0); sign != '+' && sign != '-' {
		return 0
	}
	hours, width := digits(text[1:], 1, 2)
	if width < 0 || hours > 14 {
		return 0
	}
	rest := text[1+width:]
	if minutes := bytes.TrimPrefix(rest, []byte(":")); prefixWidth(minutes, []string{"00", "30", "45"}) > 0 {
		rest = minutes[2:]
	} else if spaced && !isShortOffset(text, rest) {
		return 0
	}
	if is(byteAt(rest, 0), letter|digit) {
		return 0
	}
	return len(text) - len(rest)
}
