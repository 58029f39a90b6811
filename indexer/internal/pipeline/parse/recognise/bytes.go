package recognise

// class is a set of bytes.
type class uint8

const (
	digit class = 1 << iota
	upper
	lower // Bytes beyond ASCII count as small letters.
	space
	// separator ends a token of a header.
	separator
	// inClassName is what a qualified class name has besides letters and digits.
	inClassName

	letter = upper | lower
)

var classes = func() (classes [256]class) {
	for c, members := range map[class]string{
		digit: "0123456789", upper: "ABCDEFGHIJKLMNOPQRSTUVWXYZ", lower: "abcdefghijklmnopqrstuvwxyz",
		space: " \t", separator: " \t[]()<>|,:;*\"", inClassName: "._$<>",
	} {
		for _, b := range []byte(members) {
			classes[b] |= c
		}
	}
	for b := 0x80; b < len(classes); b++ {
		classes[b] = lower
	}
	return classes
}()

func is(b byte, c class) bool { return classes[b]&c != 0 }

// byteAt gives 0 past the end.
func byteAt(text []byte, i int) byte {
	if i < len(text) {
		return text[i]
	}
	return 0
}

// span counts the bytes of a class at the start of text.
func span(text []byte, c class) int {
	for i, b := range text {
		if !is(b, c) {
			return i
		}
	}
	return len(text)
}

// digits reads a number of least to most digits. The width is -1 if there are too few.
func digits(text []byte, least, most int) (value, width int) {
	for width < most && width < len(text) && is(text[width], digit) {
		value = value*10 + int(text[width]-'0')
		width++
	}
	return value, widthIf(width >= least, width)
}

func hasPrefix(text []byte, prefix string) bool {
	return len(text) >= len(prefix) && (len(prefix) == 0 || text[0] == prefix[0] && (len(prefix) == 1 || string(text[:len(prefix)]) == prefix))
}

// prefixWidth is that of the first of the prefixes that text has, or -1.
func prefixWidth(text []byte, prefixes []string) int {
	for _, prefix := range prefixes {
		if hasPrefix(text, prefix) {
			return len(prefix)
		}
	}
	return -1
}

func widthIf(ok bool, width int) int {
	if ok {
		return width
	}
	return -1
}
