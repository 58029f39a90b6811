// Package charset names a file's encoding, finds its line ends without
// decoding it, and decodes it to UTF-8.
package charset

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/transform"

	"github.com/tailrace-logs/tailrace/internal/config"
)

// Charset is an encoding with its byte order resolved. It is safe to share.
type Charset struct {
	name     string
	encoding encoding.Encoding // nil for UTF-8, which needs no decoding
	newline  []byte
	bom      []byte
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

// Lookup finds an encoding by any of its WHATWG labels. An empty name is UTF-8.
func Lookup(name string) (*Charset, error) {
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

// Resolve gives the encoding of a file that starts with head: the one that its
// byte order mark names, or else c.
func (c *Charset) Resolve(head []byte) *Charset {
	for _, marked := range unicode {
		if bytes.HasPrefix(head, marked.bom) {
			return marked
		}
	}
	return c
}

// Name is the canonical name, which Lookup accepts.
func (c *Charset) Name() string { return c.name }

// Unit is the width in bytes of a newline, and so the alignment of every cut.
func (c *Charset) Unit() int { return len(c.newline) }

// FirstLineEnd gives the length of b's first line with its newline, or 0 if it has none.
// b must start at a multiple of Unit in its stream.
func (c *Charset) FirstLineEnd(b []byte) int {
	if len(c.newline) == 1 {
		return bytes.IndexByte(b, '\n') + 1
	}
	for i := 0; i+1 < len(b); i += 2 {
		if b[i] == c.newline[0] && b[i+1] == c.newline[1] {
			return i + 2
		}
	}
	return 0
}

// LastLineEnd gives the length of b's whole lines, or 0 if it has none.
// b must start at a multiple of Unit in its stream.
func (c *Charset) LastLineEnd(b []byte) int {
	if len(c.newline) == 1 {
		return bytes.LastIndexByte(b, '\n') + 1
	}
	for i := len(b) &^ 1; i >= 2; i -= 2 {
		if b[i-2] == c.newline[0] && b[i-1] == c.newline[1] {
			return i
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
