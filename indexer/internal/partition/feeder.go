package partition

import (
	"context"
	"errors"
	"slices"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
	"github.com/tailrace-logs/tailrace/proto/statepb"
)

// feeder turns records into documents, or else into dead letters. It is the regroup.Index of its streams.
type feeder struct {
	scope   Scope
	writer  Writer
	cache   *cache
	metrics *Metrics
	// rules are those that the commit names, or nil before the first record. They change only while the cache is empty.
	rules *pipeline.Set

	chunks regroup.Feeder[*pipeline.Stream]
	// record is the Kafka offset of the chunk in hand.
	record int64
	// unwritten are the streams whose open documents have changed since they were last written.
	unwritten []*stream
}

func newFeeder(topic string, scope Scope, writer Writer, cache *cache, past *past, metrics *Metrics) *feeder {
	f := &feeder{scope: scope, writer: writer, cache: cache, metrics: metrics}
	f.chunks = regroup.Feeder[*pipeline.Stream]{
		Bind: func(id chunk.StreamID, origin []byte) (*pipeline.Stream, error) {
			return pipeline.Bind(f.rules.OnTopic(topic), id, origin)
		},
		Describe: func(s *pipeline.Stream) ([]byte, regroup.Format) { return s.Origin, s.Format },
		Join: func(ctx context.Context, s *pipeline.Stream, c *chunkpb.Chunk) (regroup.Start, bool, error) {
			start, found, err := scope.Start(ctx, s, c, func() (*regroup.Past, error) { return past.find(ctx, s, c, f.record) })
			if found && err == nil {
				start.Header, err = past.header(ctx, s, start.Offset, f.record)
			}
			return start, found, err
		},
		Write: f.write, Index: f, Forward: writer,
	}
	if scope.LiveGroup() != "" {
		f.chunks.Former = func(ctx context.Context, s *pipeline.Stream, record int64) (*regroup.Rules, error) {
			if record == regroup.InHand {
				record = f.record
			}
			return past.former(ctx, s, record)
		}
		f.chunks.Misjoined = past.keepLive
	}
	return f
}

func (f *feeder) feed(ctx context.Context, records []source.Record) error {
	chunks := make([]chunkpb.Chunk, len(records))
	faults := make([]error, len(records))
	var wanted []int
	for i, r := range records {
		c := &chunks[i]
		faults[i] = chunk.Decode(r.Value, c)
		if faults[i] != nil {
			continue
		}
		c.Origin = f.scope.Origin(c)
		if c.Origin != nil && !r.Skip && r.Refused == nil {
			wanted = append(wanted, i)
		}
	}
	feed := func(s *stream, i int) error {
		f.record = records[i].Offset
		err := f.feedChunk(ctx, s, &chunks[i])
		if fault, unreadable := errors.AsType[*regroup.BindError](err); unreadable {
			faults[i] = fault
			return nil
		}
		return err
	}
	for _, wave := range inWaves(chunks, wanted, f.chunks.Predecessor) {
		if err := f.cache.withStates(ctx, wave, feed); err != nil {
			return err
		}
	}
	for i, r := range records {
		switch fault := faults[i]; {
		case r.Skip:
		case r.Refused != nil:
			f.writer.SetAside(r.Refused)
		case fault != nil:
			f.writer.SetAside(&statepb.DeadLetter{Reason: fault.Error(), Offset: r.Offset,
				Content: &statepb.DeadLetter_Record{Record: &statepb.Record{Key: r.Key, Value: r.Value}}})
		}
	}
	return nil
}

func (f *feeder) feedChunk(ctx context.Context, s *stream, c *chunkpb.Chunk) error {
	if err := f.succeed(ctx, s, c); err != nil {
		return err
	}
	fresh, err := f.chunks.Feed(ctx, &s.Input, c)
	if err != nil || s.State == nil {
		return err
	}
	f.cache.touch(s)
	if !s.unwritten && s.State.Unwritten() {
		s.unwritten = true
		f.unwritten = append(f.unwritten, s)
	}
	f.metrics.bytes.Add(float64(fresh))
	f.metrics.repeatedBytes.Add(float64(uint64(len(c.Data)) - fresh))
	return nil
}

// succeed lets a stream's first chunk take over the events that a rotation may have cut.
func (f *feeder) succeed(ctx context.Context, s *stream, c *chunkpb.Chunk) error {
	id, needed := f.chunks.Predecessor(c)
	if !needed {
		return nil
	}
	predecessor, err := f.cache.get(ctx, id)
	if err != nil {
		return err
	}
	took, err := f.chunks.Succeed(ctx, &s.Input, &predecessor.Input, c, f.record)
	if took {
		f.cache.touch(predecessor)
		s.rank = predecessor.rank + 1
	}
	return err
}

// tick writes the open documents that have waited long enough.
func (f *feeder) tick() { f.writeOpen(f.chunks.Tick, all) }

// drain writes the chosen streams' open documents, and waits until all that was written is durable.
func (f *feeder) drain(chosen func(*stream) bool) error {
	f.writeOpen(f.chunks.Flush, chosen)
	return f.writer.Drain()
}

func (f *feeder) writeOpen(write func(*regroup.Input[*pipeline.Stream]) error, chosen func(*stream) bool) {
	f.unwritten = slices.DeleteFunc(f.unwritten, func(s *stream) bool {
		if !chosen(s) {
			return false
		}
		_ = write(&s.Input) // The writer keeps its errors for Drain.
		s.unwritten = s.State.Unwritten()
		return !s.unwritten
	})
	f.writer.Send()
}

func (f *feeder) write(s *pipeline.Stream, span *regroup.Span) error {
	if f.scope.Keeps(s, span) {
		f.writer.Write(s, span)
	}
	return nil
}

// Prepare waits for the memory that the chunk may take, and reports the bytes that are missing before it. They may
// have been indexed before Kafka lost them, so the stream goes on after the document that the chunk begins in.
func (f *feeder) Prepare(ctx context.Context, s *pipeline.Stream, state *regroup.Stream, c *chunkpb.Chunk) (resume uint64, err error) {
	if err := f.cache.share.expectGroups(ctx, s.Format.GroupGrowth(c.Data)); err != nil {
		return 0, err
	}
	missing := state.Missing(c)
	if missing == 0 {
		return 0, nil
	}
	if err := f.scope.Gap(ctx, s, state.Next(), state.Next()+missing); err != nil || !s.Format.Adjacent() {
		return 0, err
	}
	return f.scope.Covered(ctx, s, c.Offset)
}

// Route implements regroup.Index.
func (f *feeder) Route(ctx context.Context, s *pipeline.Stream, span *regroup.Span) (string, error) {
	if !f.scope.Keeps(s, span) {
		return "", nil
	}
	return s.Route(ctx, span)
}

// Delete implements regroup.Index.
func (f *feeder) Delete(s *pipeline.Stream, index string, offset, version uint64) {
	f.writer.Delete(s, document.Address{Index: index, Stream: s.ID, Offset: offset, Version: version})
}
