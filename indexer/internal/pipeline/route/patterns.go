package route

// Names gives patterns that match every name that the router can give.
func (r *Router) Names() (patterns []NamePattern) {
	for _, t := range r.targets {
		patterns = append(patterns, t.name.pattern(), t.fallback.pattern())
	}
	return patterns
}

func (n *name) pattern() NamePattern {
	parts := make([]NamePart, len(n.parts))
	for i, p := range n.parts {
		parts[i] = NamePart{Text: p.text, Layout: p.date}
	}
	return NewNamePattern(parts...)
}
