package charset

import (
	"slices"
	"strings"

	"github.com/tailrace-logs/tailrace/internal/config"
)

// The line endings. Under endingCR an LF ends a line too, so a file that goes on with LF is still read.
const (
	endingLF  = "lf"
	endingCR  = "cr"
	endingNUL = "nul"
)

// LineEndings are the values of a source's line_ending.
var LineEndings = []string{endingLF, endingCR, endingNUL}

// CheckLineEnding refuses what is neither empty nor one of LineEndings.
func CheckLineEnding(ending string) error {
	if ending == "" || slices.Contains(LineEndings, ending) {
		return nil
	}
	return config.Unknown("line ending", ending, LineEndings)
}

// Join names an encoding with a line ending, as in utf-8+nul. Either may be empty.
func Join(encoding, ending string) string { return strings.TrimSuffix(encoding+"+"+ending, "+") }

// Split reverses Join.
func Split(name string) (encoding, ending string) {
	encoding, ending, _ = strings.Cut(name, "+")
	return encoding, ending
}

func (c *Charset) withEnding(ending string) *Charset {
	if ending == c.ending {
		return c
	}
	changed := *c
	changed.ending = ending
	return &changed
}

func (c *Charset) endsInLF() bool { return c.ending == "" || c.ending == endingLF }

// endCharacters gives the character that the ending is named after, and any other that ends a line.
func (c *Charset) endCharacters() (own, other byte) {
	switch c.ending {
	case endingCR:
		return '\r', '\n'
	case endingNUL:
		return 0, 0
	}
	return '\n', '\n'
}

// lineEnds are the two characters that end a line, each as its first and last byte. Those are one byte unless it is in UTF-16.
type lineEnds [2][2]byte

func (c *Charset) lineEnds() (ends lineEnds) {
	own, other := c.endCharacters()
	for i, b := range [2]byte{c.newline[0], c.newline[c.Unit()-1]} {
		if b != 0 {
			ends[0][i], ends[1][i] = own, other
		}
	}
	return ends
}

func (e *lineEnds) match(first, last byte) bool {
	return e[0] == [2]byte{first, last} || e[1] == [2]byte{first, last}
}

// appendWithLF appends decoded text with LF for each line's ending. CR LF and LF NUL are each one ending.
func (c *Charset) appendWithLF(dst, text []byte) []byte {
	own, _ := c.endCharacters()
	for i, b := range text {
		switch {
		case b != own:
			dst = append(dst, b)
		case b == '\r' && i+1 < len(text) && text[i+1] == '\n':
		case b == 0 && i > 0 && text[i-1] == '\n':
		default:
			dst = append(dst, '\n')
		}
	}
	return dst
}
