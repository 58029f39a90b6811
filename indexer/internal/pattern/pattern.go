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
	"strings"
)

// Pattern is safe for concurrent use.
type Pattern struct {
	reference *regexp.Regexp
	scanner   *scanner // nil where only regexp gives the right result
	names     []string
}

// groupOpening finds named groups, and steps over escapes and classes that only look like one.
var groupOpening = regexp.MustCompile(`\\Q.*?\\E|\\.|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]])*\]|\(\?P?<([\pL\pN_@][\pL\pN_@.:-]*)>`)

// Compile takes RE2 syntax, in which a group's name may also be a dotted field name.
func Compile(source string) (*Pattern, error) {
	var names []string
	plain := groupOpening.ReplaceAllStringFunc(source, func(token string) string {
		if token[0] != '(' {
			return token
		}
		names = append(names, token[strings.IndexByte(token, '<')+1:len(token)-1])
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
	p.scanner = newScanner(tree)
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
	if outcome := p.scanner.search(text, 0, nil); outcome != undecided {
		return outcome == matched
	}
	return p.reference.Match(text)
}

// Find gives the start and end of each group of the first match, -1 for a group
// that took no part; those of unnamed groups mean nothing. It reuses the memory of bounds.
func (p *Pattern) Find(text []byte, bounds []int) ([]int, bool) {
	bounds = bounds[:0]
	for range p.names {
		bounds = append(bounds, -1, -1)
	}
	if outcome := p.scanner.search(text, 0, bounds); outcome != undecided {
		return bounds, outcome == matched
	}
	return bounds, copy(bounds, p.reference.FindSubmatchIndex(text)) > 0
}
