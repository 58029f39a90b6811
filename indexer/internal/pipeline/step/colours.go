package step

import "bytes"

const escape = 0x1b

func hasColours(text []byte) bool { return bytes.IndexByte(text, escape) >= 0 }

// withoutColours leaves no escape byte.
func withoutColours(text []byte) []byte {
	if !hasColours(text) {
		return text
	}
	plain := make([]byte, 0, len(text))
	for more := true; more; {
		var before []byte
		before, text, more = bytes.Cut(text, []byte{escape})
		plain = append(plain, before...)
		if bytes.HasPrefix(text, []byte("[")) {
			text = bytes.TrimPrefix(bytes.TrimLeft(text[1:], "0123456789;"), []byte("m"))
		}
	}
	return plain
}
