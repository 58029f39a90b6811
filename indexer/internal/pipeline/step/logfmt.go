package step

import (
	"bytes"
	"errors"
	"strconv"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
)

// Logfmt reads the key=value pairs of an event's first line.
type Logfmt struct {
	Content `yaml:",inline"`
}

func (c *Logfmt) compile(b *builder) (action, error) {
	return c.Content.compile(b, (*Event).readLogfmt)
}

var (
	errNoPairs   = errors.New("the text has no key=value pair")
	errOpenQuote = errors.New("a quote is not closed")
)

func (e *Event) readLogfmt(into document.Field, text []byte) error {
	line, _, more := bytes.Cut(text, []byte("\n"))
	fault := errNoPairs
	for len(line) > 0 {
		if line[0] <= ' ' {
			line = line[1:]
			continue
		}
		end := 1
		for end < len(line) && line[end] > ' ' && line[end] != '=' {
			end++
		}
		// A word with no = makes no field, since prose would flood the mapping. The message then stays whole.
		if end == len(line) || line[end] != '=' {
			line = line[end:]
			more = true
			continue
		}
		value, rest, closed := e.logfmtValue(line[end+1:])
		if !closed {
			return errOpenQuote
		}
		e.Open(into)
		e.setMember(into, line[:end], document.Text, value)
		line = rest
		fault = nil
	}
	e.usual.keepMessage = e.usual.keepMessage || more
	return fault
}

func (e *Event) logfmtValue(text []byte) (value, rest []byte, closed bool) {
	if len(text) == 0 || text[0] != '"' {
		end := 0
		for end < len(text) && text[end] > ' ' {
			end++
		}
		return text[:end], text[end:], true
	}
	escaped := false
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			escaped = true
			i++
		case '"':
			value = text[1:i]
			if escaped {
				value = e.unescape(value)
			}
			return value, text[i+1:], true
		}
	}
	return nil, nil, false
}

// unescape reads the escapes of Go and JSON, and leaves a backslash that starts none.
func (e *Event) unescape(text []byte) []byte {
	plain := e.Buffer()
	for {
		at := bytes.IndexByte(text, '\\')
		if at < 0 {
			return e.Keep(append(plain, text...))
		}
		plain = append(plain, text[:at]...)
		text = text[at:]
		sequence := string(text[:min(len(text), len(`\U00000000`))])
		r, wide, tail, err := strconv.UnquoteChar(sequence, '"')
		switch {
		case err != nil:
			plain = append(plain, '\\')
			tail = sequence[1:]
		case wide:
			plain = append(plain, string(r)...)
		default:
			plain = append(plain, byte(r))
		}
		text = text[len(sequence)-len(tail):]
	}
}
