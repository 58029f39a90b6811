package deadletter

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/proto/statepb"
)

// deliver carries out the round's items, and gives a fault to the letters of those that fail.
func (r *retry) deliver(ctx context.Context) error {
	// In this order an event comes before its own shorter versions, and before the lines that it has swallowed.
	slices.SortStableFunc(r.items, func(a, b *item) int {
		return cmp.Or(slices.Compare(a.address.Stream[:], b.address.Stream[:]),
			cmp.Compare(a.address.Offset, b.address.Offset), cmp.Compare(b.address.Version, a.address.Version))
	})
	if err := r.dropUnseeable(ctx); err != nil || len(r.items) == 0 {
		return err
	}
	if err := r.planItems(ctx); err != nil {
		return err
	}
	refused := &refusals{reasons: map[operation]string{}}
	writer := deliver.NewPool(r.Engine.Refusing(), refused, roundBytes, nil).NewWriter(ctx, "", 0)
	for _, i := range r.items {
		for _, address := range i.deletes {
			writer.Delete(i.bound, address)
		}
	}
	if err := writer.Drain(); err != nil {
		return err
	}
	for _, i := range r.items {
		for _, address := range i.deletes {
			i.fault = cmp.Or(i.fault, refused.reason(address))
		}
		if i.write = i.write && i.fault == ""; i.write {
			writer.Write(i.bound, &i.span)
		}
	}
	if err := writer.Drain(); err != nil {
		return err
	}
	for _, i := range r.items {
		if i.fault = cmp.Or(i.fault, refused.reason(i.address)); i.fault != "" {
			i.fail(i.fault)
		} else if i.write {
			r.written++
		}
	}
	return nil
}

func (r *retry) planItems(ctx context.Context) error {
	stored, err := r.findStored(ctx)
	if err != nil {
		return err
	}
	var last document.Address // of the writes so far
	for _, i := range r.items {
		at, adjacent := &i.address, i.bound.Format.Adjacent()
		if i.delete {
			i.deletes = stored.outdatedBy(*at, i.refusedBy)
			continue
		}
		if at.Index, err = r.renderer.Parse(ctx, i.bound, &i.span); err != nil {
			return err
		}
		if at.Index == "" || last.Stream == at.Stream && last.End() >= at.End() && (adjacent || last.Offset == at.Offset) {
			continue // the rules drop it, or the letters of the last write hold all of it
		}
		if i.step = plan(*at, stored.documents[at.Stream], stored.sameAs(at.Index), adjacent); i.write {
			last = *at
		}
	}
	return nil
}

// refusals stands in for the dead-letter topic, where a letter that fails again already lies.
type refusals struct {
	mu      sync.Mutex
	reasons map[operation]string
}

type operation struct {
	documentID
	version uint64
}

func (r *refusals) Put(_ context.Context, letters []*statepb.DeadLetter) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, l := range letters {
		d := l.GetDocument()
		r.reasons[operation{documentID{chunk.StreamID(d.Stream), d.Span.Offset}, d.Version}] = l.Reason
	}
	return nil
}

func (r *refusals) reason(a document.Address) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.reasons[operation{documentID{a.Stream, a.Offset}, a.Version}]
}
