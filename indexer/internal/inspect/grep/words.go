package grep

import (
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// wordSet is words of which every match holds one, inside one line.
type wordSet []word

// mostSpellings bounds the words for one text whose letters beyond ASCII may be in any case.
const mostSpellings = 8

// required gives sets that each hold for the whole expression. Which is the rarest, only the log can tell.
func required(re *syntax.Regexp) []wordSet { return append(requiredWords(re), requiredShapes(re)...) }

func requiredWords(re *syntax.Regexp) (sets []wordSet) {
	switch re.Op {
	case syntax.OpLiteral:
		// Regrouping rewrites line ends and drops byte order marks, and U+FFFD also matches any byte that is not UTF-8.
		for text := range strings.FieldsFuncSeq(string(re.Rune), func(r rune) bool { return strings.ContainsRune("\n\r\ufeff\ufffd", r) }) {
			sets = append(sets, spellings(text, re.Flags&syntax.FoldCase != 0))
		}
	case syntax.OpRepeat:
		if re.Min > 0 {
			return requiredWords(re.Sub[0])
		}
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		for _, sub := range re.Sub {
			sets = append(sets, requiredWords(sub)...)
		}
	case syntax.OpAlternate:
		var either wordSet
		for _, sub := range re.Sub {
			own := required(sub)
			if own == nil {
				return nil
			}
			either = append(either, slices.MaxFunc(own, func(a, b wordSet) int { return a.length() - b.length() })...)
		}
		return []wordSet{either}
	}
	return sets
}

// spellings gives the ways to write a text, or the start of it if they are too many.
func spellings(text string, anyCase bool) wordSet {
	if !anyCase {
		return wordSet{{text: fold(text)}}
	}
	words := wordSet{{}}
	var oddities wordSet
	for _, r := range text {
		letters := cases(r)
		if letters[0] < utf8.RuneSelf {
			// K and S each have a third case beyond ASCII. It is so rare that it may stand alone for all spellings that have it.
			odd := word{text: string(letters[len(letters)-1]), exact: true}
			if len(odd.text) > 1 && !slices.Contains(oddities, odd) {
				oddities = append(oddities, odd)
			}
			letters = letters[:1]
		}
		if len(words)*len(letters) > mostSpellings {
			break
		}
		var longer wordSet
		for _, w := range words {
			for _, letter := range letters {
				longer = append(longer, word{text: w.text + fold(string(letter))})
			}
		}
		words = longer
	}
	return append(words, oddities...)
}

// cases gives a character in each of its cases, in order.
func cases(r rune) []rune {
	letters := []rune{r}
	for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
		letters = append(letters, other)
	}
	slices.Sort(letters)
	return letters
}

func (s wordSet) length() int { return len(s[0].text) }

func (s wordSet) isASCII() bool {
	beyond := func(r rune) bool { return r >= utf8.RuneSelf }
	return !slices.ContainsFunc(s, func(w word) bool { return strings.ContainsFunc(w.text, beyond) })
}
