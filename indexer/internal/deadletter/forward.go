package deadletter

import (
	"context"
	"slices"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
)

// The live indexer has forwarded a refused document as its rules made it, and nothing of a chunk that it could not read.
// Today's rules may make another document or none, so a retry brings the topics in line with what it leaves in the index.

// planForwarding takes an item that has its action, and the indexed documents of its stream.
func (i *item) planForwarding(indexed *indexed) {
	later := from(indexed.documents[i.address.Stream], i.address.Offset)
	copies := later[:len(later)-len(from(later, i.address.Offset+1))]
	if i.address.Index == "" { // Today's rules drop it.
		i.withdraw = i.refusedBy != "" && len(copies) == 0
		return
	}
	// A retry that was killed may have written it, and not forwarded it.
	i.repeat = !i.write && i.fault == "" && slices.ContainsFunc(copies, func(d document.Address) bool {
		return d.Version == i.address.Version && indexed.sameAs(i.address.Index)(d.Index)
	})
	i.withdraw = (i.write || i.repeat) && (i.refusedBy != "" || len(copies) > 0)
}

// withdraw takes the documents that an item has swallowed out of all topics, and its own out of those that no longer want it.
func (r *round) withdraw(ctx context.Context, writer *deliver.Writer, i *item) error {
	topics := r.Forwarder.Rules().TopicNames()
	if i.fault != "" || i.delete || topics == nil { // The live indexer has forwarded all that a refused delete means.
		return nil
	}
	var wanted []string
	if i.withdraw {
		var err error
		wanted, err = writer.Topics(ctx, i.bound, &i.span)
		if err != nil {
			return err
		}
	}
	for _, topic := range topics {
		if i.withdraw && !slices.Contains(wanted, topic) {
			writer.Withdraw(i.bound, topic, i.address.Offset, i.address.Version+1)
		}
		for _, d := range i.deletes {
			if d.Offset != i.address.Offset {
				writer.Withdraw(i.bound, topic, d.Offset, d.Version)
			}
		}
	}
	return nil
}
