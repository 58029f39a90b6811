package pattern

import (
	"bytes"
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"
)

// endOfText stands in a byteSet for the place after the last byte.
const endOfText = 256

type byteSet [endOfText + 1]bool

func (s *byteSet) hasAt(text []byte, pos int) bool {
	if pos < len(text) {
		return s[text[pos]]
	}
	return s[endOfText]
}

func (s *byteSet) add(other *byteSet) {
	for b, in := range other {
		s[b] = s[b] || in
	}
}

func (s *byteSet) meets(other *byteSet) bool {
	for b, in := range other {
		if in && s[b] {
			return true
		}
	}
	return false
}

// span gives the first position from pos whose byte is not in the set.
func (s *byteSet) span(text []byte, pos int) int {
	for i, b := range text[pos:] {
		if !s[b] {
			return pos + i
		}
	}
	return len(text)
}

// class is a set of characters.
type class struct {
	ranges []rune  // pairs, ascending
	first  byteSet // the bytes that may begin a member
	sure   byteSet // the bytes that a run can take without decoding them
	ascii  bool    // no member is wider than a byte
	barred []byte  // the bytes that are not sure
}

func newClass(ranges []rune) *class {
	c := &class{ranges: ranges, ascii: len(ranges) == 0 || ranges[len(ranges)-1] < utf8.RuneSelf}
	allWide := !c.ascii && ranges[len(ranges)-2] <= utf8.RuneSelf && ranges[len(ranges)-1] == unicode.MaxRune
	for b := range endOfText {
		if b < utf8.RuneSelf {
			c.first[b] = c.has(rune(b))
			c.sure[b] = c.first[b]
		} else {
			c.first[b], c.sure[b] = !c.ascii, allWide
		}
		if !c.sure[b] {
			c.barred = append(c.barred, byte(b))
		}
	}
	return c
}

func (c *class) has(r rune) bool {
	i, found := slices.BinarySearch(c.ranges, r)
	return found || i%2 == 1
}

// width is that of the character at pos if it is a member, or else 0.
func (c *class) width(text []byte, pos int) int {
	if pos >= len(text) || !c.first[text[pos]] {
		return 0
	}
	if text[pos] < utf8.RuneSelf {
		return 1
	}
	return c.wideWidth(text[pos:])
}

func (c *class) wideWidth(text []byte) int {
	if r, width := utf8.DecodeRune(text); c.has(r) {
		return width
	}
	return 0
}

// take steps over up to limit members, and gives the new position and their number.
func (c *class) take(text []byte, pos, limit int) (end, count int) {
	for ; count < limit; count++ {
		width := c.width(text, pos)
		if width == 0 {
			break
		}
		pos += width
	}
	return pos, count
}

// takeAll steps over every member.
func (c *class) takeAll(text []byte, pos int) int {
	switch len(c.barred) {
	case 0:
		return len(text)
	case 1:
		if i := bytes.IndexByte(text[pos:], c.barred[0]); i >= 0 {
			return pos + i
		}
		return len(text)
	}
	for {
		pos = c.sure.span(text, pos)
		if pos == len(text) || text[pos] < utf8.RuneSelf {
			return pos
		}
		width := c.width(text, pos)
		if width == 0 {
			return pos
		}
		pos += width
	}
}

// classes makes each class once.
type classes map[string]*class

// of gives nil unless re matches exactly one character.
func (c *classes) of(re *syntax.Regexp) *class {
	switch {
	case re.Op == syntax.OpCharClass:
		return c.intern(re.Rune...)
	case re.Op == syntax.OpAnyChar:
		return c.intern(0, unicode.MaxRune)
	case re.Op == syntax.OpAnyCharNotNL:
		return c.intern(0, '\n'-1, '\n'+1, unicode.MaxRune)
	case re.Op == syntax.OpLiteral && len(re.Rune) == 1:
		return c.ofRune(re.Rune[0], re.Flags)
	}
	return nil
}

func (c *classes) ofRune(r rune, flags syntax.Flags) *class {
	ranges := []rune{r, r}
	for twin := unicode.SimpleFold(r); flags&syntax.FoldCase != 0 && twin != r; twin = unicode.SimpleFold(twin) {
		ranges = append(ranges, twin, twin)
	}
	slices.Sort(ranges)
	return c.intern(ranges...)
}

func (c *classes) intern(ranges ...rune) *class {
	var key []byte
	for _, r := range ranges {
		key = append(key, byte(r>>16), byte(r>>8), byte(r))
	}
	if *c == nil {
		*c = classes{}
	}
	if (*c)[string(key)] == nil {
		(*c)[string(key)] = newClass(ranges)
	}
	return (*c)[string(key)]
}

func everything() *byteSet {
	set := new(byteSet)
	for b := range set {
		set[b] = true
	}
	return set
}
