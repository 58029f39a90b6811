package pipeline

import (
	"slices"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/step"
)

// template holds the fields that all documents of one stream start with, since copying them costs
// much less than setting each. It serves one goroutine and keeps only the last stream's, so memory does not grow with streams.
type template struct {
	stream *Stream
	fields document.Document
	// hasMessage says that a field from the path takes the place of the event's text.
	hasMessage bool
}

// begin makes e the document that text would be with no step. It is valid until the next call.
func (t *template) begin(e *step.Event, s *Stream, text []byte, readTime time.Time) {
	if t.stream != s {
		t.load(s)
	}
	e.ResetTo(&t.fields)
	e.Text = text
	e.Time, e.ReadTime = readTime, readTime
	e.Zone = s.zone
	if !t.hasMessage {
		e.Set(document.Message, document.Text, text)
	}
}

func (t *template) load(s *Stream) {
	t.stream = s
	t.hasMessage = slices.ContainsFunc(s.editable, func(c constant) bool { return c.field == document.Message })
	d := &t.fields
	d.Reset(s.catalog)
	s.setOrigin(d, nil)
	for _, c := range s.editable {
		d.Set(c.field, c.kind, c.value)
	}
	s.pod.set(d)
	for _, c := range s.readable {
		d.Lend(c.field, c.value)
	}
}
