package regroup

import (
	"bytes"
	"context"
	"slices"

	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

// Feeder takes chunks to their streams, and the streams' documents to its caller. It serves one goroutine.
//
// B is a binding: a stream under one origin, with the rules that this origin picks. An origin changes when
// a file is renamed or relabelled, and a document takes the binding of the chunk that last changed it.
type Feeder[B comparable] struct {
	// Bind picks the rules for a stream with an encoded origin.
	Bind func(stream chunk.StreamID, origin []byte) (B, error)
	// Describe gives the origin that a binding was made for, and how to read its bytes.
	Describe func(B) (origin []byte, format Format)
	// Join answers as StartPolicy.Start does, for a stream that has no state. If it is nil, a stream begins with its first chunk.
	Join func(context.Context, B, *chunkpb.Chunk) (Start, bool, error)
	// Write takes a document when it closes, or is flushed while open. It must copy a Span that it keeps.
	Write func(B, *Span) error
	// Index is nil for a caller that only reads events.
	Index Index[B]
	// Forward, which needs Index, is nil for a caller that copies no documents to topics.
	Forward Forward[B]
	// Former is set by a caller that reads back. The events that began before a stream's start are then not given out.
	// If it gives rules, those events stay in the index as these rules made them, beside the caller's own.
	// record is where a chunk that was read back stands in its partition, or InHand.
	Former func(ctx context.Context, binding B, record int64) (*Rules, error)
	// Misjoined must be set if Former gives rules. It hears that the stream's documents may not fit together with theirs.
	Misjoined func(context.Context, B) error

	out output[B]
}

// InHand stands for the record of the chunk that is being fed.
const InHand = -1

// Index is the part of a caller that keeps open documents in indices, where they must be found again to be moved or deleted.
type Index[B any] interface {
	// Prepare comes before each chunk is regrouped. It may give an offset past the chunk's own, up to which bytes are passed over.
	Prepare(ctx context.Context, binding B, state *Stream, c *chunkpb.Chunk) (resume uint64, err error)
	// Route gives a document's index, or "" if the rules drop it.
	Route(context.Context, B, *Span) (string, error)
	// Delete removes a document that has moved or joined another. It comes after the write that now holds its lines.
	Delete(binding B, index string, offset, version uint64)
}

// Input is one stream at a Feeder. Its zero value is a stream that has not been met.
type Input[B comparable] struct {
	// State is nil until the stream is joined. A caller that has one from before sets it.
	State *Stream
	// Start is where the stream was joined.
	Start Start
	// Binding is that of the latest chunk.
	Binding B

	// former is the binding of the open documents that end by formerEnd, and have not been written since it was replaced.
	former    B
	formerEnd uint64
}

// BindError says that no rules can read a chunk. The stream is as it was, and may be fed further.
type BindError struct{ Cause error }

func (e *BindError) Error() string { return e.Cause.Error() }

func (e *BindError) Unwrap() error { return e.Cause }

// Feed advances a stream by one chunk, and counts the chunk's bytes that the stream had not passed before.
// If the stream cannot be joined at this chunk, its State stays nil. After any error but a *BindError,
// the Feeder and its streams must be dropped.
func (f *Feeder[B]) Feed(ctx context.Context, in *Input[B], c *chunkpb.Chunk) (fresh uint64, err error) {
	if err := f.bind(in, c); err != nil {
		return 0, err
	}
	if err := f.join(ctx, in, c); err != nil || in.State == nil {
		return 0, err
	}
	if f.Misjoined == nil { // A promote has given a replay's state to the live group.
		in.State.doubts = nil
	}
	out := f.outputOf(in)
	defer out.release()
	out.ctx = ctx
	if err := out.readBack(c); err != nil {
		return 0, err
	}
	if f.Index != nil {
		resume, err := f.Index.Prepare(ctx, in.Binding, in.State, c)
		if err != nil {
			return 0, err
		}
		if resume > c.Offset {
			out.regroup(&chunkpb.Chunk{Offset: resume})
		}
	}
	before := in.State.Next()
	out.regroup(c)
	out.sendDeletes()
	out.judgeDoubts()
	if in.State.misjoined && out.err == nil {
		in.State.misjoined = false
		out.err = f.Misjoined(ctx, in.Binding)
	}
	return min(uint64(len(c.Data)), in.State.Next()-before), out.err
}

// Tick writes the stream's open documents that have waited long enough: two ticks
// at first, and twice as long after each write of one that keeps growing.
func (f *Feeder[B]) Tick(in *Input[B]) error {
	defer f.out.release()
	in.State.tick(f.outputOf(in))
	return f.out.err
}

// Flush writes each of the stream's open documents that has changed since it was last written.
func (f *Feeder[B]) Flush(in *Input[B]) error {
	defer f.out.release()
	in.State.flush(f.outputOf(in))
	return f.out.err
}

func (f *Feeder[B]) bind(in *Input[B], c *chunkpb.Chunk) error {
	var unbound B
	if in.Binding != unbound {
		if origin, _ := f.Describe(in.Binding); bytes.Equal(origin, c.Origin) {
			return nil
		}
	}
	binding, err := f.Bind(chunk.StreamID(c.Stream), c.Origin)
	if err != nil {
		return &BindError{err}
	}
	// The open documents must come out under the old binding, unless they grow. An index can take them
	// now and again later. A reader wants each only once, so for it the old binding is kept.
	switch {
	case in.State == nil || !in.State.Unwritten():
	case f.Index != nil:
		err = f.Flush(in)
	default:
		in.former, in.formerEnd = in.Binding, in.State.Next()
	}
	in.Binding = binding
	return err
}

func (f *Feeder[B]) join(ctx context.Context, in *Input[B], c *chunkpb.Chunk) error {
	if in.State != nil {
		return nil
	}
	start := Start{Offset: c.Offset, MidFile: MidFile(c)}
	if f.Join != nil {
		joined, found, err := f.Join(ctx, in.Binding, c)
		if err != nil || !found {
			return err
		}
		start = joined
	}
	if _, format := f.Describe(in.Binding); format.IsHeader != nil && start.Offset > 0 && start.Header == nil {
		start.Header = &Header{Missed: true}
	}
	in.Start, in.State = start, NewStream(start.Offset)
	in.State.header = start.Header
	in.State.doubts = start.doubts
	if start.earlier != nil {
		in.State.next = start.earlier.from
	}
	if start.past != nil {
		in.State.lead, in.State.links = start.past.End, start.past.Links
	}
	return nil
}

func (f *Feeder[B]) outputOf(in *Input[B]) *output[B] {
	f.out.feeder, f.out.in = f, in
	_, f.out.format = f.Describe(in.Binding)
	return &f.out
}

// output passes the documents of one stream at a time to a Feeder's caller.
type output[B comparable] struct {
	feeder *Feeder[B]
	in     *Input[B]
	format Format
	ctx    context.Context //nolint:containedctx // The regrouper, which asks for routes, knows no contexts.

	regrouper regrouper
	decoder   Decoder
	deletes   []deletion[B]
	// err is the caller's first error. The regrouper cannot stop inside a chunk, so nothing is passed on after it.
	err error
}

type deletion[B any] struct {
	binding         B
	index           string
	offset, version uint64
}

// release lets go of the stream. Its state may be megabytes that the caller drops to stay within its memory.
func (o *output[B]) release() { o.in = nil }

func (o *output[B]) regroup(c *chunkpb.Chunk) {
	var routes router
	if o.feeder.Index != nil {
		routes = o
	}
	o.regrouper.feed(o.in.State, o.format, c, o, routes)
}

// readBack regroups what was read back for c, and readies the rules for the events that began before the stream's start.
func (o *output[B]) readBack(c *chunkpb.Chunk) error {
	in := o.in
	if o.feeder.Former == nil || !o.format.wrapped() || !in.State.hasEarly() {
		return nil
	}
	if back := in.Start.earlier; back != nil {
		in.Start.earlier = nil
		for i, earlier := range slices.Backward(back.chunks) {
			earlier.Origin = c.Origin
			if !o.useFormer(back.records[i]) { // Rules that frame events otherwise have left none open.
				earlier.Offset += uint64(len(earlier.Data))
				earlier.Data = nil
			}
			o.regroup(earlier)
		}
	}
	if !o.useFormer(InHand) {
		in.State.misjoined = true
	}
	return o.err
}

// useFormer takes up the former rules for a record, and says whether they frame events as the caller's do.
func (o *output[B]) useFormer(record int64) bool {
	var former *Rules
	if o.err == nil {
		former, o.err = o.feeder.Former(o.ctx, o.in.Binding, record)
	}
	alike := former == nil || (Format{former, o.format.Charset}).framing() == o.format.framing()
	o.format.Rules = new(*o.format.Rules)
	o.format.former = nil
	if alike {
		o.format.former = former
	} else if former.Tentative {
		o.in.State.misjoined = true
	}
	return alike
}

// hides says whether a document began before the start of a caller that has read back.
func (o *output[B]) hides(home *Home, offset uint64) bool {
	return offset < o.in.State.start && home == nil && o.feeder.Former != nil
}

func (o *output[B]) write(span *Span) {
	in := o.in
	if o.err != nil || o.hides(span.Home, span.Offset) || in.Start.fragments != nil && in.Start.fragments.drops(o.format, span, &o.decoder) {
		return
	}
	binding := o.bindingOf(span.Home)
	if in.formerEnd > 0 && span.Home == nil && span.Offset+uint64(len(span.Raw)) <= in.formerEnd {
		binding = in.former
	}
	if o.err == nil {
		o.err = o.feeder.Write(binding, span)
	}
}

// bindingOf takes nil for the stream in hand.
func (o *output[B]) bindingOf(home *Home) (binding B) {
	if home == nil {
		return o.in.Binding
	}
	if o.err == nil {
		binding, o.err = o.feeder.Bind(home.Stream, home.Origin)
	}
	return binding
}

func (o *output[B]) route(span *Span) (index string) {
	binding := o.bindingOf(span.Home)
	if o.err == nil {
		index, o.err = o.feeder.Index.Route(o.ctx, binding, span)
	}
	return index
}

func (o *output[B]) delete(index string, home *Home, offset, version uint64) {
	if o.hides(home, offset) {
		return
	}
	o.deletes = append(o.deletes, deletion[B]{o.bindingOf(home), index, offset, version})
}

// sendDeletes first writes the open documents, which may now hold the deleted lines.
func (o *output[B]) sendDeletes() {
	if len(o.deletes) == 0 {
		return
	}
	o.in.State.flush(o)
	if o.err != nil {
		return
	}
	for _, d := range o.deletes {
		o.feeder.Index.Delete(d.binding, d.index, d.offset, d.version)
	}
	clear(o.deletes)
	o.deletes = o.deletes[:0]
}
