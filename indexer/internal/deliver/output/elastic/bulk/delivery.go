package bulk

import (
	"cmp"
	"context"
	"slices"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/elastic/client"
)

// span is the operations of a batch from first up to, but without, end.
type span struct{ first, end int }

// extend adds next to ascending spans.
func extend(spans []span, next span) []span {
	if last := len(spans) - 1; last >= 0 && spans[last].end == next.first {
		spans[last].end = next.end
		return spans
	}
	return append(spans, next)
}

// failedSpan is operations that were not written, and why.
type failedSpan struct {
	span
	*client.Failure
}

// delivery is one batch on its way. Its retries wait in the caller's goroutine, so that they hold up no other batch.
type delivery struct {
	writer *Writer
	batch  *output.Batch
	policy Policy
	lane   lane

	pending  []span
	refusals []output.Refusal
}

// attempt sends the pending operations once, and gives the failures of those that are still pending.
func (d *delivery) attempt(ctx context.Context) []*client.Failure {
	ready, failures := d.ensureIndices()
	sent := d.writer.queue.send(ctx, d.batch, ready, d.lane)
	d.awaitPromotes(ctx, sent.failures)
	d.lane.retried = true
	for _, index := range sent.firstWrites {
		// The write itself may have created the index, which then lacks what we set up.
		// Should this check fail, the next write repeats it.
		d.writer.options.IndexChanged(index)
		_ = d.policy.EnsureIndex(index)
	}
	return d.sortFailures(append(failures, sent.failures...))
}

// ensureIndices splits the pending operations by whether their index is ready.
func (d *delivery) ensureIndices() (ready []span, failures []failedSpan) {
	known := map[string]*client.Failure{}
	for _, rest := range d.pending {
		for rest.first < rest.end {
			index, run := d.batch.Ops[rest.first].Index, span{rest.first, d.batch.RunEnd(rest.first, rest.end)}
			rest.first = run.end
			f, seen := known[index]
			if !seen {
				f = d.policy.EnsureIndex(index)
				known[index] = f
			}
			if f == nil {
				ready = extend(ready, run)
			} else {
				failures = append(failures, failedSpan{run, f.Retryable()})
			}
		}
	}
	return ready, failures
}

// awaitPromotes makes the writes wait that a promote's block has refused, also those for a past period.
func (d *delivery) awaitPromotes(ctx context.Context, failures []failedSpan) {
	waits := map[string]*client.Failure{}
	for i, failed := range failures {
		if failed.Class != client.Refused || !failed.HasType("cluster_block_exception") {
			continue
		}
		index := d.batch.Ops[failed.first].Index
		if _, seen := waits[index]; !seen {
			waits[index] = d.writer.options.AwaitPromote(ctx, index)
		}
		failures[i].Failure = cmp.Or(waits[index], failed.Failure)
	}
}

// sortFailures turns failures into refusals or pending operations, and gives the failures of the latter.
func (d *delivery) sortFailures(failures []failedSpan) (retries []*client.Failure) {
	slices.SortFunc(failures, func(a, b failedSpan) int { return a.first - b.first })
	d.pending = nil
	for _, f := range failures {
		if f.IndexBlocked && f.Permanent() && d.policy.OnBlocked != nil {
			f.Failure = cmp.Or(d.policy.OnBlocked(&d.batch.Ops[f.first], f.Failure), f.Failure)
		}
		if f.Permanent() && !d.policy.State { // state is never given up
			d.writer.metrics.refusals.WithLabelValues(f.Class.String()).Inc()
			d.refusals = append(d.refusals, output.Refusal{Op: f.first, Misfit: f.Class == client.Misfit, Reason: f.Reason})
			continue
		}
		if f.Class == client.IndexMissing {
			d.writer.options.IndexChanged(d.batch.Ops[f.first].Index)
		}
		d.writer.metrics.retries.WithLabelValues(f.Class.String()).Add(float64(f.end - f.first))
		d.pending = extend(d.pending, f.span)
		retries = append(retries, f.Failure)
	}
	return retries
}
