package regroup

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
