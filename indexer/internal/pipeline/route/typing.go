package route

import (
	"maps"
	"strings"
)

// Author is what decides the types of a stream's documents.
type Author struct {
	// Pipeline is the place of its pipeline in the rules, from 0.
	Pipeline int
	Source   string
}

// Typing says which of a schema's Fields belong in which index.
type Typing interface {
	// Shared gives the types of the pipelines that have a prefix for which under holds,
	// and a test of whether all of those pipelines can live with a type.
	Shared(under func(prefix string) bool) (fields map[string]string, tolerated func(name, kind string) bool)
	// Of gives the types of an index that the author writes to.
	Of(index string, author *Author) map[string]string
}

// SharedFields gives the types that every index can have whose name begins with the prefix,
// as they are in no pipeline's way. It gives those of the inherited types that can stay, too.
func (s *Schema) SharedFields(prefix string, inherited map[string]string) (own, kept map[string]string) {
	if s.Typing == nil {
		return s.Fields, inherited
	}
	own, tolerated := s.Typing.Shared(func(other string) bool { return strings.HasPrefix(s.ReplayPrefix+other, prefix) })
	kept = maps.Clone(inherited)
	for _, fields := range []map[string]string{own, kept} {
		maps.DeleteFunc(fields, func(name, kind string) bool { return !tolerated(name, kind) })
	}
	return own, kept
}

// Reach says in which ways a router can give an index's name.
type Reach struct {
	// Always is by a name with no field, BySource by one whose only field is the source, and ByValues by any other.
	Always, BySource, ByValues bool
}

// Reaches says how the router can give the index's name to the events of a source.
func (r *Router) Reaches(index, source string) (reach Reach) {
	for n := range r.names() {
		pattern := n.patternFor(source)
		_, matches := pattern.Match(index)
		switch {
		case !matches:
		case len(n.fields) == 0:
			reach.Always = true
		case pattern.hasFields:
			reach.ByValues = true
		default:
			reach.BySource = true
		}
	}
	return reach
}
