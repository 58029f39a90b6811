package charset

import (
	"encoding/binary"
	"unicode/utf8"

	"golang.org/x/text/transform"
)

// Decoder is scratch space for one goroutine. Its zero value is ready.
type Decoder struct {
	charset     *Charset
	transformer transform.Transformer
	text, lines []byte
}

// Decode gives raw as UTF-8: raw itself where that is no work, or else text that
// lasts until the next call. Bytes that are not valid UTF-8 may remain. A line ending of CR or NUL becomes LF.
func (d *Decoder) Decode(c *Charset, raw []byte) []byte {
	text := d.toUTF8(c, raw)
	if c.endsInLF() {
		return text
	}
	d.lines = c.appendWithLF(d.lines[:0], text)
	return d.lines
}

func (d *Decoder) toUTF8(c *Charset, raw []byte) []byte {
	if c.encoding == nil {
		return raw
	}
	plain := 0
	if c.Unit() == 1 {
		plain = leadingASCII(raw)
		if plain == len(raw) {
			return raw
		}
	}
	if d.charset != c {
		d.charset = c
		d.transformer = c.encoding.NewDecoder()
	}
	// Decoders replace bad input rather than fail on it.
	d.text, _, _ = transform.Append(d.transformer, append(d.text[:0], raw[:plain]...), raw[plain:])
	return d.text
}

// leadingASCII counts the bytes at the start of b that need no decoding, eight at a time while it can.
// It stops at ESC too, with which ISO-2022 shifts into other characters.
func leadingASCII(b []byte) (n int) {
	const escape, ones, highs = 0x1b, 0x0101010101010101, 0x8080808080808080
	for ; n+8 <= len(b); n += 8 {
		if word := binary.LittleEndian.Uint64(b[n:]); (word|((word^ones*escape)-ones))&highs != 0 {
			break
		}
	}
	for n < len(b) && b[n] < utf8.RuneSelf && b[n] != escape {
		n++
	}
	return n
}
