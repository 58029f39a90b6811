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
	// What an event and a stream take in a window, beside their bytes.
	eventOverhead, trackOverhead = 250, 2000
)

// track is how far a stream has been compared.
type track struct {
	*inspect.Stream
	// All before compared is done, except the events at holes, which were open.
	compared uint64
	holes    []uint64
	events   []*expected
	listed   bool // in the window
	edge
}

// expected is an event that should have a document, unless a rule drops it.
type expected struct {
	regroup.Span
	track *track
	bound *pipeline.Stream
	// parsed says that the rules have been asked about it, and found that it needs no more thought.
	parsed, found bool
}

type window struct {
	tracks []*track
	raw    []byte // copies, since a span would pin its whole record batch
	size   int
}

// extent is the offsets of a stream that windows compare.
type extent struct{ from, to uint64 }

// outside is the extent of a stream none of whose documents are in the selection.
var outside = extent{math.MaxUint64, math.MaxUint64}

func (r *run) pass(id chunk.StreamID) {
	if _, known := r.extents[id]; !known {
		r.extents[id] = outside
	}
}

// list gives the stream's track, which then is in the window.
func (r *run) list(s *inspect.Stream) *track {
	t := r.tracks[s]
	if t == nil {
		t = &track{Stream: s, compared: s.Start}
		r.tracks[s] = t
	}
	if !t.listed {
		t.listed, r.window.tracks, r.window.size = true, append(r.window.tracks, t), r.window.size+trackOverhead
	}
	return t
}

func (r *run) expect(s *inspect.Stream, span *regroup.Span, open bool) error {
	t, w := r.list(s), &r.window
	e := &expected{Span: *span, track: t, bound: s.Stream}
	if !open { // an open one has its own bytes
		w.raw = append(w.raw, span.Raw...)
		e.Raw = slices.Clip(w.raw[len(w.raw)-len(span.Raw):])
	}
	t.events, w.size = append(t.events, e), w.size+len(span.Raw)+eventOverhead
	return nil
}

func (r *run) fed(ctx context.Context, s *inspect.Stream) error {
	if r.list(s); r.window.size < windowBytes {
		return nil
	}
	return r.compareWindow(ctx, false)
}

// compareLast takes the open events too.
func (r *run) compareLast(ctx context.Context) error {
	for s := range r.tracks {
		r.list(s)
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
		t.events, t.listed = nil, false
		if t.Ended || last {
			r.noteExtent(t)
			delete(r.tracks, t.Stream)
		}
	}
	r.window = window{raw: r.window.raw[:0]}
	return nil
}

func (r *run) noteExtent(t *track) {
	whole := extent{t.Start, t.compared}
	if t.Stop != math.MaxUint64 {
		whole.to = math.MaxUint64
	}
	if former, known := r.extents[t.ID]; known && former != outside {
		whole = extent{min(whole.from, former.from), max(whole.to, former.to)}
	}
	r.extents[t.ID] = whole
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
			ranges = append(ranges, output.Range{Stream: t.ID, From: offset, To: offset + 1})
		}
	}
	if next := t.Next(); next > t.compared {
		ranges = append(ranges, output.Range{Stream: t.ID, From: t.compared, To: next})
		t.compared = next
	}
	return ranges
}

func (t *track) isOpen(offset uint64) bool {
	_, open := slices.BinarySearch(t.holes, offset)
	return open
}
