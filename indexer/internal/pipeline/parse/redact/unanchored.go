package redact

import (
	"regexp/syntax"
	"slices"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/pattern"
)

// Unanchored gives a redactor for text that has not been split into fields. A pattern with ^ or $
// is written for a field's value, so this one also looks for it in the middle of the text.
func (r *Redactor) Unanchored() *Redactor {
	return &Redactor{finders: slices.Concat(r.finders, r.unanchored), replacement: r.replacement, byKey: r.byKey}
}

// withoutAnchors gives nil if the pattern has none.
func withoutAnchors(p *pattern.Pattern) *pattern.Pattern {
	tree, err := syntax.Parse(p.String(), syntax.Perl)
	if err != nil || !dropAnchors(tree) {
		return nil
	}
	loose, _ := pattern.Compile(tree.String()) // It is simpler than one that has compiled.
	return loose
}

func dropAnchors(tree *syntax.Regexp) (hadAny bool) {
	switch tree.Op {
	case syntax.OpBeginText, syntax.OpEndText, syntax.OpBeginLine, syntax.OpEndLine:
		tree.Op = syntax.OpEmptyMatch
		return true
	default:
		for _, sub := range tree.Sub {
			hadAny = dropAnchors(sub) || hadAny
		}
		return hadAny
	}
}
