// Package elastic writes documents and state to Elasticsearch or OpenSearch.
//
// A Write makes sure of its templates and indices (templates.go, indices.go),
// joins other writes in bulk requests (queue.go, turns.go, pace.go, ramp.go, bulk.go),
// and repeats what failed. verdict.go alone decides what an answer means.
package elastic

import (
	"context"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/output"
	"github.com/tailrace-logs/tailrace/internal/outage"
)

// Output implements output.Output.
type Output struct {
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

	stopExpiry context.CancelFunc
	expiry     sync.WaitGroup
}

var _ output.Output = (*Output)(nil)

// New takes a valid config, and does not connect yet. registerer may be nil.
func New(cfg Config, log *zap.Logger, outages *outage.Tracker, registerer prometheus.Registerer) (*Output, error) {
	o := &Output{config: cfg, log: log, metrics: newMetrics(registerer), checks: newChecks()}
	o.refreshes.turn = make(chan struct{}, 1)
	var err error
	// What answers after a break may be a new, empty cluster.
	if o.cluster, err = newCluster(&cfg, log, o.metrics, o.checks.forgetAll); err != nil {
		return nil, err
	}
	o.alerts = newAlerts(outages, o.cluster.name)
	o.queue = newQueue(cfg.Bulk, (&bulkAPI{o.cluster, o.metrics, cfg.Compression == "gzip"}).send, o.metrics)
	var ctx context.Context
	ctx, o.stopExpiry = context.WithCancel(context.Background())
	o.expiry.Go(func() { o.keepExpiring(ctx) })
	return o, nil
}

// Prepare installs the schema's templates.
func (o *Output) Prepare(ctx context.Context, schema *output.Schema) error {
	return o.alerts.retry(ctx, func() *fault { return o.ensureTemplates(ctx, schema) })
}

// Close ends the background work. No other call may be running.
func (o *Output) Close() error {
	o.stopExpiry()
	o.expiry.Wait()
	o.cluster.close()
	return nil
}

// warn logs a message the first time that it comes up.
func (o *Output) warn(message string) {
	if _, seen := o.warned.LoadOrStore(message, true); !seen {
		o.log.Warn(message)
	}
}
