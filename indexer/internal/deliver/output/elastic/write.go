package elastic

import (
	"cmp"
	"context"
	"slices"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/ndjson"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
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

// failure is operations that did not land, and why.
type failure struct {
	span
	*fault
}

// Encoding implements output.Sink.
func (*Engine) Encoding() output.Encoding { return ndjson.Encoding{} }

// Write implements output.Output.
func (o *Engine) Write(ctx context.Context, schema *route.Schema, batch *output.Batch) ([]output.Refusal, error) {
	return o.write(ctx, schema, batch, &seals{o, schema})
}

func (o *Engine) write(ctx context.Context, schema *route.Schema, batch *output.Batch, seals *seals) ([]output.Refusal, error) {
	d := &delivery{Engine: o, batch: batch, seals: seals, ensure: func(index string) *fault { return o.ensureIndex(ctx, schema, index) }}
	if err := d.run(ctx); err != nil {
		return nil, err
	}
	slices.SortFunc(d.refusals, func(a, b output.Refusal) int { return a.Op - b.Op })
	return d.refusals, nil
}

// delivery is one batch on its way. Its retries wait in the caller's goroutine,
// so that they hold up no other batch.
type delivery struct {
	*Engine
	batch  *output.Batch
	ensure func(index string) *fault
	// seals is nil if every operation for a closed or blocked index is to be refused.
	seals *seals
	lane

	pending  []span
	refusals []output.Refusal
}

func (d *delivery) run(ctx context.Context) error {
	if len(d.batch.Ops) == 0 {
		return nil
	}
	d.pending = []span{{0, len(d.batch.Ops)}}
	return d.alerts.retryAll(ctx, func() []*fault { return d.attempt(ctx) })
}

func (d *delivery) attempt(ctx context.Context) []*fault {
	ready, failures := d.ensureIndices()
	sent := d.queue.send(ctx, d.batch, ready, d.lane)
	d.awaitSwitches(ctx, d.batch, sent.failures)
	d.retried = true
	for _, index := range sent.fresh {
		// The write itself may have created the index, which then lacks our records.
		// Should this look fail, the next write repeats it.
		d.checks.forget(index)
		_ = d.ensure(index)
	}
	return d.settle(ctx, append(failures, sent.failures...))
}

// ensureIndices splits the pending operations by whether their index is ready.
func (d *delivery) ensureIndices() (ready []span, failures []failure) {
	known := map[string]*fault{}
	for _, rest := range d.pending {
		for rest.first < rest.end {
			index, run := d.batch.Ops[rest.first].Index, span{rest.first, d.batch.RunEnd(rest.first, rest.end)}
			rest.first = run.end
			f, seen := known[index]
			if !seen {
				f = d.ensure(index)
				known[index] = f
			}
			if f == nil {
				ready = extend(ready, run)
			} else {
				failures = append(failures, failure{run, f.waitedOut()})
			}
		}
	}
	return ready, failures
}

// settle turns failures into refusals or pending operations, and gives the faults of the latter.
func (d *delivery) settle(ctx context.Context, failures []failure) (faults []*fault) {
	slices.SortFunc(failures, func(a, b failure) int { return a.first - b.first })
	d.pending = nil
	for _, f := range failures {
		if f.shut && f.final() && d.seals != nil {
			f.fault = cmp.Or(d.seals.judge(ctx, d.batch.Ops[f.first], f.fault), f.fault)
		}
		if f.final() && !d.state { // state is never given up
			d.metrics.refusals.WithLabelValues(f.verdict.String()).Inc()
			d.refusals = append(d.refusals, output.Refusal{Op: f.first, Misfit: f.verdict == misfit, Reason: f.cause})
			continue
		}
		if f.verdict == missing {
			d.checks.forget(d.batch.Ops[f.first].Index)
		}
		d.metrics.retries.WithLabelValues(f.verdict.String()).Add(float64(f.end - f.first))
		d.pending, faults = extend(d.pending, f.span), append(faults, f.fault)
	}
	return faults
}
