// Package deliver renders and writes documents in parallel, under a byte budget that partitions share fairly.
// Each partition has a Writer, which gathers its events into jobs. The Pool lends the jobs cores and memory.
package deliver

import (
	"context"
	"runtime"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/forward"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/health"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
	"github.com/tailrace-logs/tailrace/proto/statepb"
)

// DeadLetters keeps what cannot be indexed. Put returns once they are durable, and fails only when ctx ends.
type DeadLetters interface {
	Put(ctx context.Context, letters []*statepb.DeadLetter) error
}

// Pool is the cores and the memory that all writers share.
type Pool struct {
	// Prefix goes before every index name.
	Prefix string
	// Forwarder is nil unless the documents are those of the live indexer.
	Forwarder *forward.Forwarder
	// Ledger is nil unless the indexer reports its health.
	Ledger *health.Ledger

	sink        output.Sink
	deadLetters DeadLetters
	budget      budget
	renderers   chan *pipeline.Renderer // one for each core
	finished    atomic.Uint64

	documents, dropped, failed, misfits, deletes prometheus.Counter
	delay                                        prometheus.Histogram
	diverted                                     [route.Diversions]prometheus.Counter
}

// NewPool holds about limit bytes of documents on their way out.
func NewPool(sink output.Sink, deadLetters DeadLetters, limit int64, registry prometheus.Registerer) *Pool {
	metrics := promauto.With(registry)
	counter := func(name, help string) prometheus.Counter {
		return metrics.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	p := &Pool{
		sink: sink, deadLetters: deadLetters, budget: budget{limit: limit},
		renderers: make(chan *pipeline.Renderer, runtime.GOMAXPROCS(0)),

		documents: counter("tailrace_indexer_documents_total", "Document writes, with rewrites of events that grew."),
		dropped:   counter("tailrace_indexer_dropped_events_total", "Closed events that were blank or that a rule dropped."),
		failed:    counter("tailrace_indexer_failed_events_total", "Document writes with event.kind: pipeline_error, because a step failed."),
		misfits:   counter("tailrace_indexer_misfits_total", "Documents stored with keys demoted, or as raw text, because their fields did not fit the index."),
		deletes:   counter("tailrace_indexer_deletes_total", "Deletes of documents that joined another or moved."),
		delay: metrics.NewHistogram(prometheus.HistogramOpts{
			Name: "tailrace_indexer_delay_seconds", Help: "From the agent's read to the acknowledged write, for the first document of each batch.",
			Buckets: prometheus.ExponentialBuckets(0.25, 2, 16),
		}),
	}
	diverted := metrics.NewCounterVec(prometheus.CounterOpts{
		Name: "tailrace_indexer_diverted_events_total", Help: "Document writes to another index than their fields and time name.",
	}, []string{"reason"})
	for why := route.NotDiverted + 1; why < route.Diversions; why++ {
		p.diverted[why] = diverted.WithLabelValues(why.String())
	}
	for range cap(p.renderers) {
		p.renderers <- pipeline.NewRenderer()
	}
	return p
}

func (p *Pool) takeRenderer(ctx context.Context) (*pipeline.Renderer, error) {
	select {
	case renderer := <-p.renderers:
		return renderer, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Progress grows whenever a batch has been written.
func (p *Pool) Progress() uint64 { return p.finished.Load() }
