package simulation

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
)

type place struct {
	index  string
	stream chunk.StreamID
	offset uint64
}

func placeOf(a *document.Address) place { return place{a.Index, a.Stream, a.Offset} }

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
	// mirrors keep no tombstones.
	mirrors map[string]bool
	// aliases gives the index that a name stands for, where that is another.
	aliases map[string]string
}

func newEngine() *engine {
	return &engine{documents: map[place]stored{}, states: map[string]stored{}, mirrors: map[string]bool{}, aliases: map[string]string{}}
}

func (e *engine) write(at place, s stored) {
	at.index = e.resolve(at.index)
	if old := e.documents[at]; s.version >= old.version || e.ignoreVersions || old.source == "" && e.mirrors[at.index] {
		e.documents[at] = s
	}
}

func (e *engine) resolve(name string) string { return cmp.Or(e.aliases[name], name) }

// nameOf gives the name under which patterns such as "app-*" find an index, or "".
func (e *engine) nameOf(index string, patterns []string) string {
	for _, pattern := range patterns {
		prefix, wild := strings.CutSuffix(pattern, "*")
		if wild && strings.HasPrefix(index, prefix) || !wild && e.resolve(pattern) == index {
			return index
		}
		for name, target := range e.aliases {
			if wild && target == index && strings.HasPrefix(name, prefix) {
				return name
			}
		}
	}
	return ""
}

// search gives the documents that the patterns find.
func (e *engine) search(patterns []string) map[place]stored {
	found := map[place]stored{}
	for at, s := range e.documents {
		at.index = e.nameOf(at.index, patterns)
		if at.index != "" && s.source != "" {
			found[at] = s
		}
	}
	return found
}

func (e *engine) save(key string, s stored) {
	if s.version >= e.states[key].version || e.ignoreVersions {
		e.states[key] = s
	}
}

func (e *engine) dropTombstones() {
	maps.DeleteFunc(e.documents, func(_ place, s stored) bool { return s.source == "" })
}

func (e *engine) Covered(_ context.Context, _ *route.Schema, stream chunk.StreamID, offset uint64) (end uint64, _ error) {
	for at, s := range e.search(livePatterns) {
		if reach := at.offset + regroup.OwnLength(s.version); at.stream == stream && at.offset < offset && reach > offset {
			end = max(end, reach)
		}
	}
	return end, nil
}

func (e *engine) Load(_ context.Context, keys []string) ([][]byte, error) {
	values := make([][]byte, len(keys))
	for i, key := range keys {
		if s, ok := e.states[key]; ok {
			values[i] = append([]byte{}, s.source...)
		}
	}
	return values, nil
}

// LoadWithin always gives the first value, since a partition that got none would wait for a turn.
func (e *engine) LoadWithin(ctx context.Context, keys []string, limit int) [][]byte {
	values, _ := e.Load(ctx, keys)
	for i, value := range values {
		limit -= len(value)
		if limit < 0 {
			return values[:max(i, 1)]
		}
	}
	return values
}

func (e *engine) Save(_ context.Context, entries []state.Entry) error {
	for _, entry := range entries {
		e.save(entry.Key, stored{entry.Version, string(entry.Value)})
	}
	return nil
}

func (e *engine) Claim(_ context.Context, key string, value []byte) ([]byte, error) {
	if _, taken := e.states[key]; !taken {
		e.states[key] = stored{source: string(value)}
	}
	return []byte(e.states[key].source), nil
}

func (e *engine) Scan(_ context.Context, prefix string, visit func(string, []byte) error) error {
	for _, key := range slices.Sorted(maps.Keys(e.states)) {
		if rest, found := strings.CutPrefix(key, prefix); found {
			if err := visit(rest, []byte(e.states[key].source)); err != nil {
				return err
			}
		}
	}
	return nil
}

var (
	livePrefixes = []string{"tailrace-", "other-", "fatal-"}
	livePatterns = []string{"tailrace-*", "other-*", "fatal-*"}
)
