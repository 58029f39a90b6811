package route

import "github.com/tailrace-logs/tailrace/indexer/internal/output"

// Names gives patterns that match every name that the router can give.
func (r *Router) Names() (patterns []output.NamePattern) {
	for _, t := range r.targets {
		patterns = append(patterns, t.name.pattern(), t.fallback.pattern())
	}
	return patterns
}

func (n *name) pattern() output.NamePattern {
	parts := make([]output.NamePart, len(n.parts))
	for i, p := range n.parts {
		parts[i] = output.NamePart{Text: p.text, Layout: p.date}
	}
	return output.NewNamePattern(parts...)
}
