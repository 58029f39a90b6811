package deadletter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/dustin/go-humanize/english"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/forward"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
	"github.com/tailrace-logs/tailrace/proto/statepb"
)

// A round ends at either limit.
const roundBytes, roundLetters = 8 << 20, lettersPerReceipt

// Engine is what a retry asks of the search engine.
type Engine interface {
	output.Searcher
	// Aliases gives the other names of an index.
	Aliases(ctx context.Context, index string) ([]string, error)
	// Refusing gives a sink that refuses the documents of a closed or blocked index, and does not wait for it.
	Refusing() output.Sink
}

// Target is where letters are retried.
type Target struct {
	Rules  *pipeline.Set
	Engine Engine
	// Prefixes begin the name of every index in which a copy of a letter's document may be.
	Prefixes []string
	Topic    *Topic
	// Forwarder may be nil.
	Forwarder *forward.Forwarder
}

// retry is one call of Retry. It turns letters into the items of one round after another.
type retry struct {
	Target
	queue *Queue
	round round

	// Chunks that have become readable are regrouped here. They cannot go back into
	// Kafka, since an indexer that has passed them would drop them as repeats.
	feeder  regroup.Feeder[*pipeline.Stream]
	streams map[streamKey]*stream
	// current is the stream that the feeder has in hand.
	current *stream

	written, settled int
	waiting          kinds
}

type streamKey struct {
	partition source.Partition
	id        chunk.StreamID
}

type stream struct {
	regroup.Input[*pipeline.Stream]
	topic string
	// attempts are the letters that have brought its chunks in this round, or nil if none has.
	attempts *[]*attempt
}

// Retry indexes the letters under today's rules, settles those that need nothing
// more, and prints why the others wait on. It may be repeated after a kill.
func (q *Queue) Retry(ctx context.Context, w io.Writer, target Target) error {
	r := &retry{Target: target, queue: q, streams: map[streamKey]*stream{}, waiting: kinds{}}
	r.round = round{Target: &r.Target, renderer: pipeline.NewRenderer()}
	// The feeder needs no Index, since a round deletes whatever a document has swallowed.
	r.feeder = regroup.Feeder[*pipeline.Stream]{
		Bind: func(id chunk.StreamID, origin []byte) (*pipeline.Stream, error) {
			return pipeline.Bind(r.Rules.OnTopic(r.current.topic), id, origin)
		},
		Describe: func(s *pipeline.Stream) ([]byte, regroup.Format) { return s.Origin, s.Format },
		Write:    r.takeEvent,
	}
	err := q.each(ctx, func(l *Letter) error {
		r.take(ctx, l)
		if r.round.size < roundBytes && len(r.round.attempts) < roundLetters {
			return nil
		}
		return r.finishRound(ctx)
	})
	if err == nil {
		err = r.finishRound(ctx)
	}
	fmt.Fprintf(w, "Settled %s, and wrote %s.\n", english.Plural(r.settled, "letter", ""), english.Plural(r.written, "document", ""))
	if err != nil || len(r.waiting) == 0 {
		return err
	}
	if err := r.waiting.print(w); err != nil {
		return err
	}
	return errStillWaiting
}

var errStillWaiting = errors.New("the letters above are still waiting; remove the cause and retry them, or discard them")

func (r *retry) take(ctx context.Context, l *Letter) {
	a := &attempt{Letter: l}
	r.round.attempts = append(r.round.attempts, a)
	r.round.size += l.SizeVT()
	var err error
	switch {
	case l.document() != nil:
		err = r.takeDocument(a, l.document())
	case l.GetRecord() != nil:
		err = r.takeRecord(ctx, a, l.GetRecord())
	default:
		a.fault = l.Reason
	}
	if err != nil {
		a.fault = err.Error()
	}
}

func (r *retry) takeDocument(a *attempt, d *statepb.Document) error {
	id := chunk.StreamID(d.Stream)
	span := regroup.SpanOf(d.Span)
	if !d.Delete && r.queue.latest[documentID{id, span.Offset}] > d.Version {
		return nil // Another letter has the same document, grown or deleted.
	}
	bound, err := pipeline.Bind(r.Rules.OnTopic(a.Topic), id, d.Origin)
	if err != nil {
		return err
	}
	address := document.Address{Stream: id, Offset: span.Offset, Version: d.Version}
	r.round.items = append(r.round.items, &item{bound: bound, span: span, address: address, delete: d.Delete, refusedBy: d.Index, attempts: &[]*attempt{a}})
	return nil
}

func (r *retry) takeRecord(ctx context.Context, a *attempt, record *statepb.Record) error {
	var c chunkpb.Chunk
	if err := chunk.Decode(record.Value, &c); err != nil {
		return err
	}
	key := streamKey{source.Partition{Topic: a.Topic, Number: a.Partition}, chunk.StreamID(c.Stream)}
	s := cmp.Or(r.streams[key], &stream{topic: a.Topic})
	s.attempts = cmp.Or(s.attempts, new([]*attempt))
	r.current = s
	if id, needed := r.feeder.Predecessor(&c); needed {
		old := cmp.Or(r.streams[streamKey{key.partition, id}], new(stream))
		if err := r.succeed(ctx, s, old, &c); err != nil {
			return err
		}
	}
	if _, err := r.feeder.Feed(ctx, &s.Input, &c); err != nil {
		return err
	}
	r.streams[key] = s
	*s.attempts = append(*s.attempts, a)
	return nil
}

// succeed joins the events that a rotation has cut between two streams whose chunks are both among the letters.
func (r *retry) succeed(ctx context.Context, s, old *stream, c *chunkpb.Chunk) error {
	took, err := r.feeder.Succeed(ctx, &s.Input, &old.Input, c, 0)
	if took && old.attempts != nil {
		// The old stream's letters must wait on too if those events fail.
		*s.attempts = append(*s.attempts, *old.attempts...)
	}
	return err
}

func (r *retry) takeEvent(bound *pipeline.Stream, span *regroup.Span) error {
	address := document.Address{Stream: bound.ID, Offset: span.Offset, Version: span.Version()}
	r.round.items = append(r.round.items, &item{bound: bound, span: *span, address: address, attempts: r.current.attempts})
	return nil
}

// finishRound delivers the round with its streams' open events, settles the letters that have no fault, and begins the next.
func (r *retry) finishRound(ctx context.Context) error {
	for _, s := range r.streams {
		r.current = s
		if err := r.feeder.Flush(&s.Input); err != nil {
			return err
		}
		s.attempts = nil
	}
	if err := r.round.deliver(ctx); err != nil {
		return err
	}
	r.written += r.round.written
	var settled []Place
	for _, a := range r.round.attempts {
		if a.fault == "" {
			settled = append(settled, a.Place)
		} else {
			r.waiting.add(a.Letter, a.fault)
		}
	}
	if err := r.Topic.Settle(ctx, settled); err != nil {
		return err
	}
	r.settled += len(settled)
	r.round = round{Target: &r.Target, renderer: r.round.renderer}
	return nil
}
