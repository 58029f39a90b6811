package deadletter

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/dustin/go-humanize/english"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/elastic"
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

// Target is where letters are retried.
type Target struct {
	Rules  *pipeline.Set
	Engine *elastic.Engine
	// Prefixes begin the name of every index in which a copy of a letter's document may be.
	Prefixes []string
	Topic    *Topic
}

// attempt is one letter in a round. It is settled unless it gains a fault.
type attempt struct {
	*Letter
	fault string
}

// item is a document, or a delete, that some letters stand or fall with.
type item struct {
	bound   *pipeline.Stream
	span    regroup.Span
	address document.Address
	delete  bool
	// refusedBy is the index that may still hold a shorter version.
	refusedBy string
	attempts  *[]*attempt
	step
}

func (i *item) fail(fault string) {
	for _, a := range *i.attempts {
		a.fault = fault
	}
}

type retry struct {
	Target
	box       *Queue
	renderer  *pipeline.Renderer
	regrouper regroup.Regrouper
	streams   map[streamPlace]*stream

	attempts []*attempt
	items    []*item
	size     int

	written, settled int
	waiting          groups
}

// Retry indexes the letters under today's rules, settles those that need nothing
// more, and prints why the others wait on. It may be repeated after a kill.
func (b *Queue) Retry(ctx context.Context, w io.Writer, target Target) error {
	r := &retry{Target: target, box: b, renderer: pipeline.NewRenderer(), streams: map[streamPlace]*stream{}, waiting: groups{}}
	err := b.each(ctx, func(l *Letter) error {
		if r.take(l); r.size < roundBytes && len(r.attempts) < roundLetters {
			return nil
		}
		return r.round(ctx)
	})
	if err == nil {
		err = r.round(ctx)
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

func (r *retry) take(l *Letter) {
	a := &attempt{Letter: l}
	r.attempts, r.size = append(r.attempts, a), r.size+l.SizeVT()
	var err error
	switch {
	case l.document() != nil:
		err = r.takeDocument(a, l.document())
	case l.GetRecord() != nil:
		err = r.takeRecord(a, l.GetRecord())
	default:
		a.fault = l.Reason
	}
	if err != nil {
		a.fault = err.Error()
	}
}

func (r *retry) takeDocument(a *attempt, d *statepb.Document) error {
	id, span := chunk.StreamID(d.Stream), regroup.SpanOf(d.Span)
	if !d.Delete && r.box.latest[documentID{id, span.Offset}] > d.Version {
		return nil // another letter has it grown, or deleted
	}
	bound, err := pipeline.Bind(r.Rules, id, d.Origin)
	if err == nil {
		address := document.Address{Stream: id, Offset: span.Offset, Version: d.Version}
		r.items = append(r.items, &item{bound: bound, span: span, address: address, delete: d.Delete, refusedBy: d.Index, attempts: &[]*attempt{a}})
	}
	return err
}

type streamPlace struct {
	source.Partition
	stream chunk.StreamID
}

// stream regroups the chunks that have become readable. They cannot go back into
// Kafka, since an indexer that has passed them would drop them as repeats.
type stream struct {
	*retry
	state    *regroup.Stream
	bound    *pipeline.Stream
	attempts *[]*attempt // of this round
}

func (r *retry) takeRecord(a *attempt, record *statepb.Record) error {
	var c chunkpb.Chunk
	if err := chunk.Decode(record.Value, &c); err != nil {
		return err
	}
	at := streamPlace{source.Partition{Topic: a.Topic, Number: a.Partition}, chunk.StreamID(c.Stream)}
	s := r.streams[at]
	if s == nil || !bytes.Equal(s.bound.Origin, c.Origin) {
		bound, err := pipeline.Bind(r.Rules, at.stream, c.Origin)
		if err != nil {
			return err
		}
		if s == nil {
			s = &stream{retry: r, state: regroup.NewStream(c.Offset)}
		}
		s.bound, r.streams[at] = bound, s
	}
	if s.attempts == nil {
		s.attempts = new([]*attempt)
	}
	*s.attempts = append(*s.attempts, a)
	r.regrouper.Feed(s.state, s.bound.Format, &c, s)
	return nil
}

// Route need not be true, nor Delete act: a round removes whatever a document has swallowed.
func (*stream) Route(*regroup.Span) string { return "unwritten" }

func (*stream) Delete(string, uint64, uint64) {}

func (s *stream) Write(span *regroup.Span) {
	address := document.Address{Stream: s.bound.ID, Offset: span.Offset, Version: span.Version()}
	s.items = append(s.items, &item{bound: s.bound, span: *span, address: address, attempts: s.attempts})
}

func (r *retry) round(ctx context.Context) error {
	for _, s := range r.streams {
		s.state.Flush(s)
		s.attempts = nil
	}
	if err := r.deliver(ctx); err != nil {
		return err
	}
	var settled []Place
	for _, a := range r.attempts {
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
	r.attempts, r.items, r.size = nil, nil, 0
	return nil
}
