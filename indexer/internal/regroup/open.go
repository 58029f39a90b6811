package regroup

import (
	"slices"

	"github.com/tailrace-logs/tailrace/internal/format/chunk"
)

// AppendOpen appends the offset of each of the stream's own documents that it may still change, in no order.
func (s *Stream) AppendOpen(offsets []uint64) []uint64 {
	s.eachOwn(func(offset uint64) { offsets = append(offsets, offset) })
	return offsets
}

// Settled is the offset before which the stream will change none of its own documents again.
func (s *Stream) Settled() uint64 {
	settled := s.next
	s.eachOwn(func(offset uint64) { settled = min(settled, offset) })
	return settled
}

// EachCarried visits the open documents that began in earlier streams.
func (s *Stream) EachCarried(visit func(home chunk.StreamID, offset uint64)) {
	s.eachOpen(func(d *document) {
		if d.Home != nil {
			visit(d.Home.Stream, d.Offset)
		}
	})
}

func (s *Stream) eachOwn(visit func(offset uint64)) {
	s.eachOpen(func(d *document) {
		if d.Home == nil {
			visit(d.Offset)
		}
	})
}

// HasOpen says whether the stream holds any document that may still change.
func (s *Stream) HasOpen() bool {
	return s.hasUnfinishedLine() || s.writers.count() > 0 || slices.ContainsFunc(s.lanes[:], func(l lane) bool { return l.current != nil || l.groups != nil })
}

func (s *Stream) eachOpen(visit func(*document)) {
	open := func(d *document) {
		if d != nil {
			visit(d)
		}
	}
	open(s.stub)
	open(s.tail)
	s.writers.each(func(w *writer) {
		open(w.current)
		open(w.pieces)
	})
	for i := range s.lanes {
		lane := &s.lanes[i]
		open(lane.current)
		open(lane.pieces)
		if lane.groups != nil {
			for e := lane.groups.order.Front(); e != nil; e = e.Next() {
				open(e.Value.(*document))
			}
		}
	}
}

// prune frees the closed documents that would otherwise stay until the next tick or flush,
// which a long run of chunks puts off. It waits until they are many, so that it takes constant time for each.
func (s *Stream) prune() {
	if 2*s.closedUnwritten > len(s.unwritten) {
		s.unwritten = slices.DeleteFunc(s.unwritten, func(d *document) bool { return d.closed })
		s.closedUnwritten = 0
	}
}

// Stranded says that the stream ends in a line with no end which is not yet where it belongs:
// it would join the event before it, or it is held back until it can be redacted whole.
func (s *Stream) Stranded(format Format) bool {
	event := s.lanes[0].current
	switch {
	case s.tail == nil || format.HoldPartial || format.Envelope != nil:
		return s.tail != nil
	case s.stub != nil:
		return true
	case event == nil || format.container():
		return false
	}
	r := regrouper{format: format, scratch: scratches.Get().(*scratch)}
	defer scratches.Put(r.scratch)
	r.previousFormat = format
	text := r.decoder.text(format, s.tail.Raw)
	return !r.starts(event, text) && !blank(text)
}
