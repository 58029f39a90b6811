package recognise

import (
	"bytes"
	"strings"
)

// template matches the start of a line. It is written as literal text with placeholders, as in "goroutine {number} ".
// It never goes back to try another reading, so it takes linear time.
type template []part

type part struct {
	kind placeholder
	text string // of a literal
}

type placeholder uint8

const (
	literal placeholder = iota
	// These fill in the header.
	fullYear
	shortYear
	month
	paddedMonth
	monthName
	day
	paddedDay
	timeOfDay
	stamp
	levelWord
	levelLetter
	levelSign
	impliedUTC
	// These only match.
	number
	spaces
	padding
	word
	name
	address
	method
	anything
	end
	qualifiedError
	bareError
	className
)

var placeholders = map[string]placeholder{
	"yyyy": fullYear, "yy": shortYear, "M": month, "MM": paddedMonth, "MMM": monthName, "d": day, "dd": paddedDay,
	"time":      timeOfDay, // with its fraction and zone
	"stamp":     stamp,     // any date and time
	"level":     levelWord,
	"L":         levelLetter,
	"sign":      levelSign,  // Redis's mark for a level
	"UTC":       impliedUTC, // takes no text: the format's times are in UTC unless they name a zone
	"number":    number,
	"_":         spaces,         // one or more
	"pad":       padding,        // spaces, or none
	"word":      word,           // up to a space, or to the literal that follows
	"name":      name,           // a word that could be a host or a program, and is no level
	"address":   address,        // a client's address or host name
	"method":    method,         // of an HTTP request
	"any":       anything,       // up to the literal that follows
	"end":       end,            // of the line, but for spaces
	"exception": qualifiedError, // java.io.IOException
	"error":     bareError,      // TypeError
	"class":     className,      // what Python may raise: KeyboardInterrupt, socket.timeout
}

// compile takes a brace that starts no placeholder as literal.
func compile(source string) (t template) {
	for source != "" {
		inside, rest, _ := strings.Cut(source[1:], "}")
		if kind, known := placeholders[inside]; known && source[0] == '{' {
			t, source = append(t, part{kind: kind}), rest
			continue
		}
		if len(t) == 0 || t[len(t)-1].kind != literal {
			t = append(t, part{})
		}
		t[len(t)-1].text += source[:1]
		source = source[1:]
	}
	return t
}

// templates are alternatives.
type templates []template

func anyOf(sources ...string) (all templates) {
	for _, source := range sources {
		all = append(all, compile(source))
	}
	return all
}

func (all templates) fit(line []byte) bool {
	var unused Header
	for _, t := range all {
		if t.mayFit(line) && t.match(line, &unused) >= 0 {
			return true
		}
	}
	return false
}

// level gives that of the first template that fits, or nil.
func (all templates) level(line []byte) []byte {
	for _, t := range all {
		if h := (Header{}); t.mayFit(line) && t.match(line, &h) >= 0 {
			return h.Level
		}
	}
	return nil
}

// mayFit is inlined, and so rules out most templates without a call.
func (t template) mayFit(line []byte) bool {
	return t[0].kind != literal || (len(line) > 0 && line[0] == t[0].text[0])
}

// match gives the width of the match, or -1. It may write to h even if it fails.
func (t template) match(line []byte, h *Header) int {
	at := 0
	for i := range t {
		var width int
		switch p, text := &t[i], line[at:]; {
		case p.kind == literal:
			width = widthIf(hasPrefix(text, p.text), len(p.text))
		case p.kind <= stamp:
			width = h.Stamp.take(p.kind, text)
		case p.kind <= levelSign:
			h.Level, width = takeLevel(p.kind, text)
		case p.kind == impliedUTC:
			h.Stamp.implyUTC()
		default:
			width = measure(p.kind, text, t[i+1:])
		}
		if width < 0 {
			return -1
		}
		at += width
	}
	return at
}

// measure gives the width of a placeholder that fills in nothing, or -1. rest is what follows it in its template.
func measure(kind placeholder, text []byte, rest template) int {
	var width int
	switch kind {
	case end:
		return widthIf(span(text, space) == len(text), 0)
	case padding:
		return span(text, space)
	case method:
		return prefixWidth(text, methods)
	case anything:
		if len(rest) == 2 && rest[1].kind == end {
			return len(bytes.TrimRight(text, " \t")) - len(rest[0].text)
		}
		return bytes.Index(text, []byte(rest[0].text))
	case number:
		width = span(text, digit)
	case spaces:
		width = span(text, space)
	case word, name:
		width = wordWidth(text, rest)
		if kind == name && (span(text, letter|digit) == 0 || SeverityOf(text[:width]) != Unknown) {
			return -1
		}
	case address:
		width = addressWidth(text)
	default:
		width = errorWidth(kind, text)
	}
	return widthIf(width > 0, width)
}

var methods = []string{"GET", "POST", "PUT", "HEAD", "DELETE", "OPTIONS", "PATCH", "CONNECT", "TRACE", "PROPFIND"}

func wordWidth(text []byte, rest template) int {
	stop := byte(' ')
	if len(rest) > 0 && rest[0].kind == literal {
		stop = rest[0].text[0]
	}
	for i, b := range text {
		if b == stop || is(b, space) {
			return i
		}
	}
	return len(text)
}

// addressWidth takes a word with a dot or a colon inside it, or localhost.
func addressWidth(text []byte) int {
	found := text[:wordWidth(text, nil)]
	if string(found) == "localhost" || string(found) == "unix:" || bytes.ContainsAny(found[:max(0, len(found)-1)], ".:") {
		return len(found)
	}
	return 0
}

var errorEndings = []string{"Exception", "Error", "Throwable", "Failure", "Fault"}

// endsClass spares searching the first word of a sentence for the endings.
func endsClass(rest []byte) bool {
	return len(rest) == 0 || rest[0] != ' ' || !is(byteAt(rest, 1), letter)
}

// errorWidth takes the name of an error's class, which may have its package before it.
func errorWidth(kind placeholder, text []byte) int {
	found := text[:span(text, letter|digit|inClassName)]
	dot := bytes.LastIndexByte(found, '.')
	last := found[dot+1:]
	switch {
	case len(last) == 0 || is(found[0], digit):
		return 0
	case kind == className:
		if dot > 0 || (is(last[0], upper) && span(last, upper) < len(last)) {
			return len(found)
		}
	case (kind == qualifiedError) == (dot > 0) && span(last, lower) < len(last) && endsClass(text[len(found):]):
		for _, ending := range errorEndings {
			if bytes.Contains(last, []byte(ending)) {
				return len(found)
			}
		}
	}
	return 0
}
