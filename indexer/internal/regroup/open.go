package regroup

import "slices"

// AppendOpen appends the offset of each document that may still change, in no order.
func (s *Stream) AppendOpen(offsets []uint64) []uint64 {
	s.eachOpen(func(d *document) { offsets = append(offsets, d.Offset) })
	return offsets
}

// Settled is the offset before which no document will change again.
func (s *Stream) Settled() uint64 {
	settled := s.next
	s.eachOpen(func(d *document) { settled = min(settled, d.Offset) })
	return settled
}

func (s *Stream) eachOpen(visit func(*document)) {
	open := func(d *document) {
		if d != nil {
			visit(d)
		}
	}
	open(s.tail)
	for i := range s.lanes {
		lane := &s.lanes[i]
		open(lane.current)
		open(lane.pieces)
		if lane.groups != nil {
			for _, group := range lane.groups.byKey {
				open(group.Value.(*document))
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
	case s.tail == nil || format.HoldPartial:
		return s.tail != nil
	case event == nil || format.container():
		return false
	}
	var decoder, aside Decoder
	text := decoder.text(format, s.tail.Raw)
	starts := format.Starts != nil && format.Starts(text, func() []byte { return aside.lastLine(format, event.Raw) })
	return !starts && !blank(text)
}
