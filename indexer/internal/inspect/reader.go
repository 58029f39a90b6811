// Package events reads a selection from Kafka and regroups it as an indexer
// would, with no consumer group and no stored state.
package inspect

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"
	lru "github.com/hashicorp/golang-lru/v2"
	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

const (
	// quietSpell is how long, when following, a stream must rest before its open events are shown.
	quietSpell = 500 * time.Millisecond
	// endsKept bounds the ended streams that are remembered, so that a chunk which comes again is not read twice.
	endsKept = 1 << 16
)

// Reader says what to read.
type Reader struct {
	Chunks    source.Reader
	Log       *zap.Logger
	Rules     *pipeline.Set
	Selection *source.Selection
	// Range with nil Ends are followed until ctx ends.
	Range source.Range
}

// Visitor takes what a Reader finds. Only Event must be set.
type Visitor struct {
	// Event takes each event once it has closed. An open one comes at the end of the records, or
	// when following after a quiet spell, and then again if it grows. The span is valid during the call.
	Event func(s *Stream, span *regroup.Span, open bool) error
	// Fed follows the events of each chunk.
	Fed func(*Stream) error
	// Passed hears of each chunk that adds nothing to the selection.
	Passed func(chunk.StreamID)
	// Polled marks a pause, at which to flush output.
	Polled func() error
}

// Totals counts what was read.
type Totals struct {
	// Bytes are those of the selected files, each counted once.
	Streams, Bytes uint64
	// Earliest is the first read time of any chunk, or zero if there was none.
	Earliest time.Time
}

type place struct {
	source.Partition
	stream chunk.StreamID
}

type reading struct {
	*Reader
	sink
	Totals
	regrouper regroup.Regrouper
	chunk     chunkpb.Chunk
	streams   map[place]*Stream
	ended     *lru.Cache[place, uint64] // the offset at which each ended
	restless  map[*Stream]time.Time     // when those with open events to show were last fed

	unreadable int
	firstFault string
}

// Read gives each stream's events in the order in which they close.
func (r *Reader) Read(ctx context.Context, v Visitor) (Totals, error) {
	g := &reading{Reader: r, sink: sink{Visitor: v}, streams: map[place]*Stream{}, restless: map[*Stream]time.Time{}}
	g.ended, _ = lru.New[place, uint64](endsKept) // it refuses only a size below 1
	err := r.Chunks.Read(ctx, r.Range, source.Visitor{Record: g.take, Paused: g.polled})
	if g.unreadable > 0 {
		r.Log.Warn(fmt.Sprintf("passed over %s that cannot be read; indexers keep such as dead letters. The first is %s",
			english.Plural(g.unreadable, "record", ""), g.firstFault))
	}
	if err != nil {
		return g.Totals, err
	}
	for _, s := range slices.SortedFunc(maps.Values(g.streams), func(a, b *Stream) int { return a.number - b.number }) {
		g.flush(s)
	}
	return g.Totals, g.err
}

func (g *reading) take(id source.Partition, record source.Record) error {
	c := &g.chunk
	var s *Stream
	fault := chunk.Decode(record.Value, c)
	if fault == nil {
		s, fault = g.find(place{id, chunk.StreamID(c.Stream)}, c)
	}
	if fault != nil {
		if g.unreadable++; g.unreadable == 1 {
			g.firstFault = fmt.Sprintf("at offset %d of %s: %v", record.Offset, id, fault)
		}
		return nil
	}
	if at := time.UnixMilli(c.ReadTime); g.Earliest.IsZero() || at.Before(g.Earliest) {
		g.Earliest = at
	}
	if s != nil {
		return g.feed(place{id, s.ID}, s, c)
	}
	if g.Passed != nil {
		g.Passed(chunk.StreamID(c.Stream))
	}
	return nil
}

// find gives nil for a chunk that adds nothing to the selection.
func (g *reading) find(at place, c *chunkpb.Chunk) (*Stream, error) {
	if c.Origin == nil {
		c.Origin = []byte{}
	}
	origin, s := g.Selection.Origin(c), g.streams[at]
	switch {
	case origin == nil:
		return nil, nil
	case s != nil && bytes.Equal(s.Origin, origin):
		return s, nil
	}
	end, ended := g.ended.Get(at)
	if s == nil && (!g.Selection.Holds(c) || ended && c.Offset+uint64(len(c.Data)) <= end) {
		return nil, nil
	}
	bound, err := pipeline.Bind(g.Rules, at.stream, origin)
	if err != nil {
		return nil, err
	}
	if s == nil {
		if s = begin(bound, c, end, ended); s == nil {
			return nil, nil
		}
		g.Streams++
		g.streams[at], s.number = s, int(g.Streams)
	}
	// An open event keeps the origin of the chunk that last changed it.
	if s.Stream != nil && s.state.Unwritten() {
		s.former, s.formerNext = s.binding, s.state.Next()
	}
	s.bind(bound)
	return s, nil
}

func (g *reading) feed(at place, s *Stream, c *chunkpb.Chunk) error {
	before := s.state.Next()
	if !g.Selection.Holds(c) {
		s.Stop = min(s.Stop, before)
	}
	g.stream, g.open = s, false
	g.regrouper.Feed(s.state, s.Format, c, &g.sink)
	if s.Stop == math.MaxUint64 {
		g.Bytes += min(uint64(len(c.Data)), s.state.Next()-before)
	}
	switch {
	case s.Stop != math.MaxUint64 && s.state.Settled() >= s.Stop:
		g.forget(at, s, math.MaxUint64)
	case c.Final && c.Offset+uint64(len(c.Data)) == s.state.Next():
		g.forget(at, s, s.state.Next())
	case g.Range.Ends == nil:
		g.restless[s] = time.Now()
	}
	if g.err != nil || g.Fed == nil {
		return g.err
	}
	return g.Fed(s)
}

func (g *reading) forget(at place, s *Stream, end uint64) {
	s.Ended = true
	delete(g.streams, at)
	delete(g.restless, s)
	g.ended.Add(at, end)
}

func (g *reading) polled() error {
	for s, fed := range g.restless {
		if time.Since(fed) >= quietSpell {
			delete(g.restless, s)
			g.flush(s)
		}
	}
	if g.err != nil || g.Polled == nil {
		return g.err
	}
	return g.Polled()
}
