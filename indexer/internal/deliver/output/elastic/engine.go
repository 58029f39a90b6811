// Package elastic keeps documents and state in Elasticsearch or OpenSearch.
//
// An Engine is the parts that callers use, each with one job:
//
//   - Sink writes documents, after templates and indexSetup have made their indices ready.
//   - Store keeps the indexer's state in an index.
//   - Searcher reads documents back.
//   - Indices looks up and deletes indices and aliases.
//   - Reindexer and AliasSwapper do a promote's copying and switching.
//   - Prober checks a cluster without changing it.
//
// They all send through the package client, and write through the package bulk.
package elastic

import (
	"context"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/elastic/bulk"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/elastic/client"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
	"github.com/tailrace-logs/tailrace/internal/outage"
)

// Engine connects the parts to one cluster, and runs their background work.
type Engine struct {
	*Sink
	*Store
	*Searcher
	*Indices
	*Reindexer
	*AliasSwapper
	*Prober

	*cluster
	open       context.Context //nolint:containedctx // ends the background work
	stop       context.CancelFunc
	background sync.WaitGroup
}

// cluster is what all parts share.
type cluster struct {
	client  *client.Client
	config  Config
	log     *zap.Logger
	metrics *metrics
	checks  *checkCache
	// warned holds the warnings that have been logged.
	warned sync.Map
}

// New takes a valid config, and does not connect yet. registerer may be nil.
func New(cfg Config, log *zap.Logger, outages *outage.Tracker, registerer prometheus.Registerer) (*Engine, error) {
	registerer = prometheus.WrapRegistererWithPrefix(metricPrefix, registerer)
	checks := newCheckCache()
	connected, err := client.New(&cfg.Connection, client.Options{
		Log: log, Outages: outages, Metrics: registerer, IdleConnections: cfg.Bulk.MaxInFlight + 4,
		OnNodeFailure: checks.forgetAll, // what answers next may be a new, empty cluster
	})
	if err != nil {
		return nil, err
	}
	c := &cluster{client: connected, config: cfg, log: log, metrics: newMetrics(registerer), checks: checks}
	replicas := &replicas{configured: cfg.Replicas}
	indices := &Indices{cluster: c, replicas: replicas}
	templates := &templates{cluster: c, replicas: replicas, indices: indices}
	setup := &indexSetup{cluster: c, indices: indices, templates: templates, replicas: replicas}
	searcher := &Searcher{cluster: c, indices: indices, scrolls: &scrolls{cluster: c}}
	writer := bulk.NewWriter(connected, cfg.Bulk, bulk.Options{
		Gzip: cfg.Compression == "gzip", Log: log, Metrics: registerer, IndexChanged: checks.forget, AwaitPromote: indices.awaitPromote,
	})
	e := &Engine{
		Sink:         &Sink{cluster: c, indices: indices, setup: setup, searcher: searcher, writer: writer, refreshes: newSharedRefresh()},
		Store:        &Store{cluster: c, indices: indices, templates: templates, replicas: replicas, searcher: searcher, writer: writer},
		Searcher:     searcher,
		Indices:      indices,
		Reindexer:    &Reindexer{cluster: c, indices: indices, setup: setup, writer: writer},
		AliasSwapper: &AliasSwapper{cluster: c, indices: indices},
		Prober:       &Prober{cluster: c, indices: indices, templates: templates, replicas: replicas},
		cluster:      c,
	}
	e.open, e.stop = context.WithCancel(context.Background())
	e.repeat(time.Minute, func(context.Context, time.Time) { writer.Tick() })
	// The first clean-up is an hour away, so that an indexer back from a long stop first loads the states that it needs.
	e.repeat(time.Hour, e.cleanUp)
	return e, nil
}

// Watch makes the engine report each index of the group that is deleted or restored while it is current, with
// the command that refills it. It checks in each Prepare, and then at the interval. Call it before any other method.
func (e *Engine) Watch(group, refill string, interval time.Duration) {
	watch := &indexWatch{
		cluster: e.cluster, indices: e.Indices, store: e.Store, searcher: e.Searcher,
		prefix: state.Key(indexRecordKind, group) + "/", refill: refill, lock: make(chan struct{}, 1),
	}
	e.Sink.setup.watch = watch
	e.repeat(interval, func(ctx context.Context, _ time.Time) { watch.checkAll(ctx) })
}

// Close ends the background work. No other call may be running.
func (e *Engine) Close() error {
	e.stop()
	e.background.Wait()
	e.client.Close()
	return nil
}

// repeat runs a job in the background after each interval, until Close.
func (e *Engine) repeat(interval time.Duration, job func(context.Context, time.Time)) {
	e.background.Go(func() {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for {
			select {
			case <-e.open.Done():
				return
			case now := <-ticker.C:
				job(e.open, now)
			}
		}
	})
}

// cleanUp deletes expired states, and the templates that reserved the names of deleted indices.
func (e *Engine) cleanUp(ctx context.Context, now time.Time) {
	if err := e.expire(ctx, now); err != nil && ctx.Err() == nil {
		e.log.Info("Old states were not deleted; the next try is in an hour", zap.Error(err))
	}
	if f := e.Store.templates.releaseNames(ctx); f != nil && ctx.Err() == nil {
		e.log.Info("The templates of deleted indices were not deleted; the next try is in an hour", zap.Error(f))
	}
}

// warn logs a message the first time that it comes up.
func (c *cluster) warn(message string) {
	if _, seen := c.warned.LoadOrStore(message, true); !seen {
		c.log.Warn(message)
	}
}

// distribution is that of the node that answered last.
func (c *cluster) distribution() distribution {
	return distribution{openSearch: c.client.IsOpenSearch()}
}
