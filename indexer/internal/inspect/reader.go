// Package inspect reads a selection of chunks and regroups it as an indexer would, with no consumer
// group, no stored state and no writes. [Cat] prints the events, and [DryRun] counts them by index.
package inspect

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/dustin/go-humanize/english"
	lru "github.com/hashicorp/golang-lru/v2"
	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/inspect/grep"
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
	// Range is the records to read. With nil Ends they are followed until ctx ends.
	Range source.Range
	// Search, if set, lets the reader leave out events that cannot match it. It still gives some that do not.
	Search *grep.Search
}

// Visitor takes what a Reader finds. Only Event must be set.
type Visitor struct {
	// Event takes each event once it has closed. An open one comes at the end of the records, or
	// when following after a quiet spell, and then again if it grows.
	Event func(Event) error
	// Fed follows the events of each chunk.
	Fed func(*Stream) error
	// Passed hears of each chunk that adds nothing to the selection.
	Passed func(chunk.StreamID)
	// Paused marks a pause, at which to flush output.
	Paused func() error
}

// Totals counts what was read.
type Totals struct {
	Streams uint64
	// Bytes are those of the selected files, each counted once.
	Bytes uint64
	// Earliest is the first read time of any chunk, or zero if there was none.
	Earliest time.Time
}

// streamKey tells a stream from the same one in another partition, which another indexer would regroup.
type streamKey struct {
	partition source.Partition
	id        chunk.StreamID
}

// reading is one call of Read.
type reading struct {
	*Reader
	visitor Visitor
	totals  Totals

	feeder regroup.Feeder[Binding]
	chunk  chunkpb.Chunk
	// partition and record are where the chunk stands.
	partition source.Partition
	record    int64
	// current is the stream that the feeder has in hand, and flushing says that it gives open events.
	current  *Stream
	flushing bool

	streams map[streamKey]*Stream
	met     int
	// held has the streams whose final chunks have come, and whose last events wait for a successor.
	held *lru.Cache[streamKey, *Stream]
	// ends has the offset at which each stream ended that is no longer in streams.
	ends *lru.Cache[streamKey, uint64]
	// unshown has, when following, the streams whose open events have not been shown, and when each was last fed.
	unshown map[*Stream]time.Time

	unreadable int
	firstFault string
}

// Read gives each stream's events in the order in which they close.
func (r *Reader) Read(ctx context.Context, v Visitor) (Totals, error) {
	g := &reading{Reader: r, visitor: v, streams: map[streamKey]*Stream{}, unshown: map[*Stream]time.Time{}}
	g.ends, _ = lru.New[streamKey, uint64](endsKept) // It refuses only a size below 1.
	g.held, _ = lru.New[streamKey, *Stream](endsKept + 1)
	g.feeder = regroup.Feeder[Binding]{
		Bind: func(id chunk.StreamID, origin []byte) (Binding, error) {
			return bind(r.Rules.OnTopic(g.current.key.partition.Topic), id, origin)
		},
		Describe: func(b Binding) ([]byte, regroup.Format) { return b.Origin, b.Format },
		Join:     g.start,
		Write:    g.write,
		Former:   func(context.Context, Binding, int64) (*regroup.Rules, error) { return nil, nil },
	}
	err := r.Chunks.Read(ctx, r.Range, source.Visitor{
		Record: func(p source.Partition, record source.Record) error { return g.take(ctx, p, record) },
		Paused: func() error { return g.pause(ctx) },
	})
	if g.unreadable > 0 {
		r.Log.Warn(fmt.Sprintf("passed over %s that cannot be read; indexers keep such as dead letters. The first is %s",
			english.Plural(g.unreadable, "record", ""), g.firstFault))
	}
	if err != nil {
		return g.totals, err
	}
	return g.totals, g.finish(ctx)
}

func (g *reading) take(ctx context.Context, p source.Partition, record source.Record) error {
	c := &g.chunk
	if fault := chunk.Decode(record.Value, c); fault != nil {
		g.noteUnreadable(p, record, fault)
		return nil
	}
	g.partition, g.record = p, record.Offset
	key := streamKey{p, chunk.StreamID(c.Stream)}
	err := g.feed(ctx, key, c)
	if err == nil {
		err = g.closePredecessor(ctx, key, c)
	}
	if fault, unreadable := errors.AsType[*regroup.BindError](err); unreadable {
		g.noteUnreadable(p, record, fault)
		return nil
	}
	if at := time.UnixMilli(c.ReadTime); g.totals.Earliest.IsZero() || at.Before(g.totals.Earliest) {
		g.totals.Earliest = at
	}
	return err
}

func (g *reading) noteUnreadable(p source.Partition, record source.Record, fault error) {
	g.unreadable++
	if g.unreadable == 1 {
		g.firstFault = fmt.Sprintf("at offset %d of %s: %v", record.Offset, p, fault)
	}
}

func (g *reading) feed(ctx context.Context, key streamKey, c *chunkpb.Chunk) error {
	end := c.Offset + uint64(len(c.Data))
	if s, held := g.held.Peek(key); held && end > s.State.Next() {
		if err := g.close(ctx, s); err != nil {
			return err
		}
	}
	s := g.selected(key, c)
	if s == nil {
		g.pass(key.id)
		return nil
	}
	if err := g.succeed(ctx, s, c); err != nil {
		return err
	}
	if a := g.Range.Archive; a != nil && s.State != nil && c.Offset-c.Skipped > s.State.Next() && a.HasGap() {
		s.Gaps = append(s.Gaps, Gap{s.State.Settled(), c.Offset})
	}
	final := c.Final
	c.Final = false
	g.current, g.flushing = s, false
	fresh, err := g.regroup(ctx, s, c)
	if err != nil {
		return err
	}
	if s.State == nil {
		g.pass(key.id)
		return nil
	}
	g.count(s, fresh)
	if g.Range.Ends == nil {
		g.unshown[s] = time.Now()
	}
	switch {
	case s.isDone():
		g.forget(s, math.MaxUint64)
		return g.fed(s)
	case final && end == s.State.Next():
		return g.holdFinal(ctx, s)
	}
	return g.fed(s)
}

func (g *reading) regroup(ctx context.Context, s *Stream, c *chunkpb.Chunk) (fresh uint64, err error) {
	if g.Search != nil {
		return g.feeder.Skim(ctx, &s.Input, c, g.Search)
	}
	return g.feeder.Feed(ctx, &s.Input, c)
}

// count notes a stream that has been fed so many new bytes.
func (g *reading) count(s *Stream, fresh uint64) {
	if s.number == 0 {
		g.met++
		s.number = g.met
		g.streams[s.key] = s
		if s.Stop == NoStop {
			g.totals.Streams++
		}
	}
	if s.Stop == NoStop {
		g.totals.Bytes += fresh
	}
}

// selected gives the chunk's stream, which may be new, or nil if the chunk adds nothing to the selection.
// It applies the selection's corrections to the chunk's origin.
func (g *reading) selected(key streamKey, c *chunkpb.Chunk) *Stream {
	if c.Origin == nil {
		c.Origin = []byte{}
	}
	c.Origin = g.Selection.Origin(c)
	if c.Origin == nil {
		return nil
	}
	if s := g.streams[key]; s != nil {
		if !g.Selection.Holds(c) {
			s.Stop = s.Next()
		}
		return s
	}
	end, ended := g.ends.Get(key)
	s := &Stream{Stop: NoStop, key: key}
	switch {
	case ended && c.Offset+uint64(len(c.Data)) <= end:
		return nil
	case g.Selection.Holds(c):
	case c.Predecessor != nil && g.streams[predecessorKey(key, c)] != nil:
		s.Stop = 0 // It is read only for the rest of its predecessor's events.
	default:
		return nil
	}
	if ended { // The file has grown after its last chunk, and goes on from there.
		s.Start, s.State = regroup.Start{Offset: end}, regroup.NewStream(end)
	}
	return s
}

func (g *reading) pass(id chunk.StreamID) {
	if g.visitor.Passed != nil {
		g.visitor.Passed(id)
	}
}

func (g *reading) write(b Binding, span *regroup.Span) error {
	home := g.current.homeOf(span)
	if home == nil || !b.SentBy(span, g.Selection.SelectsHost) {
		return nil
	}
	b.File.Host = b.HostOf(span)
	return g.visitor.Event(Event{Span: span, Stream: home, Binding: b, Open: g.flushing})
}

func (g *reading) flush(s *Stream) error {
	g.current, g.flushing = s, true
	return g.feeder.Flush(&s.Input)
}

func (g *reading) forget(s *Stream, end uint64) {
	s.forgotten = true
	g.held.Remove(s.key)
	delete(g.streams, s.key)
	delete(g.unshown, s)
	g.ends.Add(s.key, end)
}

// pause shows the open events of the streams that have been quiet for a while.
func (g *reading) pause(ctx context.Context) error {
	for s, fed := range g.unshown {
		if time.Since(fed) < quietSpell {
			continue
		}
		delete(g.unshown, s)
		var err error
		if g.held.Contains(s.key) {
			err = g.close(ctx, s)
		} else {
			err = g.flush(s)
		}
		if err != nil {
			return err
		}
	}
	if g.visitor.Paused == nil {
		return nil
	}
	return g.visitor.Paused()
}
