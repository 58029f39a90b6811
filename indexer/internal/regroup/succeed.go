package regroup

import (
	"context"

	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
	"github.com/tailrace-logs/tailrace/proto/statepb"
)

// Predecessor gives the stream whose state Succeed needs for this chunk, if any.
func (f *Feeder[B]) Predecessor(c *chunkpb.Chunk) (id chunk.StreamID, needed bool) {
	if !namesPredecessor(c) {
		return id, false
	}
	binding, err := f.Bind(chunk.StreamID(c.Stream), c.Origin)
	if err != nil {
		return id, false // Feed reports it.
	}
	_, format := f.Describe(binding)
	return format.Predecessor(c)
}

// Succeed comes just before Feed, for a chunk with a Predecessor. It says whether the chunk's stream takes over the
// documents that were open at that one's end. Then the predecessor's state has changed, and must be saved first.
// record is the chunk's offset in Kafka.
func (f *Feeder[B]) Succeed(ctx context.Context, in, predecessor *Input[B], c *chunkpb.Chunk, record int64) (took bool, err error) {
	old := predecessor.State
	if old == nil {
		return false, nil
	}
	open := old.openAt(c.Predecessor.End, c.Stream)
	if open == nil {
		return false, nil
	}
	if open, err = f.withoutFormer(ctx, in, c, old, open); err != nil {
		return false, err
	}
	if in.State != nil && in.State.Version() > 0 {
		// A former owner that runs on may load this state after the chunk was fed, and still hold the predecessor's from before.
		took = in.State.tookOver && len(old.ending.GetSuccessor()) == 0
	} else {
		took, err = f.takeOver(ctx, in, c, open, old.Unwritten())
	}
	if !took {
		return false, err
	}
	// An index has the documents written now, as the predecessor's state may be saved long before they close.
	if f.Index != nil && old.Unwritten() {
		err = f.Flush(predecessor)
	}
	old.handOver(open, c.Stream, record)
	return true, err
}

// withoutFormer takes out of what is open in old the documents that are to stay as former rules made them.
// The successor would not know them for such, and would write them.
func (f *Feeder[B]) withoutFormer(ctx context.Context, in *Input[B], c *chunkpb.Chunk, old *Stream, open *statepb.Stream) (*statepb.Stream, error) {
	if f.Former == nil || restoreOpen(open).Settled() >= old.start {
		return open, nil
	}
	if err := f.bind(in, c); err != nil {
		return nil, err
	}
	if former, err := f.Former(ctx, in.Binding, InHand); former == nil {
		return open, err
	}
	rest := restoreOpen(open).snapshotOpen(func(d *document) *statepb.Open {
		if old.isEarly(d) {
			return nil
		}
		return d.snapshot()
	})
	return rest, nil
}

// takeOver leaves the open documents with the stream for its first chunk, if that may add to them.
func (f *Feeder[B]) takeOver(ctx context.Context, in *Input[B], c *chunkpb.Chunk, open *statepb.Stream, unwritten bool) (bool, error) {
	if err := f.bind(in, c); err != nil {
		return false, err
	}
	if err := f.join(ctx, in, c); err != nil || in.State == nil || in.State.Version() > 0 {
		return false, err
	}
	origin, format := f.Describe(in.Binding)
	if len(open.Origin) > 0 { // A state of the first release has none.
		origin = open.Origin
	}
	inherited := &inheritance{Home{chunk.StreamID(c.Predecessor.Stream), origin}, open, unwritten && f.Index == nil}
	if open.Framing != format.framing() || !f.readsAlike(inherited.from, format) || !inherited.wanted(format, c) {
		return false, nil
	}
	in.State.inherited = inherited
	return true, nil
}

func (f *Feeder[B]) readsAlike(home Home, format Format) bool {
	binding, err := f.Bind(home.Stream, home.Origin)
	if err != nil {
		return false
	}
	_, other := f.Describe(binding)
	return other.Charset.Name() == format.Charset.Name() && other.framing() == format.framing() && other.Rotation.Pipeline == format.Rotation.Pipeline
}
