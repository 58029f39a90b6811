// Package charset names a file's encoding, finds its line ends without
// decoding it, and decodes it to UTF-8.
package charset

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/transform"

	"github.com/tailrace-logs/tailrace/internal/config"
)

// Charset is an encoding with its byte order resolved, and what ends a line in it. It is safe to share.
type Charset struct {
	name     string
	encoding encoding.Encoding // nil for UTF-8, which needs no decoding
	newline  []byte
	bom      []byte
	ending   string // one of LineEndings, or "" for LF unless the file shows another
}

// UTF8 is the default encoding.
var UTF8 = &Charset{name: "utf-8", newline: []byte("\n"), bom: []byte("\xef\xbb\xbf")}

var (
	utf16LE = wide("utf-16le", "\n\x00", "\xff\xfe")
	utf16BE = wide("utf-16be", "\x00\n", "\xfe\xff")
	unicode = []*Charset{UTF8, utf16LE, utf16BE}
)

func wide(name, newline, bom string) *Charset {
	enc, _ := htmlindex.Get(name)
	return &Charset{name: name, encoding: enc, newline: []byte(newline), bom: []byte(bom)}
}

var suggestions = strings.Fields(`utf-8 utf-16 utf-16le utf-16be gb2312 gbk gb18030 big5 shift_jis euc-jp euc-kr
	latin1 iso-8859-1 iso-8859-2 iso-8859-15 koi8-r windows-1250 windows-1251 windows-1252 ascii`)

// Lookup finds an encoding by any of its WHATWG labels, or by a name that Join gave. An empty name is UTF-8.
func Lookup(name string) (*Charset, error) {
	label, ending := Split(name)
	c, err := lookUpEncoding(label)
	if err := cmp.Or(err, CheckLineEnding(ending)); err != nil {
		return nil, err
	}
	return c.withEnding(ending), nil
}

func lookUpEncoding(name string) (*Charset, error) {
	if name == "" {
		return UTF8, nil
	}
	enc, err := htmlindex.Get(name)
	if err != nil || enc == encoding.Replacement {
		return nil, config.Unknown("encoding", name, suggestions)
	}
	canonical, err := htmlindex.Name(enc)
	if err != nil {
		return nil, fmt.Errorf("encoding %q: %w", name, err)
	}
	for _, c := range unicode {
		if c.name == canonical {
			return c, nil
		}
	}
	return &Charset{name: canonical, encoding: enc, newline: UTF8.newline}, nil
}

// Name is the canonical name, which Lookup accepts. It has the line ending too unless that is
// LF, so a release that knows only LF refuses the name, and does not misread the bytes.
func (c *Charset) Name() string {
	if c.endsInLF() {
		return c.name
	}
	return Join(c.name, c.ending)
}

// Unit is the width in bytes of a newline, and so the alignment of every cut.
func (c *Charset) Unit() int { return len(c.newline) }

// FirstLineEnd gives the length of b's first line with its ending, or 0 if it has none.
// b must start at a multiple of Unit in its stream.
func (c *Charset) FirstLineEnd(b []byte) int {
	unit := c.Unit()
	if unit == 1 && c.endsInLF() {
		return bytes.IndexByte(b, '\n') + 1
	}
	ends := c.lineEnds()
	for end := unit; end <= len(b); end += unit {
		if ends.match(b[end-unit], b[end-1]) {
			return end
		}
	}
	return 0
}

// LastLineEnd gives the length of b's whole lines, or 0 if it has none.
// b must start at a multiple of Unit in its stream.
func (c *Charset) LastLineEnd(b []byte) int {
	unit := c.Unit()
	if unit == 1 && c.endsInLF() {
		return bytes.LastIndexByte(b, '\n') + 1
	}
	ends := c.lineEnds()
	for end := len(b) - len(b)%unit; end > 0; end -= unit {
		if ends.match(b[end-unit], b[end-1]) {
			return end
		}
	}
	return 0
}

// WholeCharacters gives the length of b less a last character that is cut short.
func (c *Charset) WholeCharacters(b []byte) int {
	if c.encoding == nil {
		for i := len(b) - 1; i >= max(0, len(b)-utf8.UTFMax); i-- {
			if utf8.RuneStart(b[i]) && !utf8.FullRune(b[i:]) {
				return i
			}
		}
		return len(b)
	}
	decoder := c.encoding.NewDecoder()
	discard := make([]byte, 4096)
	done := 0
	for {
		_, n, err := decoder.Transform(discard, b[done:], false)
		done += n
		if err != transform.ErrShortDst { //nolint:errorlint // transformers return it bare
			return done
		}
	}
}
