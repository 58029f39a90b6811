package document

import (
	"bytes"
	"strconv"
)

// Integer reads a whole decimal number that fits 64 bits.
func Integer(text []byte) (int64, bool) {
	const safeDigits = 18
	if len(text) > 0 && len(text) <= safeDigits {
		var n int64
		for i, b := range text {
			if b-'0' > 9 {
				if i > 0 || (b != '-' && b != '+') {
					return 0, false
				}
				break
			}
			n = n*10 + int64(b-'0')
			if i == len(text)-1 {
				return n, true
			}
		}
	}
	n, err := strconv.ParseInt(string(text[:min(len(text), 32)]), 10, 64)
	return n, err == nil && len(text) <= 32
}

// Float reads a finite decimal number.
func Float(text []byte) (float64, bool) {
	if len(text) == 0 || len(bytes.TrimLeft(text, "0123456789+-.eE")) > 0 {
		return 0, false
	}
	n, err := strconv.ParseFloat(string(text), 64)
	return n, err == nil
}

// IsNumber says whether text is a plain decimal as JSON writes one.
func IsNumber(text []byte) bool {
	whole, fraction, pointed := bytes.Cut(bytes.TrimPrefix(text, []byte("-")), []byte("."))
	return allDigits(whole) && (whole[0] != '0' || len(whole) == 1) && (!pointed || allDigits(fraction))
}

func allDigits(text []byte) bool {
	for _, b := range text {
		if b-'0' > 9 {
			return false
		}
	}
	return len(text) > 0
}

// largeDigits is the length from which a double may not tell an integer from the next.
const largeDigits = 16

// LargeIntegers visits the dotted name of each field that AppendJSON last wrote with such an integer. A name lasts for the call.
func (d *Document) LargeIntegers(visit func(name []byte)) {
	for _, f := range d.longNumbers {
		if _, isInteger := Integer(d.values[f]); isInteger {
			visit(d.Keep(d.appendName(d.Buffer(), f))[1:])
		}
	}
}

// appendName puts a dot before each part of the name. An array's elements have the array's name.
func (d *Document) appendName(dst []byte, f Field) []byte {
	if f == Root {
		return dst
	}
	key, parent := d.keyAndParent(f)
	dst = d.appendName(dst, parent)
	if len(key) == 0 {
		return dst
	}
	return append(append(dst, '.'), key...)
}
