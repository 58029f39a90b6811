package step

import (
	"bytes"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/recognise"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/timestamp"
)

// Unwrap comes before a record describes its event, and so before Run.
func (s *Steps) Unwrap(e *Event) {
	e.steps = s
	e.Unwrapped = true
}

// SetSender fills in the host of an event that came over the network. Its name is a word of its own text, unless that has none.
func (e *Event) SetSender(name, address []byte) {
	e.Set(document.HostName, document.Text, name)
	e.Set(document.HostIP, document.Text, address)
	e.namesHost = !bytes.Equal(name, address)
}

// Stamp gives the event the time of its record, unless that cannot be.
func (e *Event) Stamp(at time.Time) {
	if timestamp.Plausible(at.Unix(), e.ReadTime) {
		e.Time = at.UTC()
	}
}

// AddFlat adds a text to a flattened field. A key that is repeated gets a list.
func (e *Event) AddFlat(parent document.Field, key, value []byte) {
	e.Open(parent)
	e.addText(e.content.FlatMember(parent, e.redactKey(key)), value)
}

// addText makes a list of a field that has a value already.
func (e *Event) addText(field document.Field, value []byte) {
	if first, repeated := e.Value(field); repeated {
		e.Set(field, document.Array, nil)
		e.Set(e.content.Element(field), document.Text, first)
	}
	if e.Kind(field) == document.Array {
		field = e.content.Element(field)
	}
	e.Set(field, document.Text, value)
}

// StartsEntry is Starts for the text of a record. A layout's rule, under which any plain
// line goes on with an event, holds only while the open event is in that layout.
func (s *bounds) StartsEntry(line []byte, previous func() []byte, open recognise.Open) bool {
	if len(s.starts) > 0 {
		first := previous()
		if open != nil {
			first, _ = open()
		}
		if s.startsEvent(first) || s.startsEvent(line) {
			return s.Starts(line, previous, open)
		}
	}
	return recognise.StartsEntry(line, previous, open)
}
