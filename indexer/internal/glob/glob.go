// Package glob matches the names of sources and hosts, and the values of labels, in any letter case.
package glob

import (
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Syntax says which characters of a pattern are special.
type Syntax bool

const (
	// Basic has *, ?, [a-z], [^a-z] and \, as path.Match does. The flags --source and --host take it.
	Basic Syntax = false
	// Extended also has {a,b}, [!a-z] and **. A pipeline's match takes it.
	Extended Syntax = true
)

// Valid says whether the pattern is well formed.
func (s Syntax) Valid(pattern string) bool { return doublestar.ValidatePattern(s.toExtended(pattern)) }

// Selects says whether any of the patterns, which must be valid, matches the name. No patterns select every name.
func (s Syntax) Selects(patterns []string, name string) bool {
	return len(patterns) == 0 || slices.ContainsFunc(patterns, func(pattern string) bool {
		return doublestar.MatchUnvalidated(strings.ToLower(s.toExtended(pattern)), strings.ToLower(name))
	})
}

// toExtended escapes the characters that are special only in the extended syntax.
func (s Syntax) toExtended(pattern string) string {
	if s == Extended || !strings.ContainsAny(pattern, "{!") && !strings.Contains(pattern, "**") {
		return pattern
	}
	var result []byte
	escaped, afterStar := false, false
	for _, b := range []byte(pattern) {
		star := b == '*' && !escaped
		switch {
		case star && afterStar:
		case (b == '{' || b == '!') && !escaped:
			result = append(result, '\\', b)
		default:
			result = append(result, b)
		}
		escaped = b == '\\' && !escaped
		afterStar = star
	}
	return string(result)
}
