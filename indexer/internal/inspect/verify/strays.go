package verify

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
)

// findStrays looks for the documents of the range's period that lie in no window. One of a
// file that the range does not hold may be another group's, and is only counted.
func (r *run) findStrays(ctx context.Context, earliest, began time.Time) error {
	chosen := r.Reader.Selection
	to := cmp.Or(chosen.To, began)
	// The last record that Kafka deleted may be of the same millisecond as the first that it holds.
	from := slices.MaxFunc([]time.Time{cmp.Or(earliest, to), chosen.From, r.Reader.Range.Whole.Add(time.Millisecond)}, time.Time.Compare)
	period := output.Query{Indices: r.indices.patterns, ReadDuring: &output.Period{From: from, To: to}, Except: r.largestExtents()}
	return r.Engine.Read(ctx, period, func(page []output.Document) error {
		strays := map[string][]string{}
		for _, d := range page {
			stream, offset, ours := document.ParseID(d.ID)
			switch e, known := r.extents[stream]; {
			case ours && !known:
				r.report.unjudged++
			case !ours || offset >= e.to:
				strays[d.Index] = append(strays[d.Index], d.ID)
			}
		}
		for index, ids := range strays {
			withContent := output.Query{Indices: []string{index}, IDs: ids, Sources: true}
			if err := r.Engine.Read(ctx, withContent, func(page []output.Document) error { return r.addStrays(ctx, page) }); err != nil {
				return err
			}
		}
		return nil
	})
}

// largestExtents spares the engine from listing most of what has been compared.
func (r *run) largestExtents() (ranges []output.Range) {
	for id, e := range r.extents {
		if e != outside {
			ranges = append(ranges, output.Range{Stream: id, From: e.from, To: min(e.to, chunk.MaxOffset)})
		}
	}
	slices.SortFunc(ranges, func(a, b output.Range) int { return cmp.Compare(b.To-b.From, a.To-a.From) })
	return ranges
}

// addStrays judges the documents whose ids lie in no window, by what they say of themselves.
func (r *run) addStrays(ctx context.Context, page []output.Document) error {
	for i := range page {
		d := &page[i]
		held := decodeStored(d.Source)
		e, known := r.extents[held.stream()]
		// Windows find documents by these fields, whatever their ids are.
		compared := e.from <= held.Log.Offset && held.Log.Offset < e.to
		if compared || !r.Reader.Selection.Selects(held.Event.Dataset, held.Host.Name) {
			continue
		}
		stream, _, ours := document.ParseID(d.ID)
		others, err := r.indices.isOthers(ctx, d.Index)
		switch {
		case err != nil:
			return err
		case others || !ours && !known:
			r.report.unjudged++
		case ours:
			r.addProvisional(stream, held.extra(d, ours))
		default:
			r.report.add(held.extra(d, ours))
		}
	}
	return nil
}
