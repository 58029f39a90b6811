package regroup

// Stranded says that the stream ends in a line with no end which is not yet where it belongs:
// it would join the event before it, or it is held back until it can be redacted whole.
func (r *Regrouper) Stranded(s *Stream, format Format) bool {
	event := s.lanes[0].current
	switch {
	case s.tail == nil || format.HoldPartial:
		return s.tail != nil
	case event == nil || format.container():
		return false
	}
	r.format = format
	text := r.decoder.text(format, s.tail.Raw)
	return !blank(text) && !r.starts(event, text)
}
