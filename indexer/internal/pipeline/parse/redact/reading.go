package redact

import (
	"bytes"
	"strconv"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// reading is a text in lower case, perhaps with escapes undone.
type reading struct {
	text []byte
	// origins has the offset in the original of each byte, and then of its end.
	origins []int32
}

// readings is memory for a text as it stands, and with up to three layers of escapes undone, as in JSON within JSON within a URL.
type readings [4]reading

// of gives the readings of a text that differ. They last until the next call.
func (all *readings) of(text []byte) []reading {
	all[0].read(reading{text: text}, utf8.DecodeRune)
	for n := 1; n < len(all); n++ {
		last := all[n-1]
		if !bytes.ContainsAny(last.text, `\%+`) && !bytes.Contains(last.text, []byte(`""`)) {
			return all[:n]
		}
		all[n].read(last, unescape)
		if bytes.Equal(all[n].text, last.text) {
			return all[:n]
		}
	}
	return all[:]
}

// read fills r with the characters that next finds in from, which is the original if it has no origins.
func (r *reading) read(from reading, next func([]byte) (rune, int)) {
	origin := func(at int) int32 {
		if from.origins == nil {
			return int32(at)
		}
		return from.origins[at]
	}
	r.text, r.origins = r.text[:0], r.origins[:0]
	for at := 0; at < len(from.text); {
		character, width := next(from.text[at:])
		r.text = utf8.AppendRune(r.text, unicode.ToLower(character))
		for len(r.origins) < len(r.text) {
			r.origins = append(r.origins, origin(at))
		}
		at += width
	}
	r.origins = append(r.origins, origin(len(from.text)))
}

// appendMatches appends the bounds in the original of each place where form stands: anywhere, or else as a word.
func (r *reading) appendMatches(spans [][2]int, form []byte, anywhere bool) [][2]int {
	for from := 0; ; {
		at := bytes.Index(r.text[from:], form)
		if at < 0 {
			return spans
		}
		start, end := from+at, from+at+len(form)
		from = start + 1
		if anywhere || isWord(r.text, start, end) {
			spans = append(spans, [2]int{int(r.origins[start]), int(r.origins[end])})
			from = end
		}
	}
}

// unescape gives the first character of a text in lower case, which may be escaped as in JSON, logfmt, CSV or a URL.
func unescape(text []byte) (character rune, width int) {
	switch {
	case text[0] == '+':
		return ' ', 1
	case bytes.HasPrefix(text, []byte(`""`)):
		return '"', 2
	}
	if character, width := escapedBytes(text); width > 0 {
		return character, width
	}
	if first, ok := hexAfter(text, `\u`, 4); ok {
		second, _ := hexAfter(text[6:], `\u`, 4)
		if pair := utf16.DecodeRune(first, second); pair != utf8.RuneError {
			return pair, 12
		}
		return first, 6
	}
	if len(text) > 1 && text[0] == '\\' {
		if at := bytes.IndexByte([]byte(`"'\/bfnrt`), text[1]); at >= 0 {
			return rune("\"'\\/\b\f\n\r\t"[at]), 2
		}
	}
	return utf8.DecodeRune(text)
}

// escapedBytes reads a character whose bytes are each written as %c3, or as \xc3. The width is 0 if there is none.
func escapedBytes(text []byte) (character rune, width int) {
	prefix := "%"
	if text[0] == '\\' {
		prefix = `\x`
	}
	encoded := make([]byte, 0, utf8.UTFMax)
	for !utf8.FullRune(encoded) {
		b, ok := hexAfter(text[len(encoded)*(len(prefix)+2):], prefix, 2)
		if !ok {
			break
		}
		encoded = append(encoded, byte(b))
	}
	character, size := utf8.DecodeRune(encoded)
	return character, size * (len(prefix) + 2)
}

func hexAfter(text []byte, prefix string, digits int) (rune, bool) {
	if len(text) < len(prefix)+digits || string(text[:len(prefix)]) != prefix {
		return 0, false
	}
	value, err := strconv.ParseUint(string(text[len(prefix):len(prefix)+digits]), 16, 16)
	return rune(value), err == nil
}
