package partition

import (
	"bytes"
	"context"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
	"github.com/tailrace-logs/tailrace/proto/statepb"
)

func (o *Owner) feed(ctx context.Context, records []source.Record) error {
	chunks, faults := make([]chunkpb.Chunk, len(records)), make([]error, len(records))
	var wanted []int
	for i, r := range records {
		c := &chunks[i]
		if faults[i] = chunk.Decode(r.Value, c); faults[i] != nil {
			continue
		}
		if c.Origin = o.Scope.Origin(c); c.Origin != nil && !r.Skip && r.Refused == nil {
			wanted = append(wanted, i)
		}
	}
	err := o.withStates(ctx, byStream(chunks, wanted), func(s *stream, i int) error {
		faults[i] = o.bind(s, &chunks[i])
		if faults[i] != nil {
			return nil
		}
		return o.feedChunk(ctx, s, &chunks[i])
	})
	if err != nil {
		return err
	}
	for i, r := range records {
		switch fault := faults[i]; {
		case r.Skip:
		case r.Refused != nil:
			o.writer.SetAside(r.Refused)
		case fault != nil:
			o.writer.SetAside(&statepb.DeadLetter{Reason: fault.Error(), Offset: r.Offset,
				Content: &statepb.DeadLetter_Record{Record: &statepb.Record{Key: r.Key, Value: r.Value}}})
		}
		o.position, o.epoch = r.Offset+1, o.epoch.after(&r)
	}
	return nil
}

// bind gives a stream the origin of its next chunk. A document takes the origin of the chunk that last changed it.
func (o *Owner) bind(s *stream, c *chunkpb.Chunk) error {
	if s.bound != nil && bytes.Equal(s.bound.Origin, c.Origin) {
		return nil
	}
	bound, err := pipeline.Bind(o.rules, chunk.StreamID(c.Stream), c.Origin)
	if err != nil {
		return err
	}
	if s.unwritten {
		o.sink.stream = s.bound
		s.state.Flush(&o.sink)
	}
	s.bound = bound
	return nil
}

func (o *Owner) feedChunk(ctx context.Context, s *stream, c *chunkpb.Chunk) error {
	if s.state == nil {
		start, known, err := o.Scope.Start(ctx, s.bound, c)
		if err != nil || !known {
			return err
		}
		s.state = regroup.NewStream(start)
	}
	o.groupGrowth += s.bound.Format.GroupGrowth(c.Data)
	if err := o.expect(ctx, o.groupGrowth); err != nil {
		return err
	}
	o.sink.ctx, o.sink.stream = ctx, s.bound
	if err := o.crossGap(ctx, s, c); err != nil {
		return err
	}
	before := s.state.Next()
	o.regrouper.Feed(s.state, s.bound.Format, c, &o.sink)
	if o.sink.err != nil {
		return o.sink.err
	}
	o.sink.sendDeletes(s.state)
	o.touch(s)

	fresh := min(uint64(len(c.Data)), s.state.Next()-before)
	o.Metrics.bytes.Add(float64(fresh))
	o.Metrics.repeatedBytes.Add(float64(uint64(len(c.Data)) - fresh))
	return nil
}

// crossGap reports the bytes that are missing before a chunk. They may have been indexed before Kafka
// lost them, so the stream goes on after the document that the chunk begins in, if there is one.
func (o *Owner) crossGap(ctx context.Context, s *stream, c *chunkpb.Chunk) error {
	from, missing := s.state.Next(), s.state.Missing(c)
	if missing == 0 {
		return nil
	}
	if err := o.Scope.Gap(ctx, s.bound, from, from+missing); err != nil || !s.bound.Format.Adjacent() {
		return err
	}
	end, err := o.Scope.Covered(ctx, s.bound, c.Offset)
	if err == nil && end > c.Offset {
		o.regrouper.Feed(s.state, s.bound.Format, &chunkpb.Chunk{Offset: end}, &o.sink)
	}
	return err
}

// sink passes the documents of one stream at a time to the writer.
type sink struct {
	writer Writer
	scope  Scope

	ctx     context.Context //nolint:containedctx // regrouping knows no contexts
	stream  *pipeline.Stream
	deletes []document.Address
	err     error // from Route; what was regrouped since is void
}

func (k *sink) Route(span *regroup.Span) (index string) {
	if k.err == nil && k.scope.Keeps(k.stream, span) {
		index, k.err = k.stream.Route(k.ctx, span)
	}
	return index
}

func (k *sink) Write(span *regroup.Span) {
	if k.scope.Keeps(k.stream, span) {
		k.writer.Write(k.stream, span)
	}
}

func (k *sink) Delete(index string, offset, version uint64) {
	k.deletes = append(k.deletes, document.Address{Index: index, Stream: k.stream.ID, Offset: offset, Version: version})
}

// sendDeletes first writes the open documents, which may now hold the deleted lines.
func (k *sink) sendDeletes(state *regroup.Stream) {
	if len(k.deletes) == 0 {
		return
	}
	state.Flush(k)
	for _, address := range k.deletes {
		k.writer.Delete(k.stream, address)
	}
	k.deletes = k.deletes[:0]
}
