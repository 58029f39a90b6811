package recognise

import (
	"bytes"
	"sync"
)

const escape = 0x1b

// HasColours says whether text holds a terminal's escape sequences.
func HasColours(text []byte) bool { return bytes.IndexByte(text, escape) >= 0 }

// AppendWithoutColours appends text with no escape byte, and none of the sequences that set a colour or clear a line.
func AppendWithoutColours(dst, text []byte) []byte {
	for more := true; more; {
		var before []byte
		before, text, more = bytes.Cut(text, []byte{escape})
		dst = append(dst, before...)
		if hasPrefix(text, "[") {
			text = bytes.TrimLeft(text[1:], "0123456789;")
			if hasPrefix(text, "m") || hasPrefix(text, "K") {
				text = text[1:]
			}
		}
	}
	return dst
}

// plainText is a line without its colours. It must be released, since it may borrow memory.
type plainText struct {
	text     []byte
	borrowed *[]byte
}

var buffers = sync.Pool{New: func() any { return new([]byte) }}

func withoutColours(line []byte) plainText {
	if !HasColours(line) {
		return plainText{text: line}
	}
	buffer := buffers.Get().(*[]byte)
	*buffer = AppendWithoutColours((*buffer)[:0], line)
	return plainText{*buffer, buffer}
}

func (p plainText) release() {
	if p.borrowed != nil {
		buffers.Put(p.borrowed)
	}
}
