package pattern

import "encoding/binary"

// shape is a fixed number of ASCII characters, each from a range, such as a
// literal or a date. It tests eight at a time.
type shape struct {
	length int
	words  []wordRange
}

// wordRange has the lowest and highest value of each byte, and in used the top bit of those that count.
type wordRange struct{ low, high, used uint64 }

const topBits = 0x8080808080808080

func (s *shape) add(low, high byte) {
	if s.length%8 == 0 {
		s.words = append(s.words, wordRange{high: topBits})
	}
	w, shift := &s.words[len(s.words)-1], s.length%8*8
	w.low, w.high, w.used = w.low|uint64(low)<<shift, w.high|uint64(high)<<shift, w.used|0x80<<shift
	s.length++
}

// begins says whether text begins with the shape.
func (s *shape) begins(text []byte) bool {
	if len(text) < s.length {
		return false
	}
	for i, w := range s.words {
		var word uint64
		if rest := text[8*i:]; len(rest) >= 8 {
			word = binary.LittleEndian.Uint64(rest)
		} else {
			for j, b := range rest {
				word |= uint64(b) << (8 * j)
			}
		}
		// A byte keeps its top bit through both subtractions if it is within its range. None borrows from the next.
		if ((word|topBits)-w.low)&(w.high-word&^topBits)&^word&w.used != w.used {
			return false
		}
	}
	return true
}
