// Package pattern matches regular expressions with the results of Go's regexp,
// several times faster on the patterns that describe log lines.
//
// A pattern compiles to a scanner that takes whole runs of bytes at a time and
// backtracks. The scanner has a budget in proportion to the text; past it,
// regexp takes over, so no pattern or text takes more than linear time.
package pattern

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"
)

// Pattern is safe for concurrent use.
type Pattern struct {
	scanner *scanner // nil where only the slower way gives the right result
	// The slower way is regexp, or for grok's dialect the machine.
	reference *regexp.Regexp
	machine   *machine
	names     []string
}

// groupOpening finds named groups, and steps over escapes and classes that only look like one.
var groupOpening = regexp.MustCompile(`\\Q.*?\\E|\\.|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]])*\]|\(\?P?<([\pL\pN_@][\pL\pN_@.:-]*)>`)

func groupName(opening string) string {
	return opening[strings.IndexByte(opening, '<')+1 : len(opening)-1]
}

// Compile takes RE2 syntax, in which a group's name may also be a dotted field name.
func Compile(source string) (*Pattern, error) {
	var names []string
	plain := groupOpening.ReplaceAllStringFunc(source, func(token string) string {
		if token[0] != '(' {
			return token
		}
		names = append(names, groupName(token))
		return "(?P<n>"
	})
	reference, err := regexp.Compile(plain)
	if err != nil {
		return nil, explainSyntax(err)
	}
	p := &Pattern{reference: reference, names: make([]string, reference.NumSubexp()+1)}
	for i, name := range reference.SubexpNames() {
		if name != "" && len(names) > 0 {
			p.names[i], names = names[0], names[1:]
		}
	}
	tree, err := syntax.Parse(plain, syntax.Perl)
	if err != nil {
		return nil, explainSyntax(err)
	}
	prefix, _ := reference.LiteralPrefix()
	p.scanner = newScanner(tree, prefix, nil)
	return p, nil
}

// MustCompile is Compile for patterns that are part of the program.
func MustCompile(source string) *Pattern {
	p, err := Compile(source)
	if err != nil {
		panic(err)
	}
	return p
}

var beyondRE2 = regexp.MustCompile(`^(?:\(\?[=!>]|\(\?<[=!]|\\[1-9k]|[*+?}]\+)`)

func explainSyntax(err error) error {
	fault, ok := errors.AsType[*syntax.Error](err)
	if !ok {
		return err
	}
	where := strings.ReplaceAll(fault.Expr, "(?P<n>", "(?P<…>")
	if beyondRE2.MatchString(fault.Expr) {
		return fmt.Errorf("bad regexp at `%s`: lookaround, backreferences and possessive repeats cannot be matched in linear time; rewrite it in RE2 syntax", where)
	}
	return fmt.Errorf("bad regexp: %s: `%s`", fault.Code, where)
}

// Names gives each group's name, or "". Group 0 is the whole match.
func (p *Pattern) Names() []string { return p.names }

// Match says whether text holds a match.
func (p *Pattern) Match(text []byte) bool {
	budget := newBudget(text)
	if outcome := p.scanner.search(text, 0, nil, &budget); outcome != undecided {
		return outcome == matched
	}
	if p.machine != nil {
		return p.machine.find(text) != nil
	}
	return p.reference.Match(text)
}

// Find gives the start and end of each group of the first match, -1 for a group
// that took no part; those of unnamed groups mean nothing. It reuses the memory of bounds.
func (p *Pattern) Find(text []byte, bounds []int) ([]int, bool) {
	budget := newBudget(text)
	bounds = p.unset(bounds)
	if outcome := p.scanner.search(text, 0, bounds, &budget); outcome != undecided {
		return bounds, outcome == matched
	}
	if p.machine != nil {
		return bounds, copy(bounds, p.machine.find(text)) > 0
	}
	return bounds, copy(bounds, p.reference.FindSubmatchIndex(text)) > 0
}

// maxSlowMatches keeps All linear, since regexp may read all the rest of the text for each match.
const maxSlowMatches = 256

// All calls visit as Find would give each match that is not empty, in order. It
// gives the offset up to which it has searched: the text's end, unless that would take too long.
func (p *Pattern) All(text []byte, bounds *[]int, visit func(bounds []int)) (searched int) {
	budget := newBudget(text)
	for from := 0; from < len(text); {
		*bounds = p.unset(*bounds)
		switch p.scanner.search(text, from, *bounds, &budget) {
		case failed:
			return len(text)
		case undecided:
			return p.allSlowly(text, from, visit)
		}
		from = (*bounds)[1]
		if from > (*bounds)[0] {
			visit(*bounds)
		} else {
			_, width := utf8.DecodeRune(text[from:])
			from += width
		}
	}
	return len(text)
}

func (p *Pattern) allSlowly(text []byte, from int, visit func([]int)) int {
	if p.machine != nil { // It finds only a first match.
		return from
	}
	matches := p.reference.FindAllSubmatchIndex(text, maxSlowMatches)
	for _, bounds := range matches {
		if bounds[0] >= from && bounds[1] > bounds[0] {
			visit(bounds)
		}
	}
	if len(matches) == maxSlowMatches {
		return max(from, matches[len(matches)-1][1])
	}
	return len(text)
}

func (p *Pattern) unset(bounds []int) []int {
	bounds = slices.Grow(bounds[:0], 2*len(p.names))[:2*len(p.names)]
	for i := range bounds {
		bounds[i] = -1
	}
	return bounds
}

// String gives the expression, with n for each group's name.
func (p *Pattern) String() string {
	if p.machine != nil {
		return p.machine.tree.String()
	}
	return p.reference.String()
}
