package verify

import (
	"context"
	"math"
	"slices"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/inspect"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
)

const (
	// windowBytes is how much of the events waits to be compared at once.
	windowBytes = 8 << 20
	// These are what an event and a stream take in a window, beside their bytes.
	eventOverhead, trackOverhead = 250, 2000
)

// track is how far a stream has been compared.
type track struct {
	*inspect.Stream
	// Everything before compared has been compared, except the events that were open then. holes has their offsets.
	compared uint64
	holes    []uint64
	// events are those in the window.
	events   []*expected
	inWindow bool
	edge
}

// expected is an event that should have a document, unless a rule drops it.
type expected struct {
	regroup.Span
	track *track
	bound *pipeline.Stream
	// parsed says that it has been through the rules, and so is counted. found says that its document has been met.
	parsed, found bool
}

// window is the events that wait to be compared together.
type window struct {
	tracks []*track
	// raw has copies of the events' bytes, since each span would keep its whole record batch in memory.
	raw  []byte
	size int
}

// extent is the offsets of a stream that windows compare.
type extent struct{ from, to uint64 }

// outside is the extent of a stream none of whose documents are in the selection.
var outside = extent{math.MaxUint64, math.MaxUint64}

// pass notes that a stream is in Kafka, so that its documents are not taken for strays.
func (r *run) pass(id chunk.StreamID) {
	if _, known := r.extents[id]; !known {
		r.extents[id] = outside
	}
}

// enter puts a stream in the window, and gives its track.
func (r *run) enter(s *inspect.Stream) *track {
	t := r.tracks[s]
	if t == nil {
		t = &track{Stream: s, compared: s.Start.Offset}
		r.tracks[s] = t
	}
	if !t.inWindow {
		t.inWindow = true
		r.window.tracks = append(r.window.tracks, t)
		r.window.size += trackOverhead
	}
	return t
}

// expect adds an event to the window.
func (r *run) expect(event inspect.Event) error {
	t := r.enter(event.Stream)
	w := &r.window
	e := &expected{Span: *event.Span, track: t, bound: event.Binding.Stream}
	if !event.Open { // An open event has its own bytes already.
		w.raw = append(w.raw, event.Raw...)
		e.Raw = slices.Clip(w.raw[len(w.raw)-len(event.Raw):])
	}
	t.events = append(t.events, e)
	w.size += len(event.Raw) + eventOverhead
	return nil
}

func (r *run) fed(ctx context.Context, s *inspect.Stream) error {
	r.enter(s)
	if r.window.size < windowBytes {
		return nil
	}
	return r.compareWindow(ctx, false)
}

// compareLast takes the open events too.
func (r *run) compareLast(ctx context.Context) error {
	for s := range r.tracks {
		r.enter(s)
	}
	return r.compareWindow(ctx, true)
}

func (r *run) compareWindow(ctx context.Context, last bool) error {
	ranges := []output.Range{}
	for _, t := range r.window.tracks {
		ranges = t.advance(ranges, last)
	}
	if err := r.compare(ctx, ranges, last); err != nil {
		return err
	}
	for _, t := range r.window.tracks {
		t.events, t.inWindow = nil, false
		if t.Ended || last {
			r.noteExtent(t)
			delete(r.tracks, t.Stream)
		}
	}
	r.window = window{raw: r.window.raw[:0]}
	return nil
}

// noteExtent records what was compared of a stream that is done. Whatever lies after the selection's end is no stray either.
func (r *run) noteExtent(t *track) {
	whole := extent{t.Start.Offset, t.compared}
	if t.Stop != inspect.NoStop {
		whole.to = math.MaxUint64
	}
	if former, known := r.extents[t.Binding.ID]; known && former != outside {
		whole = extent{min(whole.from, former.from), max(whole.to, former.to)}
	}
	r.extents[t.Binding.ID] = whole
}

// advance appends the ranges that have become comparable: the new bytes, and the
// holes that have closed. So an event that stays open for ever holds nothing back.
func (t *track) advance(ranges []output.Range, last bool) []output.Range {
	behind := t.holes
	for _, e := range t.events {
		if e.Offset < t.compared {
			behind = append(behind, e.Offset)
		}
	}
	slices.Sort(behind)
	t.holes = t.Open()
	for _, offset := range slices.Compact(behind) {
		if last || !t.isOpen(offset) {
			ranges = append(ranges, output.Range{Stream: t.Binding.ID, From: offset, To: offset + 1})
		}
	}
	if next := t.Next(); next > t.compared {
		ranges = append(ranges, output.Range{Stream: t.Binding.ID, From: t.compared, To: next})
		t.compared = next
	}
	return ranges
}

func (t *track) isOpen(offset uint64) bool {
	_, open := slices.BinarySearch(t.holes, offset)
	return open
}
