// Package grep finds the events that match a regular expression, and rules out most of a log without regrouping it.
package grep

import (
	"fmt"
	"regexp/syntax"
	"slices"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/pattern"
)

// Search is a compiled expression. It implements regroup.Sieve, and serves one goroutine.
type Search struct {
	pattern *pattern.Pattern
	// spansLines says that a match may hold a newline, so that no line can be judged alone.
	spansLines bool
	words      wordFinder
}

// Compile takes RE2 syntax, in which ^ and $ match at the ends of each line.
func Compile(expression string, ignoreCase bool) (*Search, error) {
	flags := "(?m)"
	if ignoreCase {
		flags = "(?mi)"
	}
	compiled, err := pattern.Compile(flags + expression)
	if err != nil {
		// The error is made again without the flags, which the user did not write.
		_, err = pattern.Compile(expression)
		return nil, fmt.Errorf(`--grep: %w; put \Q before text that is to be taken literally`, err)
	}
	tree, err := syntax.Parse(compiled.String(), syntax.Perl)
	if err != nil {
		return nil, err
	}
	return &Search{pattern: compiled, spansLines: takesNewline(tree), words: wordFinder{choices: required(tree)}}, nil
}

// Match says whether an event's text holds a match.
func (s *Search) Match(text []byte) bool { return s.pattern.Match(text) }

// Places implements regroup.Sieve.
func (s *Search) Places(data []byte, isUTF8 bool) (places []int, known bool) {
	return s.words.places(data, isUTF8)
}

// Wants implements regroup.Sieve.
func (s *Search) Wants(line []byte) bool {
	if s.spansLines {
		return s.words.mayBeIn(line)
	}
	return s.Match(line)
}

func takesNewline(re *syntax.Regexp) bool {
	switch re.Op {
	case syntax.OpAnyChar:
		return true
	case syntax.OpLiteral:
		return slices.Contains(re.Rune, '\n')
	case syntax.OpCharClass:
		for bounds := range slices.Chunk(re.Rune, 2) {
			if bounds[0] <= '\n' && '\n' <= bounds[1] {
				return true
			}
		}
	}
	return slices.ContainsFunc(re.Sub, takesNewline)
}
