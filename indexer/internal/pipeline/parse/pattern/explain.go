package pattern

import (
	"regexp/syntax"
	"sort"
	"strconv"
)

// Stop is where a text stopped matching.
type Stop struct {
	Text   []byte
	Offset int
	// Expected is the part of the pattern that could not go on from there.
	Expected string
}

// Explain finds the longest beginning of the pattern that text matches. It is slow.
func (p *Pattern) Explain(text []byte) Stop {
	var tree *syntax.Regexp
	looks := &lookarounds{first: len(p.names)}
	if p.machine != nil {
		tree, looks = p.machine.tree, p.machine.looks
	} else {
		tree, _ = syntax.Parse(p.reference.String(), syntax.Perl) // it has compiled
	}
	parts, names := p.sequence(tree, "")
	find := func(count int) []int {
		return newMachine(&syntax.Regexp{Op: syntax.OpConcat, Sub: parts[:count]}, looks).find(text)
	}
	good := sort.Search(len(parts), func(i int) bool { return find(i+1) == nil })
	stop := Stop{Text: text}
	if bounds := find(good); bounds != nil {
		stop.Offset = bounds[1]
	}
	if good < len(parts) {
		stop.Expected = describe(parts[good], names[good])
	}
	return stop
}

// sequence lays out what must match in turn, and the name of the group around each.
func (p *Pattern) sequence(re *syntax.Regexp, name string) (parts []*syntax.Regexp, names []string) {
	if re.Op == syntax.OpCapture && re.Cap >= len(p.names) { // a lookaround
		return []*syntax.Regexp{re}, []string{name}
	}
	if re.Op == syntax.OpCapture && p.names[re.Cap] != "" {
		name = p.names[re.Cap]
	}
	if re.Op != syntax.OpConcat && re.Op != syntax.OpCapture {
		return []*syntax.Regexp{re}, []string{name}
	}
	for _, sub := range re.Sub {
		subParts, subNames := p.sequence(sub, name)
		parts = append(parts, subParts...)
		names = append(names, subNames...)
	}
	return parts, names
}

func describe(re *syntax.Regexp, group string) string {
	const longest = 60
	text := []rune(re.String())
	switch {
	case re.Op == syntax.OpLiteral:
		text = []rune(strconv.Quote(string(re.Rune)))
	case re.Op == syntax.OpCapture:
		text = []rune("the edge of a number, address or word, or what a lookaround asks for,")
	case re.Op == syntax.OpEndText:
		text = []rune("the end of the text")
	case len(text) > longest:
		text = append(text[:longest], '…')
	}
	if group == "" {
		return string(text)
	}
	return string(text) + " in " + group
}
