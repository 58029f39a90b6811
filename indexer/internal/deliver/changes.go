package deliver

import (
	"bytes"
	"context"
	"slices"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/forward"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
)

// recordOverhead is about what a forwarded record takes beside its document.
const recordOverhead = 500

// changes is what one job forwards. Jobs reach the sink in any order, as it goes by versions. A topic
// goes by order alone, so each job hands its records over after those of the job before it.
type changes struct {
	rules *forward.Rules
	// earlier closes when the job before has handed over, and handedOver when this one has. The first job has no earlier.
	earlier    <-chan struct{}
	handedOver chan struct{}

	tombstones []forward.Record // They come before the documents.
	documents  []forward.Record
	ops        []int    // for each of documents, its place in the job's first batch
	topics     []string // of the document in hand
	// rewritten has the documents that the sink took in another form at a later try, or nil for those that it found superseded.
	rewritten map[document.Address][]byte
}

// choose notes the topics of the batch's last document, which the renderer has just parsed.
// It gives the memory that sending them will take.
func (c *changes) choose(renderer *pipeline.Renderer, batch *output.Batch) (bytes int) {
	op := len(batch.Ops) - 1
	source := batch.Source(op)
	c.topics = c.rules.AppendTopics(c.topics[:0], renderer, source)
	for _, topic := range c.topics {
		c.documents = append(c.documents, forward.Record{Topic: topic, Address: batch.Ops[op].Address})
		c.ops = append(c.ops, op)
	}
	return len(c.topics) * (recordOverhead + len(source))
}

// noteWritten takes the job's first batch from the sink, and keeps its body. It takes nil.
// A superseded document is left out, since the version that the index has is forwarded in its own turn.
func (c *changes) noteWritten(batch *output.Batch) {
	if c == nil {
		return
	}
	for i, op := range c.ops {
		if !batch.Ops[op].Superseded {
			c.documents[i].Source = batch.Source(op)
		}
	}
}

// noteRewritten takes a batch of documents that the sink had refused as they were. It takes nil.
func (c *changes) noteRewritten(batch *output.Batch, refusals []output.Refusal) {
	if c == nil || len(c.documents) == 0 {
		return
	}
	if c.rewritten == nil {
		c.rewritten = map[document.Address][]byte{}
	}
	for i := range batch.Ops {
		op := &batch.Ops[i]
		c.rewritten[op.Address] = nil
		if !op.Superseded {
			c.rewritten[op.Address] = bytes.Clone(batch.Source(i))
		}
	}
	for _, refusal := range refusals {
		delete(c.rewritten, batch.Ops[refusal.Op].Address)
	}
}

// forward returns once the records are durable. It takes nil.
func (c *changes) forward(ctx context.Context, producer *forward.Producer) error {
	if c == nil {
		return nil
	}
	if c.earlier != nil {
		select {
		case <-c.earlier:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	records := c.records()
	if len(records) == 0 {
		close(c.handedOver)
		return nil
	}
	durable := producer.Add(records)
	close(c.handedOver)
	<-durable
	return context.Cause(ctx)
}

func (c *changes) records() []forward.Record {
	for i := range c.documents {
		if source, rewritten := c.rewritten[c.documents[i].Address]; rewritten {
			c.documents[i].Source = source
		}
	}
	written := slices.DeleteFunc(c.documents, func(r forward.Record) bool { return r.Source == nil })
	return slices.Insert(written, 0, c.tombstones...)
}
