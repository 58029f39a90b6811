// Package elastic writes documents and state to Elasticsearch or OpenSearch.
//
// A Write makes sure of its templates and indices (templates.go, indices.go),
// joins other writes in bulk requests (queue.go, turns.go, pace.go, ramp.go, bulk.go),
// and repeats what failed. verdict.go decides what an answer means, and sealed.go
// whether a blocked index is waited for. watch.go reports indices that are deleted or restored.
package elastic

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
	"github.com/tailrace-logs/tailrace/internal/outage"
)

// Engine implements output.Output.
type Engine struct {
	config  Config
	log     *zap.Logger
	metrics *metrics
	cluster *cluster
	alerts  *alerts
	checks  *checks
	queue   *queue
	// warned holds the warnings that have been logged.
	warned    sync.Map
	refreshes refreshes
	uncleared unclearedScrolls
	// stateUUID tells a recreated state index from the one seen before. Its check guards it.
	stateUUID string

	// zones is how many the cluster balances, or 0 unless it has said so.
	zones atomic.Int64
	pulse pulse
	// watch is nil but for a live indexer.
	watch *watch

	open       context.Context //nolint:containedctx // ends the background work
	stop       context.CancelFunc
	background sync.WaitGroup
}

var _ output.Sink = (*Engine)(nil)

// New takes a valid config, and does not connect yet. registerer may be nil.
func New(cfg Config, log *zap.Logger, outages *outage.Tracker, registerer prometheus.Registerer) (*Engine, error) {
	o := &Engine{config: cfg, log: log, metrics: newMetrics(registerer), checks: newChecks()}
	o.refreshes.turn = make(chan struct{}, 1)
	var err error
	// What answers after a break may be a new, empty cluster.
	if o.cluster, err = newCluster(&cfg, log, o.metrics, o.checks.forgetAll); err != nil {
		return nil, err
	}
	o.alerts = newAlerts(outages, o.cluster.name)
	bulk := &bulkAPI{o.cluster, o.metrics, cfg.Compression == "gzip"}
	o.queue = newQueue(cfg.Bulk, func(ctx context.Context, r *request) reply {
		if f := o.pulse.beat(time.Now()); f != nil {
			return reply{fault: f}
		}
		return bulk.send(ctx, r)
	}, o.metrics)
	o.pulse.last, o.pulse.woke = time.Now(), o.reportFreeze
	o.open, o.stop = context.WithCancel(context.Background())
	o.repeat(time.Minute, func(context.Context, time.Time) { _ = o.pulse.beat(time.Now()) })
	// This starts late, so that an indexer back from a long stop first loads the states that it needs.
	o.repeat(time.Hour, o.tidy)
	return o, nil
}

// repeat runs a job in the background after each interval, until Close.
func (o *Engine) repeat(interval time.Duration, job func(context.Context, time.Time)) {
	o.background.Go(func() {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for {
			select {
			case <-o.open.Done():
				return
			case now := <-ticker.C:
				job(o.open, now)
			}
		}
	})
}

// Prepare installs the schema's templates.
func (o *Engine) Prepare(ctx context.Context, schema *route.Schema) error {
	err := o.alerts.retry(ctx, func() *fault { return o.ensureTemplates(ctx, schema) })
	if err == nil && o.watch != nil {
		o.watch.schema.Store(schema)
		o.watch.sweep(ctx)
	}
	return err
}

// Close ends the background work. No other call may be running.
func (o *Engine) Close() error {
	o.stop()
	o.background.Wait()
	o.cluster.close()
	return nil
}

// warn logs a message the first time that it comes up.
func (o *Engine) warn(message string) {
	if _, seen := o.warned.LoadOrStore(message, true); !seen {
		o.log.Warn(message)
	}
}
