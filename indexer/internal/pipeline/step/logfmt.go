package step

import (
	"bytes"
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

var logfmtSyntax = newPairSyntax(" ", "=", `""`)

func (e *Event) readLogfmt(into document.Field, text []byte) error {
	return logfmtSyntax.read(e, into, text)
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
