package pattern

import (
	"bytes"
	"regexp/syntax"
	"slices"
)

// Words gives texts, in lower case, of which every match of a regexp holds
// one; or nil if it knows of none.
func Words(source string) [][]byte {
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return nil
	}
	return words(tree)
}

func words(re *syntax.Regexp) (found [][]byte) {
	switch {
	case re.Op == syntax.OpLiteral:
		return [][]byte{bytes.ToLower([]byte(string(re.Rune)))}
	case re.Op == syntax.OpCapture || re.Op == syntax.OpPlus || (re.Op == syntax.OpRepeat && re.Min > 0):
		return words(re.Sub[0])
	case re.Op == syntax.OpConcat:
		for _, sub := range re.Sub {
			if other := words(sub); shortest(other) > shortest(found) {
				found = other
			}
		}
	case re.Op == syntax.OpAlternate:
		for _, sub := range re.Sub {
			other := words(sub)
			if other == nil {
				return nil
			}
			found = append(found, other...)
		}
	}
	return found
}

func shortest(words [][]byte) int {
	if len(words) == 0 {
		return 0
	}
	return len(slices.MinFunc(words, func(a, b []byte) int { return len(a) - len(b) }))
}

// required gives the longest text that every match holds exactly.
func required(re *syntax.Regexp) (longest []byte) {
	switch re.Op {
	case syntax.OpLiteral:
		if re.Flags&syntax.FoldCase == 0 && !slices.Contains(re.Rune, '\uFFFD') {
			return []byte(string(re.Rune))
		}
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		for _, sub := range re.Sub {
			if other := required(sub); len(other) > len(longest) {
				longest = other
			}
		}
	}
	return longest
}
