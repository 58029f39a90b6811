package deadletter

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/proto/statepb"
)

// round is the letters that are retried, and settled, together.
type round struct {
	*Target
	renderer *pipeline.Renderer

	attempts []*attempt
	items    []*item
	// size counts the letters' bytes, and written the documents that were written.
	size, written int
}

// attempt is one letter in a round. It is settled unless it gains a fault.
type attempt struct {
	*Letter
	fault string
}

// item is a document to write, or one to delete.
type item struct {
	bound   *pipeline.Stream
	span    regroup.Span
	address document.Address
	delete  bool
	// refusedBy is the index that may still hold a shorter version.
	refusedBy string
	// attempts are the letters that keep waiting if the item fails. The items of one regrouped stream share the list.
	attempts *[]*attempt
	action
	// repeat writes a document that the index has already, so that it is forwarded.
	// withdraw says that a topic which does not want it may hold an earlier form.
	repeat, withdraw bool
}

func (i *item) fail(fault string) {
	for _, a := range *i.attempts {
		a.fault = fault
	}
}

// deliver carries out the round's items, and gives a fault to the letters of those that fail.
func (r *round) deliver(ctx context.Context) error {
	// In this order an event comes before its own shorter versions, and before the lines that it has swallowed.
	slices.SortStableFunc(r.items, func(a, b *item) int {
		return cmp.Or(slices.Compare(a.address.Stream[:], b.address.Stream[:]),
			cmp.Compare(a.address.Offset, b.address.Offset), cmp.Compare(b.address.Version, a.address.Version))
	})
	if err := r.dropUnsearchable(ctx); err != nil || len(r.items) == 0 {
		return err
	}
	if err := r.planItems(ctx); err != nil {
		return err
	}
	refused := &refusals{reasons: map[operation]string{}}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	writer := r.newWriter(ctx, refused)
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
		i.write = i.write && i.fault == ""
		if err := r.withdraw(ctx, writer, i); err != nil {
			return err
		}
	}
	for _, i := range r.items {
		if i.write || i.repeat {
			writer.Write(i.bound, &i.span)
		}
	}
	if err := writer.Drain(); err != nil {
		return err
	}
	for _, i := range r.items {
		if !i.repeat { // A refused document is forwarded all the same.
			i.fault = cmp.Or(i.fault, refused.reason(i.address))
		}
		if i.fault != "" {
			i.fail(i.fault)
		} else if i.write {
			r.written++
		}
	}
	return nil
}

// newWriter forwards under a transactional id of its own, so that it fences no live indexer.
func (r *round) newWriter(ctx context.Context, refused *refusals) *deliver.Writer {
	pool := deliver.NewPool(r.Engine.Refusing(), refused, roundBytes, nil)
	pool.Forwarder = r.Forwarder
	writer := pool.NewWriter(ctx, r.Topic.topic.Name, 0)
	writer.SetConfirm(func(context.Context) error { return nil })
	return writer
}

// planItems gives each item its action. The items must be in order.
func (r *round) planItems(ctx context.Context) error {
	indexed, err := r.findIndexed(ctx)
	if err != nil {
		return err
	}
	var last document.Address // This is the latest write that was planned.
	for _, i := range r.items {
		at := &i.address
		adjacent := i.bound.Format.Adjacent()
		if i.delete {
			i.deletes = indexed.outdatedBy(*at, i.refusedBy)
			continue
		}
		at.Index, err = r.renderer.Parse(ctx, i.bound, &i.span)
		if err != nil {
			return err
		}
		if last.Stream == at.Stream && (last.Offset == at.Offset || adjacent && last.End() >= at.End()) {
			continue // The last write holds all of it.
		}
		if at.Index != "" {
			i.action = plan(*at, indexed.documents[at.Stream], indexed.sameAs(at.Index), adjacent)
		}
		if r.Forwarder.Rules() != nil {
			i.planForwarding(indexed)
		}
		if i.write {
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
