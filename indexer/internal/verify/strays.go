package verify

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/output"
	"github.com/tailrace-logs/tailrace/internal/chunk"
)

// findStrays looks for the documents of the range's period that lie in no window.
func (r *run) findStrays(ctx context.Context, earliest, began time.Time) error {
	chosen := r.Reader.Selection
	to := cmp.Or(chosen.To, began)
	// The last record that Kafka deleted may be of the same millisecond as the first that it holds.
	from := slices.MaxFunc([]time.Time{cmp.Or(earliest, to), chosen.From, r.Reader.Records.Whole.Add(time.Millisecond)}, time.Time.Compare)
	return r.Engine.ReadPeriod(ctx, r.patterns, from, to, r.largestExtents(), func(page []output.Document) error {
		strays := map[string][]string{}
		for _, d := range page {
			stream, offset, ours := output.ParseID(d.ID)
			if e, known := r.extents[stream]; !ours || !known || offset >= e.to {
				strays[d.Index] = append(strays[d.Index], d.ID)
			}
		}
		for index, ids := range strays {
			if err := r.Engine.ReadIDs(ctx, index, ids, r.addStrays); err != nil {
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

func (r *run) addStrays(page []output.Document) error {
	for i := range page {
		held := decodeStored(page[i].Source)
		if r.wasCompared(held) || !r.Reader.Selection.Selects(held.Event.Dataset, held.Host.Name) {
			continue
		}
		if stream, _, ours := output.ParseID(page[i].ID); ours {
			r.addProvisional(stream, held.extra(&page[i], ours))
		} else {
			r.report.add(held.extra(&page[i], ours))
		}
	}
	return nil
}

// wasCompared says whether a window has met the document, as it does by its fields.
func (r *run) wasCompared(held *stored) bool {
	id, err := chunk.IDEncoding.DecodeString(held.Log.File.ID)
	if err != nil || len(id) != len(chunk.StreamID{}) {
		return false
	}
	e := r.extents[chunk.StreamID(id)]
	return e.from <= held.Log.Offset && held.Log.Offset < e.to
}
