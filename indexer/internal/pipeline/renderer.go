package pipeline

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/timestamp"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/step"
	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
)

// Renderer turns spans into documents, for every command that makes any. It serves one goroutine.
// All of its methods but Parse describe the span that was parsed last, whose memory they share.
type Renderer struct {
	decoder regroup.Decoder
	runner  stepRunner
	memo    route.Memo
	place   route.Place
	address document.Address
	writer  documentWriter
}

// NewRenderer makes a Renderer.
func NewRenderer() *Renderer { return new(Renderer) }

// Parse runs a span through its pipeline and gives its index, or "" if it is
// blank or a rule drops it. It fails only when Options.Admission does.
func (r *Renderer) Parse(ctx context.Context, s *Stream, span *regroup.Span) (index string, err error) {
	index, err = r.parseEvent(ctx, s, r.decoder.Decode(s.Format, span))
	r.address = document.Address{Index: index, Stream: s.ID, Offset: span.Offset, Version: span.Version()}
	return index, err
}

// parseEvent takes nil for a blank span.
func (r *Renderer) parseEvent(ctx context.Context, s *Stream, event *regroup.Event) (index string, err error) {
	if !r.runner.keeps(s, event) {
		return "", nil
	}
	e := &r.runner.parsed
	s.steps.Finish(e, func() { index, err = r.route(ctx) })
	if event.Part > 0 { // The steps have read the head of the first part, in place of this part's text.
		e.Set(document.Message, document.Text, event.Text)
		s.steps.Redact(e)
	}
	return index, err
}

// route names the index of the event that the steps have run on.
func (r *Renderer) route(ctx context.Context) (index string, err error) {
	e, s := r.Parsed(), r.Stream()
	r.place, err = s.router.Place(ctx, &r.memo, &route.Event{
		Text: e.Text, Fields: &e.Document, Time: e.Time, Read: e.ReadTime, File: s.file, Offset: r.Event().Offset,
	})
	if words := r.place.Diversion.Flag(); words != "" {
		flag := []byte(words)
		if earlier, has := e.Value(document.ErrorMessage); has {
			flag = slices.Concat(earlier, []byte("; "), flag)
		}
		e.Set(document.ErrorMessage, document.Text, flag)
	}
	return r.place.Index, err
}

// Stream is the stream that the span is part of.
func (r *Renderer) Stream() *Stream { return r.runner.stream }

// Address is where the span's document belongs.
func (r *Renderer) Address() *document.Address { return &r.address }

// Blank says that the span held no event.
func (r *Renderer) Blank() bool { return r.Event() == nil }

// Event is the span as it was decoded, before any step and so before redaction.
func (r *Renderer) Event() *regroup.Event { return r.runner.event }

// Parsed is the event as its steps left it.
func (r *Renderer) Parsed() *step.Event { return &r.runner.parsed }

// Failure says which step failed and why, or is "". It never quotes the event.
func (r *Renderer) Failure() string { return r.Parsed().Failure.String() }

// Diversion says why the event, which must have an index, is not in the one that its fields and time name.
func (r *Renderer) Diversion() route.Diversion { return r.place.Diversion }

// InsteadOf gives the index of the event's own date if that was past retention when the event was read, or else "".
func (r *Renderer) InsteadOf() string { return r.place.InsteadOf }

// Text is the event, which must have an index, for a person to read. Only fields
// are redacted, so a pipeline that redacts gives its message, or else its document.
func (r *Renderer) Text(s *Stream) []byte {
	if !s.steps.Redacts() {
		return r.Event().Text
	}
	if message, has := r.Parsed().Value(document.Message); has {
		return message
	}
	return r.AppendDocument(nil)
}

// AppendDocument appends the event, which must have an index, as one line of JSON.
func (r *Renderer) AppendDocument(dst []byte) []byte {
	e := r.Parsed()
	return r.writer.append(dst, &e.Document, e.Time, r.Event())
}

// AppendMisfit is AppendDocument with only the text, the origin and the reason,
// for an index that refused the event's fields.
func (r *Renderer) AppendMisfit(dst []byte, reason string) []byte {
	s, text := r.Stream(), r.Event().Text
	if s.steps.Redacts() {
		// Escapes in the raw text may hide a secret from the patterns that found it in the fields.
		text = r.AppendDocument(nil)
	}
	var plain document.Document
	plain.Reset(s.fields.Catalog)
	s.setOrigin(&plain, text)
	for _, f := range [...]document.Field{document.HostName, document.HostIP} {
		if value, has := r.Parsed().Value(f); has && s.relayed {
			plain.Set(f, document.Text, value)
		}
	}
	for _, c := range s.editable {
		if s.catalog.Parent(c.field) == document.Labels {
			plain.Set(c.field, c.kind, c.value)
		}
	}
	plain.Set(document.ErrorMessage, document.Text, []byte(reason))
	return r.writer.append(dst, &plain, r.Parsed().Time, r.Event())
}

// documentWriter adds the fields that rules cannot read, and writes the JSON.
type documentWriter struct {
	times, readTimes timestamp.Writer
	// The events of a chunk share a read time, so its text is kept.
	readTime                           time.Time
	readTimeText, timeText, offsetText []byte
}

func (w *documentWriter) append(dst []byte, d *document.Document, at time.Time, event *regroup.Event) []byte {
	if event.ReadTime != w.readTime || w.readTimeText == nil {
		w.readTime = event.ReadTime
		w.readTimeText = append(w.readTimes.Append(append(w.readTimeText[:0], '"'), event.ReadTime), '"')
	}
	w.timeText = append(w.times.Append(append(w.timeText[:0], '"'), at), '"')
	w.offsetText = strconv.AppendUint(w.offsetText[:0], event.Offset, 10)
	d.Set(document.Timestamp, document.Literal, w.timeText)
	d.Set(document.EventCreated, document.Literal, w.readTimeText)
	d.Set(document.LogOffset, document.Literal, w.offsetText)
	if event.Part > 0 {
		d.Set(document.LogPart, document.Literal, strconv.AppendInt(nil, int64(event.Part), 10))
	}
	return d.AppendJSON(dst)
}
