// Package record writes a journal entry or a syslog message as one line of a stream, and reads it back.
//
// A line is columns with tabs between them. Inside a column, a backslash, tab, LF, CR and NUL stand as \\, \t, \n, \r
// and \0, and every other byte as itself, so that grep and cut work on an archive. The origin's framing says which kind
// a stream's lines are, and is the format's version: a change that an earlier reader would misread needs a new framing.
package record

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

const (
	// MaxText is the most bytes that are kept of a journal entry's message or of a syslog message.
	MaxText = 1 << 20
	// MaxLine is more than the length of any line that this package writes.
	MaxLine = 4 << 20
)

// letters has what follows the backslash for each byte that is escaped, and 0 for the rest.
var letters = [256]byte{'\\': '\\', '\t': 't', '\n': 'n', '\r': 'r', 0: '0'}

func appendEscaped(dst, text []byte) []byte {
	for {
		size := plainSize(text)
		dst = append(dst, text[:size]...)
		if size == len(text) {
			return dst
		}
		dst = append(dst, '\\', letters[text[size]])
		text = text[size+1:]
	}
}

// plainSize counts the bytes before the first that is escaped.
func plainSize(text []byte) int {
	at := 0
	for at+8 <= len(text) {
		marks := suspects(binary.LittleEndian.Uint64(text[at : at+8]))
		if marks == 0 {
			at += 8
			continue
		}
		at += bits.TrailingZeros64(marks) / 8
		if letters[text[at]] != 0 {
			return at
		}
		at++
	}
	for at < len(text) && letters[text[at]] == 0 {
		at++
	}
	return at
}

// suspects has its lowest set bit in the first of eight bytes that is a backslash, a CR or below one. It is 0 if none is.
func suspects(word uint64) uint64 {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	others := word ^ ones*'\\'
	return ((word-ones*('\r'+1))&^word | (others-ones)&^others) & highs
}

// Escaped is a column's bytes as they stand in a line.
type Escaped []byte

// AppendTo appends the bytes that the column stands for. A backslash that begins no escape stands for itself.
func (e Escaped) AppendTo(dst []byte) []byte {
	for {
		at := bytes.IndexByte(e, '\\')
		if at < 0 || at == len(e)-1 {
			return append(dst, e...)
		}
		dst = append(dst, e[:at]...)
		if i := bytes.IndexByte([]byte(`\tnr0`), e[at+1]); i >= 0 {
			dst = append(dst, "\\\t\n\r\x00"[i])
		} else {
			dst = append(dst, e[at:at+2]...)
		}
		e = e[at+2:]
	}
}

// Bytes gives the bytes that the column stands for. It allocates only if the column has an escape.
func (e Escaped) Bytes() []byte {
	if bytes.IndexByte(e, '\\') < 0 {
		return e
	}
	return e.AppendTo(nil)
}

// cut parts a line's first column from the rest.
func cut(line []byte) (column, rest []byte) {
	if column, rest, found := bytes.Cut(line, []byte("\t")); found {
		return column, rest
	}
	return bytes.TrimSuffix(line, []byte("\n")), nil
}
