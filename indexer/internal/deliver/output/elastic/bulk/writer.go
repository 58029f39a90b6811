// Package bulk writes batches through the bulk API.
//
// A Writer retries a batch's operations until each is written or refused for good (delivery.go). A queue
// joins the batches of many callers in requests (queue.go), and shares those fairly between them (lanes.go).
// The size and number of requests follow what the cluster takes (backpressure.go, sizetuner.go).
package bulk

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/elastic/client"
	"github.com/tailrace-logs/tailrace/internal/config"
)

// Config holds the ceilings below which requests adapt.
type Config struct {
	MaxBytes    config.Size   `yaml:"max_bytes"`
	MaxInFlight int           `yaml:"max_in_flight"`
	Flush       time.Duration `yaml:"flush"`
}

// DefaultConfig gives the defaults of the bulk section.
func DefaultConfig() Config {
	return Config{MaxBytes: 5 << 20, MaxInFlight: 4, Flush: 200 * time.Millisecond}
}

// Options are what a Writer needs beside its Config.
type Options struct {
	Gzip bool
	Log  *zap.Logger
	// Metrics may be nil.
	Metrics prometheus.Registerer
	// IndexChanged is told of an index that turns out to be missing or new, so that it is set up again.
	IndexChanged func(index string)
	// AwaitPromote is asked about an index whose block has refused a write.
	// It gives a failure to wait out if the block is a promote's, and otherwise nil.
	AwaitPromote func(ctx context.Context, index string) *client.Failure
}

// Policy is how the operations of one batch are treated.
type Policy struct {
	// State marks the indexer's own state. It has requests of its own, and is never given up.
	State bool
	// EnsureIndex sets up an index before each attempt to write to it.
	EnsureIndex func(index string) *client.Failure
	// OnBlocked, if set, is asked about an operation that a closed or blocked index has refused.
	// It gives a failure to wait out, or nil to let the refusal stand.
	OnBlocked func(op *output.Op, refusal *client.Failure) *client.Failure
}

// Writer sends the batches of all callers to one cluster. It is safe for concurrent use.
type Writer struct {
	client  *client.Client
	options Options
	metrics *metrics
	queue   *queue
	freezes freezeDetector
}

// NewWriter gives a writer whose Tick must be called about once a minute.
func NewWriter(c *client.Client, cfg Config, options Options) *Writer {
	w := &Writer{client: c, options: options, metrics: newMetrics(options.Metrics)}
	w.freezes = freezeDetector{last: time.Now(), onFreeze: w.reportFreeze}
	api := &endpoint{c, w.metrics, options.Gzip}
	w.queue = newQueue(cfg, func(ctx context.Context, r *request) response {
		if f := w.freezes.check(time.Now()); f != nil {
			return response{failure: f}
		}
		return api.send(ctx, r)
	}, w.metrics)
	return w
}

// Write returns once each operation is durable, superseded or refused for good. It fails only when ctx ends.
func (w *Writer) Write(ctx context.Context, batch *output.Batch, policy Policy) ([]output.Refusal, error) {
	if len(batch.Ops) == 0 {
		return nil, nil
	}
	d := &delivery{writer: w, batch: batch, policy: policy, lane: lane{state: policy.State}, pending: []span{{0, len(batch.Ops)}}}
	if err := w.client.RetryAll(ctx, func() []*client.Failure { return d.attempt(ctx) }); err != nil {
		return nil, err
	}
	slices.SortFunc(d.refusals, func(a, b output.Refusal) int { return a.Op - b.Op })
	return d.refusals, nil
}

// Tick tells the writer that the process is running, so that an idle time is not taken for a freeze.
func (w *Writer) Tick() { _ = w.freezes.check(time.Now()) }

func (w *Writer) reportFreeze(frozen time.Duration) {
	w.metrics.freezes.Inc()
	w.options.Log.Warn(fmt.Sprintf("This process stood still for %v, or its clock jumped. A request that was half sent may have brought back a half-written line: "+
		"`indexer verify` finds it, and `indexer replay --prefix v2-` and then `indexer promote --prefix v2-` remove it", frozen.Round(time.Minute)))
}
