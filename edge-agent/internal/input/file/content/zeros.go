package content

import (
	"bytes"
	"errors"
	"io"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/identity"
	"github.com/tailrace-logs/tailrace/internal/format/charset"
)

// hole is the shortest run of zeros that is taken for unwritten space rather than for part of a line.
var hole [128]byte

// Written returns data up to its first hole or, if data is the end of the file, without its last
// zeros: text may yet take their place. unit is the width of the encoding's newline, and the
// length is rounded up to it, since a UTF-16 character may end in a zero.
func Written(data []byte, atEnd bool, unit int) []byte {
	text := data
	if at := bytes.Index(data, hole[:]); at >= 0 {
		text = data[:at]
	} else if atEnd {
		text = bytes.TrimRight(data, "\x00")
	}
	return data[:min(len(data), (len(text)+unit-1)/unit*unit)]
}

// WrittenLines is Written, except that one zero at the very end of the file counts where zeros end lines.
// Further zeros are room for text, and then the first may be so too.
func WrittenLines(data []byte, atEnd bool, encoding *charset.Charset) []byte {
	text := Written(data, atEnd, encoding.Unit())
	if rest := data[len(text):]; len(rest) == encoding.Unit() && encoding.FirstLineEnd(rest) > 0 {
		return data
	}
	return text
}

// SkipZeros gives the offset of the first other byte from offset on, or io.EOF.
func (f *File) SkipZeros(offset int64) (int64, error) {
	for buffer := make([]byte, 64); ; {
		n, err := f.ReadAt(buffer, offset)
		if rest := bytes.TrimLeft(buffer[:n], "\x00"); len(rest) > 0 {
			return offset + int64(n-len(rest)), nil
		}
		if err != nil {
			return 0, err
		}
		offset += int64(n)
		if f.archive == nil {
			offset = identity.SkipHole(f.raw, offset)
		}
		if len(buffer) < 64<<10 {
			buffer = make([]byte, 64<<10)
		}
	}
}

// LineStart gives the end of the last whole line before offset, or floor if there is none above it.
func (f *File) LineStart(offset, floor int64, encoding *charset.Charset) (int64, error) {
	buffer := make([]byte, 4<<10)
	for offset -= offset % int64(encoding.Unit()); offset > floor; {
		start := max(floor, offset-int64(len(buffer)))
		n, err := f.ReadAt(buffer[:offset-start], start)
		if err != nil && !errors.Is(err, io.EOF) {
			return 0, err
		}
		if end := encoding.LastLineEnd(buffer[:n]); end > 0 {
			return start + int64(end), nil
		}
		offset = start
	}
	return floor, nil
}
