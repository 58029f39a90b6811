package document

import (
	"bytes"
	"unicode/utf8"
)

// AppendLower appends text in lower case. It allocates nothing for ASCII.
func AppendLower(dst, text []byte) []byte {
	for i, b := range text {
		if b >= utf8.RuneSelf {
			return append(dst, bytes.ToLower(text[i:])...)
		}
		if b-'A' < 26 {
			b += 'a' - 'A'
		}
		dst = append(dst, b)
	}
	return dst
}

// AppendUpper is AppendLower for upper case.
func AppendUpper(dst, text []byte) []byte {
	for i, b := range text {
		if b >= utf8.RuneSelf {
			return append(dst, bytes.ToUpper(text[i:])...)
		}
		if b-'a' < 26 {
			b -= 'a' - 'A'
		}
		dst = append(dst, b)
	}
	return dst
}
