package promote

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
	"github.com/tailrace-logs/tailrace/indexer/internal/reindex/replay"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
)

// Mirrorer is what copying needs of the search engine. The package elastic says what each method does.
type Mirrorer interface {
	output.Searcher
	Watermark(ctx context.Context, index string) (output.Watermark, error)
	Counts(ctx context.Context, index string, streams []chunk.StreamID) (map[chunk.StreamID]int, error)
	OpenMirror(ctx context.Context, schema *route.Schema, index, from string) (bool, error)
	Mirror(ctx context.Context, index string, documents []output.Document) error
}

// copier keeps in each new index a copy of the live documents that the replay does not replace.
//
// Sequence numbers show what has been written since the last copy, but not what has been deleted.
// For the live group's streams, the saved states say which documents were open and so may be gone.
// For foreign streams, of which it has no state, pruneForeign compares counts.
type copier struct {
	engine  Mirrorer
	env     Environment
	replay  *replay.Replay
	live    *route.Schema
	writers int

	// indices has the live names whose copying has begun.
	indices map[string]*indexCopy
	// at and documents belong to the latest sync: its positions, and how many documents it copied.
	at        positions
	documents int
}

// indexCopy is how far a new index has the documents of the live one.
type indexCopy struct {
	upTo output.Watermark
	// foreign has the last offset copied of each stream that the live group had no state for, such as another group's.
	foreign map[chunk.StreamID]uint64
}

func (c *copier) names() []string { return slices.Sorted(maps.Keys(c.indices)) }

// sync copies what has been written to the named indices since the last time, and counts it. It looks
// for deleted documents in the stale ranges, and copies the left ones whether they have changed or not.
func (c *copier) sync(ctx context.Context, at positions, names []string, stale, left []output.Range) (int, error) {
	c.at = at
	c.documents = 0
	for _, name := range names {
		if err := c.syncIndex(ctx, name, stale, left); err != nil {
			return 0, err
		}
	}
	return c.documents, nil
}

func (c *copier) syncIndex(ctx context.Context, name string, stale, left []output.Range) error {
	// The watermark comes first, so that all before it is among what is read.
	now, err := c.engine.Watermark(ctx, name)
	if err != nil {
		return err
	}
	reads := []output.Query{{}}
	if index := c.indices[name]; index != nil && index.upTo.UUID == now.UUID {
		reads = []output.Query{{Since: index.upTo.Since(now)}, {Ranges: left}}
		index.upTo = now
	} else {
		// The index is new to this promote, or another group's promote has replaced it. Any copy may be stale.
		c.env.Say("Copying what was not replayed from %s.", name)
		c.indices[name] = &indexCopy{upTo: now, foreign: map[chunk.StreamID]uint64{}}
		stale = nil
	}
	exists, err := c.engine.OpenMirror(ctx, c.replay.Schema(c.live), c.replay.Prefix+name, name)
	if err == nil {
		_, err = c.prune(ctx, name, stale)
	}
	if err != nil || !exists {
		return err
	}
	if err := c.engine.Refresh(ctx, []string{name}); err != nil {
		return err
	}
	for _, q := range reads {
		if err := c.copy(ctx, name, q); err != nil {
			return err
		}
	}
	return nil
}

func (c *copier) copy(ctx context.Context, name string, q output.Query) error {
	q.Indices = []string{name}
	q.Sources = true
	writers, writing := errgroup.WithContext(ctx)
	writers.SetLimit(c.writers)
	err := c.readUnreplaced(writing, name, q, func(documents []output.Document) error {
		c.documents += len(documents)
		write := func() error { return c.engine.Mirror(writing, c.replay.Prefix+name, documents) }
		if writers.TryGo(write) {
			return nil
		}
		return write()
	})
	if failed := writers.Wait(); failed != nil {
		return failed
	}
	return err
}

// readUnreplaced visits only the documents that the live index of that name is to supply, and notes the foreign streams among them.
func (c *copier) readUnreplaced(ctx context.Context, name string, q output.Query, visit func([]output.Document) error) error {
	foreign := c.indices[name].foreign
	return c.engine.Read(ctx, q, func(documents []output.Document) error {
		documents = slices.DeleteFunc(documents, c.at.pastSeam)
		for _, d := range documents {
			stream, offset, indexed := document.ParseID(d.ID)
			if _, known := c.at.live[stream]; indexed && !known {
				foreign[stream] = max(foreign[stream], offset)
			}
		}
		if len(documents) == 0 {
			return nil
		}
		return visit(documents)
	})
}

// prune deletes the copies in the ranges whose original is gone or has another version, and counts them by stream.
// Nil ranges stand for the whole index.
func (c *copier) prune(ctx context.Context, name string, ranges []output.Range) (map[chunk.StreamID]int, error) {
	target := c.replay.Prefix + name
	if err := c.engine.Refresh(ctx, []string{target}); err != nil {
		return nil, err
	}
	pruned := map[chunk.StreamID]int{}
	return pruned, c.readUnreplaced(ctx, name, output.Query{Indices: []string{target}, Ranges: ranges}, func(copies []output.Document) error {
		ids := make([]string, len(copies))
		for i := range copies {
			ids[i] = copies[i].ID
		}
		versions, err := c.engine.Versions(ctx, name, ids)
		if err != nil {
			return err
		}
		var gone []output.Document
		for i, d := range copies {
			if versions[i] != d.Version {
				stream, _, _ := document.ParseID(d.ID)
				pruned[stream]++
				gone = append(gone, output.Document{ID: d.ID, Version: d.Version})
			}
		}
		return c.engine.Mirror(ctx, target, gone)
	})
}

// foreignStreams gives the streams in an index for which neither the live group nor the replay has a state.
func (c *copier) foreignStreams(name string) (streams []chunk.StreamID) {
	for stream := range c.indices[name].foreign {
		_, live := c.at.live[stream]
		if _, replayed := c.at.seams[stream]; !live && !replayed {
			streams = append(streams, stream)
		}
	}
	return streams
}

// sawForeign says whether another group has written to any of the indices.
func (c *copier) sawForeign() bool {
	return slices.ContainsFunc(c.names(), func(name string) bool { return len(c.foreignStreams(name)) > 0 })
}

// pruneForeign deletes the copies of other groups' documents that have been deleted since. The index must
// be idle and copied, so that a stream has one copy too many for each. Such a document was open, and so
// is usually near its stream's end: the search begins there, and widens until all are found.
func (c *copier) pruneForeign(ctx context.Context, name string) error {
	streams := c.foreignStreams(name)
	if len(streams) == 0 {
		return nil
	}
	surplus, err := c.engine.Counts(ctx, c.replay.Prefix+name, streams)
	if err != nil {
		return err
	}
	found, err := c.engine.Counts(ctx, name, streams)
	for near, far := uint64(0), uint64(256); err == nil; near, far = far, 16*far {
		var ranges []output.Range
		for _, stream := range streams {
			surplus[stream] -= found[stream]
			if end := c.indices[name].foreign[stream] + 1; surplus[stream] > 0 && near < end {
				ranges = append(ranges, output.Range{Stream: stream, From: end - min(end, far), To: end - near})
			}
		}
		if ranges == nil {
			break
		}
		found, err = c.prune(ctx, name, ranges)
	}
	return err
}

// watermarks are those of the live indices that are to be exchanged, by name.
type watermarks map[string]output.Watermark

// copiedUpTo gives the watermarks that the copies have reached.
func (c *copier) copiedUpTo() watermarks {
	copied := watermarks{}
	for name, index := range c.indices {
		copied[name] = index.upTo
	}
	return copied
}

// liveWatermarks gives those that the live indices have now.
func (c *copier) liveWatermarks(ctx context.Context) (_ watermarks, err error) {
	now := watermarks{}
	for _, name := range c.names() {
		if now[name], err = c.engine.Watermark(ctx, name); err != nil {
			return nil, err
		}
	}
	return now, nil
}

// ErrWritten marks the refusal of a promote beside a writer that it cannot pause.
var ErrWritten = errors.New("was written to while the indexers were paused")

// checkUnwritten gives an error if any of the indices has been written to between the two looks.
func (w watermarks) checkUnwritten(later watermarks) error {
	var names []string
	for _, name := range slices.Sorted(maps.Keys(w)) {
		if !w[name].Same(later[name]) {
			names = append(names, name)
		}
	}
	if names == nil {
		return nil
	}
	return fmt.Errorf("%s %w, so a switch would lose documents; nothing was changed. A promote cannot pause a group with another state_index, "+
		"a refill, a dead-letter retry or another program: stop that one for a moment, and run the command again", strings.Join(names, ", "), ErrWritten)
}
