package pipeline

import (
	"slices"
	"strconv"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/timestamp"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/step"
	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
)

// stepRunner takes one event at a time through its pipeline's filters and steps. It serves one goroutine.
type stepRunner struct {
	stream   *Stream
	event    *regroup.Event
	parsed   step.Event
	template template
}

// keeps parses the event, and says whether it is to be indexed. It takes nil for a blank span.
func (r *stepRunner) keeps(s *Stream, event *regroup.Event) bool {
	r.stream, r.event = s, event
	r.parsed.Failure.Err = nil
	switch {
	case event == nil:
		return false
	case event.Part > 0:
		// A later part takes its fields from the head of the first, and has no head if the first was dropped.
		if len(event.Head) > 0 {
			r.runUnfiltered(event.Head)
		}
		return len(event.Head) > 0
	case event.Members > 1 && s.correlator != nil:
		return r.keepsGroup()
	}
	return r.run(event.Text)
}

// run parses text, and says whether it passes the filters.
func (r *stepRunner) run(text []byte) bool {
	e, s := &r.parsed, r.stream
	e.Text = text
	if !s.beforeSteps.pass(e) {
		return false
	}
	r.begin(text)
	return s.steps.Run(e) && (e.Unsure || s.afterSteps.pass(e))
}

// runUnfiltered parses text that is kept whatever the filters say of it.
func (r *stepRunner) runUnfiltered(text []byte) {
	r.begin(text)
	r.stream.steps.RunAll(&r.parsed)
}

// keepsGroup keeps a correlated group if any of its events passes the filters, and takes its fields from the first.
func (r *stepRunner) keepsGroup() bool {
	e, text := &r.parsed, r.event.Text
	members := r.stream.correlator.split(r.stream.Format.Rules, r.event)
	kept := slices.IndexFunc(members, r.run)
	if kept < 0 {
		return false
	}
	if kept > 0 {
		r.runUnfiltered(members[0])
	}
	message, _ := e.Value(document.Message)
	e.Set(document.Message, document.Text, slices.Concat(message, text[len(members[0]):]))
	e.Text = text
	return true
}

// begin fills in all that is known of the event before any step.
func (r *stepRunner) begin(text []byte) {
	e, s, event := &r.parsed, r.stream, r.event
	r.template.begin(e, s, text, event.ReadTime)
	e.Pipeline = s.Label()
	e.First = event.Offset == 0 && s.envelope == nil
	e.Header, e.MissedHeader = nil, false
	if header := event.Header; header != nil {
		e.Header, e.MissedHeader = header.Text, header.Missed
	}
	e.OnlyCR, e.HasNULs = event.OnlyCR, event.HasNULs
	if s.envelope != nil {
		s.steps.Unwrap(e)
		s.envelope.Describe(e, event.Record)
	}
	if event.ContainerStream != "" {
		e.Set(s.container.stream, document.Text, e.Keep(append(e.Buffer(), event.ContainerStream...)))
		if timestamp.Plausible(event.ContainerTime.Unix(), event.ReadTime) {
			e.Time = event.ContainerTime
		}
	}
	if len(event.ContainerAttrs) > 0 {
		e.SetAttrs(s.container.attrs, event.ContainerAttrs)
	}
	if k := s.correlator; k != nil && event.Key != "" {
		e.Set(k.field, document.Text, e.Keep(append(e.Buffer(), event.Key...)))
		e.Set(k.members, document.Literal, e.Keep(strconv.AppendInt(e.Buffer(), int64(event.Members), 10)))
	}
}
