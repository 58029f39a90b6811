package grep

import (
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// longestShape is the number of bits in a mask.
const longestShape = 64

// shape is a fixed number of ASCII characters, each from a class of its own, such as \d{3}-\d\d.
// It serves an expression that has no fixed text, or none that is rare.
type shape struct {
	length int
	// masks has bit i set for each byte that may stand at offset i.
	masks [256]uint64
}

// requiredShapes gives shapes that each stand in every match, inside one line.
func requiredShapes(re *syntax.Regexp) (sets []wordSet) {
	var run [][]rune
	end := func() {
		// A run of single characters is a word, which is faster to find.
		if slices.ContainsFunc(run, func(class []rune) bool { return len(class) > 2 || class[0] != class[1] }) {
			sets = append(sets, wordSet{{shape: newShape(run[:min(len(run), longestShape)])}})
		}
		run = nil
	}
	var walk func(re *syntax.Regexp)
	walk = func(re *syntax.Regexp) {
		switch re.Op {
		case syntax.OpConcat, syntax.OpCapture:
			for _, sub := range re.Sub {
				walk(sub)
			}
		case syntax.OpPlus:
			walk(&syntax.Regexp{Op: syntax.OpRepeat, Sub: re.Sub, Min: 1, Max: -1})
		case syntax.OpRepeat:
			least := slices.Repeat(plainClasses(re.Sub[0]), re.Min)
			run = append(run, least...)
			// A repeat of no fixed length ends one run with its first turns, and begins the next with its last.
			if len(least) == 0 || re.Min != re.Max {
				end()
				run = least
			}
		default:
			classes := plainClasses(re)
			run = append(run, classes...)
			if classes == nil {
				end()
			}
		}
	}
	walk(re)
	end()
	return sets
}

// plainClasses gives the ranges of each character of a literal or a class, or nil unless all are ASCII and none can end a line.
func plainClasses(re *syntax.Regexp) (classes [][]rune) {
	switch {
	case re.Op == syntax.OpCharClass && len(re.Rune) > 0:
		classes = [][]rune{re.Rune}
	case re.Op == syntax.OpLiteral && re.Flags&syntax.FoldCase == 0:
		for _, r := range re.Rune {
			classes = append(classes, []rune{r, r})
		}
	}
	for _, class := range classes {
		if class[0] <= '\r' || class[len(class)-1] >= utf8.RuneSelf {
			return nil
		}
	}
	return classes
}

func newShape(classes [][]rune) *shape {
	s := &shape{length: len(classes)}
	for offset, class := range classes {
		for bounds := range slices.Chunk(class, 2) {
			for b := bounds[0]; b <= bounds[1]; b++ {
				s.masks[b] |= 1 << offset
			}
		}
	}
	return s
}

// appendPlaces reads each window backwards, for as long as what it has read is some part of the shape.
// No match can begin before the byte that ends this, so most bytes are never read.
func (s *shape) appendPlaces(places []int, text []byte) []int {
	for start := 0; start+s.length <= len(text); {
		at := start + s.length - 1
		fits := s.masks[text[at]]
		for fits != 0 && at > start {
			at--
			fits = fits >> 1 & s.masks[text[at]]
		}
		if fits != 0 {
			places = append(places, start)
		}
		start = at + 1
	}
	return places
}
