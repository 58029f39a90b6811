package grep

import (
	"bytes"
	"encoding/binary"
)

const (
	// caseBit tells ASCII's cases apart. To fold a byte is to set it, which also makes other bytes alike, and so only adds places.
	caseBit = 0x20
	// everyByte repeats a byte through a machine word.
	everyByte = 0x0101010101010101
)

// word is a text to look for.
type word struct {
	// text is folded, unless it is exact.
	text  string
	exact bool
	// first and second are where its two rarest bytes are.
	first, second int
	// shape, if set, is looked for in place of a text.
	shape *shape
}

func fold(text string) string {
	folded := []byte(text)
	for i := range folded {
		folded[i] |= caseBit
	}
	return string(folded)
}

// anchor takes how often each folded byte has been seen.
func (w *word) anchor(counts *[256]int) {
	w.first, w.second = 0, len(w.text)-1
	for i := 1; i < len(w.text)-1; i++ {
		commoner := &w.first
		if counts[w.text[w.second]] > counts[w.text[w.first]] {
			commoner = &w.second
		}
		if counts[w.text[i]] < counts[w.text[*commoner]] {
			*commoner = i
		}
	}
}

// appendPlaces is several times faster than bytes.Index on a log, in which a word's first letter is seldom rare.
func (w word) appendPlaces(places []int, text []byte) []int {
	if w.shape != nil {
		return w.shape.appendPlaces(places, text)
	}
	if w.exact {
		return w.appendExactPlaces(places, text)
	}
	end := len(text) - len(w.text) + 1
	for start := 0; start < end; {
		start += blocksWithout(text[start+w.first:end+w.first], text[start+w.second:end+w.second], w.text[w.first], w.text[w.second])
		for stop := min(end, start+block); start < stop; start++ {
			if text[start+w.first]|caseBit == w.text[w.first] && w.begins(text[start:]) {
				places = append(places, start)
			}
		}
	}
	return places
}

func (w word) appendExactPlaces(places []int, text []byte) []int {
	for start := 0; ; start++ {
		skip := bytes.Index(text[start:], []byte(w.text))
		if skip < 0 {
			return places
		}
		start += skip
		places = append(places, start)
	}
}

func (w word) begins(text []byte) bool {
	for i := range len(w.text) {
		if text[i]|caseBit != w.text[i] {
			return false
		}
	}
	return true
}

// block is how many offsets blocksWithout rules out at a time.
const block = 32

// blocksWithout measures the whole blocks at the start of two slices of one length, in which no offset has both folded bytes.
func blocksWithout(firsts, seconds []byte, first, second byte) (length int) {
	x, y := uint64(first)*everyByte, uint64(second)*everyByte
	// zeros sets the high bit of some byte if, and only if, the two differ from x and y in no more than caseBit at one offset.
	zeros := func(a, b []byte) uint64 {
		differences := (binary.LittleEndian.Uint64(a) ^ x | (binary.LittleEndian.Uint64(b) ^ y)) &^ (caseBit * everyByte)
		return (differences - everyByte) &^ differences
	}
	for seconds = seconds[:len(firsts)]; length <= len(firsts)-block; length += block {
		a, b := (*[block]byte)(firsts[length:length+block]), (*[block]byte)(seconds[length:length+block])
		if (zeros(a[:], b[:])|zeros(a[8:], b[8:])|zeros(a[16:], b[16:])|zeros(a[24:], b[24:]))&(0x80*everyByte) != 0 {
			break
		}
	}
	return length
}
