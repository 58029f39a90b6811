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

// Parser is scratch for one goroutine. It holds the last event parsed, and shares its memory.
type Parser struct {
	event   step.Event
	binding *Binding
	source  *regroup.Event
	memo    route.Memo
	place   route.Place

	times, readTimes timestamp.Writer
	created          time.Time
	createdText      []byte
	timeText, offset []byte
}

// NewParser makes a Parser.
func NewParser() *Parser { return new(Parser) }

// Parse gives the event's index, or "" if a rule drops it. It fails only when Options.Admission does.
func (p *Parser) Parse(ctx context.Context, b *Binding, event *regroup.Event) (index string, err error) {
	if !p.keeps(b, event) {
		return "", nil
	}
	e := &p.event
	b.steps.Finish(e, func() { index, err = p.route(ctx, e.Text) })
	if event.Part > 0 {
		e.Set(document.Message, document.Text, event.Text)
		b.steps.Redact(e)
	}
	return index, err
}

// keeps runs the filters and the steps.
func (p *Parser) keeps(b *Binding, event *regroup.Event) bool {
	p.binding, p.source, p.event.Failure.Err = b, event, nil
	switch {
	case event.Part > 0:
		if len(event.Head) > 0 {
			p.runKept(event.Head)
		}
		return len(event.Head) > 0
	case event.Members > 1 && b.correlator != nil:
		return p.keepsGroup()
	}
	return p.run(event.Text)
}

func (p *Parser) run(text []byte) bool {
	e, b := &p.event, p.binding
	if e.Text = text; !b.early.pass(e) {
		return false
	}
	p.begin(text)
	return b.steps.Run(e) && (e.Unsure || b.late.pass(e))
}

// runKept is run for text that stays, whatever the filters say of it.
func (p *Parser) runKept(text []byte) {
	p.begin(text)
	p.binding.steps.RunAll(&p.event)
}

// keepsGroup keeps a group for the sake of any of its events, and takes its fields from the first.
func (p *Parser) keepsGroup() bool {
	e, text := &p.event, p.source.Text
	members := p.binding.correlator.split(&p.binding.rules, p.source)
	kept := slices.IndexFunc(members, p.run)
	if kept < 0 {
		return false
	}
	if kept > 0 {
		p.runKept(members[0])
	}
	message, _ := e.Value(document.Message)
	e.Set(document.Message, document.Text, slices.Concat(message, text[len(members[0]):]))
	e.Text = text
	return true
}

func (p *Parser) begin(text []byte) {
	e, b, event := &p.event, p.binding, p.source
	b.begin(e, text, event.ReadTime)
	e.First, e.OnlyCR = event.Offset == 0, event.OnlyCR
	if event.ContainerStream != "" {
		e.Set(b.container.stream, document.Text, e.Keep(append(e.Buffer(), event.ContainerStream...)))
		if timestamp.Plausible(event.ContainerTime.Unix(), event.ReadTime) {
			e.Time = event.ContainerTime
		}
	}
	if k := b.correlator; k != nil && event.Key != "" {
		e.Set(k.field, document.Text, e.Keep(append(e.Buffer(), event.Key...)))
		e.Set(k.members, document.Literal, e.Keep(strconv.AppendInt(e.Buffer(), int64(event.Members), 10)))
	}
}

// Failure says which step failed on the last event and why, or is "". It never quotes the event.
func (p *Parser) Failure() string { return p.event.Failure.String() }

// Binding is the last event's.
func (p *Parser) Binding() *Binding { return p.binding }

// Event is the last event as its steps left it.
func (p *Parser) Event() *step.Event { return &p.event }

// AppendDocument appends the last event, which must have an index, as one line of JSON.
func (p *Parser) AppendDocument(dst []byte) []byte { return p.finish(&p.event.Document, dst) }

// AppendMisfit is AppendDocument with only the text, the origin and the reason,
// for an index that refused the event's fields.
func (p *Parser) AppendMisfit(dst []byte, reason string) []byte {
	text := p.source.Text
	if p.binding.steps.Redacts() {
		// Escapes in the raw text may hide from a pattern what it found in the fields.
		text = p.AppendDocument(nil)
	}
	var plain document.Document
	plain.Reset(p.binding.fields.Catalog)
	plain.Set(document.Timestamp, document.Literal, nil)
	plain.Set(document.Message, document.Text, text)
	for _, c := range p.binding.origin {
		plain.Set(c.field, c.kind, c.value)
	}
	for _, c := range p.binding.named {
		if p.binding.fields.Parent(c.field) == document.Labels {
			plain.Set(c.field, c.kind, c.value)
		}
	}
	plain.Set(document.ErrorMessage, document.Text, []byte(reason))
	return p.finish(&plain, dst)
}

func (p *Parser) finish(d *document.Document, dst []byte) []byte {
	if read := p.source.ReadTime; read != p.created || p.createdText == nil {
		p.created, p.createdText = read, append(p.readTimes.Append(append(p.createdText[:0], '"'), read), '"')
	}
	p.timeText = append(p.times.Append(append(p.timeText[:0], '"'), p.event.Time), '"')
	p.offset = strconv.AppendUint(p.offset[:0], p.source.Offset, 10)
	d.Set(document.Timestamp, document.Literal, p.timeText)
	d.Set(document.EventCreated, document.Literal, p.createdText)
	d.Set(document.LogOffset, document.Literal, p.offset)
	if part := p.source.Part; part > 0 {
		d.Set(document.LogPart, document.Literal, strconv.AppendInt(nil, int64(part), 10))
	}
	return d.AppendJSON(dst)
}
