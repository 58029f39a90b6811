package simulation

import (
	"maps"

	"github.com/tailrace-logs/tailrace/indexer/internal/output"
	"github.com/tailrace-logs/tailrace/internal/chunk"
)

type place struct {
	index  string
	stream chunk.StreamID
	offset uint64
}

func placeOf(a *output.Address) place { return place{a.Index, a.Stream, a.Offset} }

// stored is a document or a state. With no source it is a tombstone.
type stored struct {
	version uint64
	source  string
}

// engine applies the version rules to documents and states.
type engine struct {
	documents      map[place]stored
	states         map[string]stored
	ignoreVersions bool
}

func newEngine() *engine {
	return &engine{documents: map[place]stored{}, states: map[string]stored{}}
}

func (e *engine) write(at place, s stored) {
	if s.version >= e.documents[at].version || e.ignoreVersions {
		e.documents[at] = s
	}
}

func (e *engine) save(key string, s stored) {
	if s.version >= e.states[key].version || e.ignoreVersions {
		e.states[key] = s
	}
}

func (e *engine) dropTombstones() {
	maps.DeleteFunc(e.documents, func(_ place, s stored) bool { return s.source == "" })
}

func (e *engine) covered(stream chunk.StreamID, offset uint64) (end uint64) {
	var start uint64
	for at, s := range e.documents {
		if at.stream == stream && s.source != "" && at.offset < offset && at.offset >= start {
			start, end = at.offset, max(end, at.offset+s.version/2)
		}
	}
	return end
}
