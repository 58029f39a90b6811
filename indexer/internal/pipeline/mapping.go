package pipeline

import (
	"slices"

	"github.com/tailrace-logs/tailrace/indexer/internal/glob"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/step"
)

// typing implements route.Typing: it keeps each pipeline's types to the indices that the pipeline writes.
type typing []*pipeline

// Shared implements route.Typing.
func (t typing) Shared(under func(prefix string) bool) (fields map[string]string, tolerated func(name, kind string) bool) {
	sharing := slices.DeleteFunc(slices.Clone(t), func(p *pipeline) bool { return !slices.ContainsFunc(p.router.Prefixes(), under) })
	fields = map[string]string{}
	for _, p := range sharing {
		for name, kind := range p.fields.Types {
			fields[name] = step.Widen(fields[name], kind)
		}
	}
	return fields, func(name, kind string) bool {
		return !slices.ContainsFunc(sharing, func(p *pipeline) bool { return !p.fields.Tolerates(name, kind) })
	}
}

// Of implements route.Typing. Pipelines that are known to share the index all have their types in it, whichever
// writes first. One that only might, as it matches by path, adds no field, but widens the types of those that it has too.
func (t typing) Of(index string, author *route.Author) map[string]string {
	fields := map[string]string{}
	var possible []*pipeline
	sourceIsTaken := false
	for i, p := range t {
		selects := glob.Extended.Selects(p.match.Source, author.Source) && !sourceIsTaken
		sourceIsTaken = sourceIsTaken || selects && p.match.isBySourceAlone()
		reach := p.router.Reaches(index, author.Source)
		namesSource := selects && len(p.match.Source) > 0
		switch {
		case i == author.Pipeline, reach.Always, reach.BySource && namesSource:
			for name := range p.fields.Types {
				fields[name] = ""
			}
			possible = append(possible, p)
		case reach.ByValues, reach.BySource && selects:
			possible = append(possible, p)
		}
	}
	for name := range fields {
		for _, p := range possible {
			if kind := p.fields.Types[name]; kind != "" {
				fields[name] = step.Widen(fields[name], kind)
			}
		}
	}
	return fields
}

func (m Match) isBySourceAlone() bool {
	m.Source = nil
	return m.IsZero()
}
