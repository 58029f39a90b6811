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

// anchors says which ends of the text a pattern is tied to.
type anchors int

const (
	atStart anchors = 1 << iota
	atEnd
)

// withoutAnchors gives nil if the pattern has none.
func withoutAnchors(p *pattern.Pattern) (loose *pattern.Pattern, had anchors) {
	tree, err := syntax.Parse(p.String(), syntax.Perl)
	if err != nil {
		return nil, 0
	}
	had = dropAnchors(tree)
	if had != 0 {
		loose, _ = pattern.Compile(tree.String()) // It is simpler than one that has compiled.
	}
	return loose, had
}

func dropAnchors(tree *syntax.Regexp) (had anchors) {
	switch tree.Op {
	case syntax.OpBeginText, syntax.OpBeginLine:
		tree.Op = syntax.OpEmptyMatch
		return atStart
	case syntax.OpEndText, syntax.OpEndLine:
		tree.Op = syntax.OpEmptyMatch
		return atEnd
	default:
		for _, sub := range tree.Sub {
			had |= dropAnchors(sub)
		}
		return had
	}
}
