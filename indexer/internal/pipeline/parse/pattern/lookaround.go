package pattern

import (
	"fmt"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"
)

// A lookaround is a few short runs of characters, so testing one takes constant time.
const (
	maxRuns      = 128
	maxRunLength = 64
)

// run is the classes of consecutive characters, nearest first. nil stands for the text's end on that side.
type run []*class

// lookaround tests the text on one side of a place.
type lookaround struct {
	behind, negated bool
	// yielding says that it gives up the runs that the pattern spells out beside it.
	yielding bool
	runs     []run
	nearest  byteSet // the bytes beside the place with which a run may begin
}

func (l *lookaround) holds(text []byte, pos int) bool {
	beside := endOfText
	if l.behind && pos > 0 {
		beside = int(text[pos-1])
	} else if !l.behind && pos < len(text) {
		beside = int(text[pos])
	}
	if l.nearest[beside] {
		for _, r := range l.runs {
			if l.sees(r, text, pos) {
				return !l.negated
			}
		}
	}
	return l.negated
}

func (l *lookaround) sees(r run, text []byte, pos int) bool {
	for _, members := range r {
		character, width := utf8.DecodeRune(text[pos:])
		step := width
		if l.behind {
			character, width = utf8.DecodeLastRune(text[:pos])
			step = -width
		}
		if (members == nil) != (width == 0) || (members != nil && !members.has(character)) {
			return false
		}
		pos += step
	}
	return true
}

// nearest gives the bytes with which the run may begin.
func (r run) nearest() *byteSet {
	switch {
	case len(r) == 0:
		return everything()
	case r[0] == nil:
		return &byteSet{endOfText: true}
	}
	return &r[0].first
}

// lookarounds are those of one pattern. In its tree each is an empty group, numbered from first, after the named groups.
type lookarounds struct {
	first   int
	list    []*lookaround
	named   int // the named groups that extract has met
	classes classes
}

// of gives the lookaround that a group stands for, or nil.
func (ls *lookarounds) of(group int) *lookaround {
	if ls == nil || group < ls.first {
		return nil
	}
	return ls.list[group-ls.first]
}

// extract takes the lookarounds out of the tree, and leaves only the groups that have names.
func (ls *lookarounds) extract(re *syntax.Regexp) error {
	switch {
	case re.Op != syntax.OpCapture:
	case re.Name == "":
		re.Op = syntax.OpConcat
	case re.Name == "n":
		ls.named++
		re.Cap = ls.named
	default:
		l := &lookaround{behind: strings.HasPrefix(re.Name, "behind"), negated: strings.Contains(re.Name, "not"), yielding: strings.HasSuffix(re.Name, "yielding")}
		l.runs = ls.runsOf(re.Sub[0].Simplify(), l.behind)
		if l.runs == nil {
			return fmt.Errorf("bad regexp at the lookaround for `%.60s`: to be matched in linear time it may hold only characters, "+
				"classes and a few alternatives, with no * or +; rewrite it", re.Sub[0])
		}
		re.Cap, re.Sub = ls.first+len(ls.list), []*syntax.Regexp{{Op: syntax.OpEmptyMatch}}
		ls.list = append(ls.list, l)
	}
	for _, sub := range re.Sub {
		if err := ls.extract(sub); err != nil {
			return err
		}
	}
	return nil
}

// runsOf spells out all that re matches, or gives nil if that is too much.
func (ls *lookarounds) runsOf(re *syntax.Regexp, behind bool) (runs []run) {
	if members := ls.classes.of(re); members != nil {
		return []run{{members}}
	}
	textEnd, lineEnd := syntax.OpEndText, syntax.OpEndLine
	if behind {
		textEnd, lineEnd = syntax.OpBeginText, syntax.OpBeginLine
	}
	switch re.Op {
	case textEnd:
		return []run{{nil}}
	case lineEnd:
		return []run{{nil}, {ls.classes.ofRune('\n', 0)}}
	case syntax.OpQuest, syntax.OpAlternate:
		if re.Op == syntax.OpQuest {
			runs = []run{{}}
		}
		for _, sub := range re.Sub {
			more := ls.runsOf(sub, behind)
			if more == nil || len(runs)+len(more) > maxRuns {
				return nil
			}
			runs = append(runs, more...)
		}
	case syntax.OpEmptyMatch, syntax.OpLiteral, syntax.OpConcat, syntax.OpCapture:
		if re.Name != "" {
			return nil
		}
		runs = []run{{}}
		for _, r := range re.Rune {
			runs = joinRuns(runs, []run{{ls.classes.ofRune(r, re.Flags)}}, behind)
		}
		for _, sub := range re.Sub {
			runs = joinRuns(runs, ls.runsOf(sub, behind), behind)
		}
	}
	return runs
}

// joinRuns gives each of left followed in the text by each of right.
func joinRuns(left, right []run, behind bool) (joined []run) {
	if behind {
		left, right = right, left
	}
	for _, near := range left {
		for _, far := range right {
			if len(joined) == maxRuns || len(near)+len(far) > maxRunLength {
				return nil
			}
			joined = append(joined, slices.Concat(near, far))
		}
	}
	return joined
}

// neighbour is what a pattern has on one side of a place.
type neighbour struct {
	spelt byteSet // the characters that it names there
	open  bool    // other characters may be there too
}

func (n neighbour) or(other neighbour) neighbour {
	n.spelt.add(&other.spelt)
	n.open = n.open || other.open
	return n
}

// fit makes the guards yield to their neighbours, and removes the lookarounds that cannot fail, which most are.
func (ls *lookarounds) fit(tree *syntax.Regexp) {
	ls.pass(tree, neighbour{open: true}, true)
	ls.pass(tree, neighbour{open: true}, false)
}

// pass goes over re, from the left for the lookarounds that look behind and else from the right.
// It takes what it has just passed, and gives the same for re's far end.
func (ls *lookarounds) pass(re *syntax.Regexp, passed neighbour, behind bool) neighbour {
	switch re.Op {
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL: // People often leave out the backslash before a dot.
		return neighbour{spelt: byteSet{'.': true}, open: true}
	case syntax.OpCharClass:
		return neighbour{spelt: ls.classes.of(re).first}
	case syntax.OpLiteral:
		last := re.Rune[0]
		if behind {
			last = re.Rune[len(re.Rune)-1]
		}
		return neighbour{spelt: ls.classes.ofRune(last, re.Flags).first}
	case syntax.OpAlternate:
		var either neighbour
		for _, sub := range re.Sub {
			either = either.or(ls.pass(sub, passed, behind))
		}
		return either
	case syntax.OpStar, syntax.OpPlus, syntax.OpQuest, syntax.OpRepeat:
		return ls.passRepeat(re, passed, behind)
	}
	if re.Op == syntax.OpCapture {
		if l := ls.of(re.Cap); l != nil && l.behind == behind && !l.fit(passed) {
			*re = syntax.Regexp{Op: syntax.OpEmptyMatch}
		}
	}
	order := slices.Backward(re.Sub)
	if behind {
		order = slices.All(re.Sub)
	}
	for _, sub := range order {
		passed = ls.pass(sub, passed, behind)
	}
	return passed
}

func (ls *lookarounds) passRepeat(re *syntax.Regexp, passed neighbour, behind bool) neighbour {
	endless := re.Op == syntax.OpStar || re.Op == syntax.OpPlus || (re.Op == syntax.OpRepeat && re.Max == unbounded)
	if members := ls.classes.of(re.Sub[0]); endless && members != nil && (members.has('1') || members.has('a') || members.has('A')) {
		return neighbour{open: true} // It is such a run, as in .* or \w+, that would take half of a word.
	}
	// A later round follows the one before, and not what was passed.
	end := ls.pass(re.Sub[0], passed.or(neighbour{open: re.Op != syntax.OpQuest}), behind)
	if canBeEmpty(re) {
		return end.or(passed)
	}
	return end
}

// fit says whether the lookaround is still needed beside its neighbour.
func (l *lookaround) fit(beside neighbour) bool {
	if l.yielding {
		l.runs = slices.DeleteFunc(l.runs, func(r run) bool { return r.nearest().meets(&beside.spelt) })
	}
	for _, r := range l.runs {
		l.nearest.add(r.nearest())
	}
	return !l.negated || (beside.open && len(l.runs) > 0) || l.nearest.meets(&beside.spelt)
}
