package document

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"unicode/utf8"
)

// AppendJSON appends the document on one line, in the order that its fields were first set.
func (d *Document) AppendJSON(dst []byte) []byte {
	d.longNumbers = d.longNumbers[:0]
	return d.appendMembers(append(dst, '{'), Root, '}')
}

// appendMembers puts a comma after each member, and makes the last comma the closing bracket.
func (d *Document) appendMembers(dst []byte, parent Field, closing byte) []byte {
	entries, nodes := d.catalog.entries, d.nodes
	if ready := d.values[parent]; len(ready) > 0 {
		dst = append(append(dst, ready...), ',')
	}
	for f := nodes[parent].first; f != Root; f = nodes[f].next {
		kind, start := nodes[f].kind, len(dst)
		switch {
		case kind == None:
			continue
		case int(f) < len(entries):
			dst = append(dst, entries[f].opening...)
		case closing == '}':
			dst = append(AppendString(dst, d.dynamic[int(f)-len(entries)].key), ':')
		}
		switch kind {
		case Text:
			dst = AppendString(dst, d.values[f])
		case Literal:
			dst = append(dst, d.values[f]...)
			if value := d.values[f]; len(value) >= largeDigits && value[0] != '"' {
				d.longNumbers = append(d.longNumbers, f)
			}
		case Array:
			dst = d.appendMembers(append(dst, '['), f, ']')
		default:
			dst = d.appendMembers(append(dst, '{'), f, '}')
			// An object whose members rules have all removed is left out.
			if dst[len(dst)-2] == '{' && nodes[f].first != Root {
				dst = dst[:start]
				continue
			}
		}
		dst = append(dst, ',')
	}
	if dst[len(dst)-1] == ',' {
		dst = dst[:len(dst)-1]
	}
	return append(dst, closing)
}

// AppendString appends text as a JSON string. A byte that is not UTF-8 becomes U+FFFD.
func AppendString(dst, text []byte) []byte {
	dst = append(dst, '"')
	for {
		dst = slices.Grow(dst, len(text)+1)
		plain := copyPlain(dst[len(dst):cap(dst)], text)
		dst = dst[:len(dst)+plain]
		if plain == len(text) {
			return append(dst, '"')
		}
		dst, text = appendSpecial(dst, text[plain:])
	}
}

// copyPlain copies and counts the leading bytes that are ASCII and need no
// escape, eight at a time. It may copy a few more.
func copyPlain(dst, text []byte) int {
	dst = dst[:len(text)]
	if len(text) < 8 {
		for i, b := range text {
			if b < ' ' || b == '"' || b == '\\' || b >= utf8.RuneSelf {
				return i
			}
			dst[i] = b
		}
		return len(text)
	}
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for i, last := 0, len(text)-8; ; i = min(i+8, last) {
		word := binary.LittleEndian.Uint64(text[i : i+8])
		binary.LittleEndian.PutUint64(dst[i:i+8], word)
		// The lowest high bit set is that of the first special byte; borrows spoil only later ones.
		if special := (word | (word - ones*' ') | ((word ^ ones*'"') - ones) | ((word ^ ones*'\\') - ones)) & highs; special != 0 {
			return i + bits.TrailingZeros64(special)/8
		}
		if i == last {
			return len(text)
		}
	}
}

var shortEscapes = [utf8.RuneSelf]byte{'"': '"', '\\': '\\', '\n': 'n', '\r': 'r', '\t': 't'}

// appendSpecial writes one escape, or one run of wide characters.
func appendSpecial(dst, text []byte) (written, rest []byte) {
	const hex = "0123456789abcdef"
	if b := text[0]; b < utf8.RuneSelf {
		if short := shortEscapes[b]; short != 0 {
			return append(dst, '\\', short), text[1:]
		}
		return append(dst, '\\', 'u', '0', '0', hex[b>>4], hex[b&15]), text[1:]
	}
	end := 1
	for end < len(text) && text[end] >= utf8.RuneSelf {
		end++
	}
	if utf8.Valid(text[:end]) {
		return append(dst, text[:end]...), text[end:]
	}
	for _, r := range string(text[:end]) {
		dst = utf8.AppendRune(dst, r)
	}
	return dst, text[end:]
}
