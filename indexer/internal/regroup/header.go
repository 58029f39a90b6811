package regroup

import (
	"bytes"

	"github.com/tailrace-logs/tailrace/proto/statepb"
)

// maxHeader is far above the names of any log's columns. A longer line is no header.
const maxHeader = 32 << 10

// Header is the latest line that names a file's columns: the one thing that is learnt from a file. It never changes once made.
type Header struct {
	// Text is empty if the file has had none.
	Text   []byte
	Offset uint64
	// Missed says that reading began after the start of the file, which may have had one.
	Missed bool
}

// noteHeader gives a line the header that applies to it, which may be the line itself.
func (r *regrouper) noteHeader(d *document, text []byte) {
	if len(text) <= maxHeader && r.format.IsHeader(text, d.Offset == 0) {
		r.stream.header = &Header{Text: bytes.Clone(text), Offset: d.Offset}
	}
	d.Header = r.stream.header
}

// HeaderAt gives the header that applied at an earlier offset, or nil if a later one has taken its place.
func (s *Stream) HeaderAt(offset uint64) *Header {
	switch {
	case s.header == nil:
		return new(Header)
	case s.header.Offset > offset:
		return nil
	}
	return s.header
}

func (h *Header) proto() *statepb.Header {
	if h == nil {
		return nil
	}
	return &statepb.Header{Text: h.Text, Offset: h.Offset, Missed: h.Missed}
}

func headerOf(h *statepb.Header) *Header {
	if h == nil {
		return nil
	}
	return &Header{Text: h.Text, Offset: h.Offset, Missed: h.Missed}
}
