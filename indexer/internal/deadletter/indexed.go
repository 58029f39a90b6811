package deadletter

import (
	"cmp"
	"context"
	"slices"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
)

// dropUnsearchable fails the items whose index cannot be read, since it may hold a shorter version of them.
func (r *round) dropUnsearchable(ctx context.Context) error {
	faults := map[string]error{"": nil}
	r.items = slices.DeleteFunc(r.items, func(i *item) bool {
		fault, asked := faults[i.refusedBy]
		if !asked {
			_, fault = r.Engine.Versions(ctx, i.refusedBy, []string{string(i.address.AppendID(nil))})
			faults[i.refusedBy] = fault
		}
		if fault != nil {
			i.fail("cannot look for a copy in " + i.refusedBy + ": " + fault.Error())
		}
		return fault != nil
	})
	return context.Cause(ctx)
}

// indexed is the documents that the indices hold in and just before a round's items.
type indexed struct {
	documents map[chunk.StreamID][]document.Address
	aliases   map[string][]string
}

func (r *round) findIndexed(ctx context.Context) (*indexed, error) {
	query := output.Query{Indices: output.Patterns(r.Prefixes)}
	for _, i := range r.items {
		at := i.address
		around := output.Range{Stream: at.Stream, From: at.Offset - min(at.Offset, uint64(i.bound.Format.MaxEventSize)), To: max(at.End(), at.Offset+1)}
		if last := len(query.Ranges) - 1; last >= 0 && query.Ranges[last].Stream == at.Stream && query.Ranges[last].To >= around.From {
			query.Ranges[last].To = max(query.Ranges[last].To, around.To)
		} else {
			query.Ranges = append(query.Ranges, around)
		}
	}
	if err := r.Engine.Refresh(ctx, query.Indices); err != nil {
		return nil, err
	}
	s := &indexed{map[chunk.StreamID][]document.Address{}, map[string][]string{}}
	err := r.Engine.Read(ctx, query, func(page []output.Document) (err error) {
		for _, d := range page {
			if stream, offset, ours := document.ParseID(d.ID); ours {
				s.documents[stream] = append(s.documents[stream], document.Address{Index: d.Index, Stream: stream, Offset: offset, Version: d.Version})
			}
			if _, known := s.aliases[d.Index]; !known && err == nil {
				s.aliases[d.Index], err = r.Engine.Aliases(ctx, d.Index)
			}
		}
		return err
	})
	for _, documents := range s.documents {
		slices.SortFunc(documents, func(a, b document.Address) int { return cmp.Compare(a.Offset, b.Offset) })
	}
	return s, err
}

func (s *indexed) sameAs(name string) func(index string) bool {
	return func(index string) bool { return index == name || slices.Contains(s.aliases[index], name) }
}

// outdatedBy gives the deletes that a refused one stands for today. After a promote
// the same id may be a rightful, shorter document of newer rules, which stays.
func (s *indexed) outdatedBy(at document.Address, refusedBy string) (deletes []document.Address) {
	all := s.documents[at.Stream]
	later := from(all, at.Offset)
	copies := later[:len(later)-len(from(all, at.Offset+1))]
	before := len(all) - len(later) - 1
	replaced := before >= 0 && all[before].End() > at.Offset || slices.ContainsFunc(copies, func(d document.Address) bool { return d.Version >= at.Version })
	for _, d := range copies {
		if d.Version < at.Version && (replaced || d.Index == refusedBy || d.Version+1 == at.Version) {
			d.Version = at.Version
			deletes = append(deletes, d)
		}
	}
	return deletes
}

// from gives the documents that begin at the offset or later.
func from(documents []document.Address, offset uint64) []document.Address {
	first, _ := slices.BinarySearchFunc(documents, offset, func(a document.Address, offset uint64) int { return cmp.Compare(a.Offset, offset) })
	return documents[first:]
}
