package pipeline

import (
	"context"
	"slices"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
)

// filedWhenRead flags an event whose index has another date than its @timestamp. Documents
// hold it, so other words would make verify find them different.
const filedWhenRead = "index: filed by its read time, past max_backfill_indices"

// route names the index of the event that the steps have run on. text is all of it, before redaction.
func (p *Parser) route(ctx context.Context, text []byte) (index string, err error) {
	e, b := &p.event, p.binding
	p.place, err = b.router.Place(ctx, &p.memo, &route.Event{
		Text: text, Fields: &e.Document, Time: e.Time, Read: e.ReadTime, File: b.file, Offset: p.source.Offset,
	})
	if p.place.Diversion == route.TooManyDates {
		flag := []byte(filedWhenRead)
		if earlier, has := e.Value(document.ErrorMessage); has {
			flag = slices.Concat(earlier, []byte("; "), flag)
		}
		e.Set(document.ErrorMessage, document.Text, flag)
	}
	return p.place.Index, err
}

// Diversion says why the last event, which must have an index, is not in the one that it names.
func (p *Parser) Diversion() route.Diversion { return p.place.Diversion }
