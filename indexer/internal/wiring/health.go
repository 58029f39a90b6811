package wiring

import (
	"cmp"
	"context"
	"crypto/rand"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/forward"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/elastic"
	"github.com/tailrace-logs/tailrace/indexer/internal/fleet"
	"github.com/tailrace-logs/tailrace/indexer/internal/health"
	"github.com/tailrace-logs/tailrace/indexer/internal/settings"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/archive/writer"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/kafka/consumer"
	"github.com/tailrace-logs/tailrace/internal/cli"
	"github.com/tailrace-logs/tailrace/internal/format/heartbeat"
	"github.com/tailrace-logs/tailrace/internal/outage"
)

const (
	// engineCheckEvery is how soon an idle indexer sees that the engine has changed.
	engineCheckEvery = 5 * time.Second
	// The archive and forwarding are lagging after these, as their alerts have it.
	archiveLate, forwardLate = 2 * time.Hour, time.Minute
)

// replica gathers the health of a live indexer from its parts, each of which is nil until it has started.
type replica struct {
	identity health.Report
	ledger   *health.Ledger
	outages  *outage.Tracker

	member    atomic.Pointer[consumer.Member]
	archive   atomic.Pointer[writer.Writer]
	forwarder atomic.Pointer[forward.Forwarder]
	engine    atomic.Pointer[health.Engine]
}

func newReplica(s *settings.Settings, outages *outage.Tracker) *replica {
	host, _ := os.Hostname() // Without one, its id still tells it apart.
	r := &replica{
		identity: health.Report{Version: health.Version, Group: s.Kafka.Group, ID: rand.Text(), Host: host, Release: cli.Version, Started: time.Now()},
		ledger:   health.NewLedger(s.Rules), outages: outages,
	}
	r.engine.Store(&health.Engine{State: health.Unknown, Problem: "it has not answered yet"})
	if s.File != nil {
		r.engine.Store(&health.Engine{State: health.OK})
	}
	return r
}

func (r *replica) report() *health.Report {
	report := r.identity
	report.Sent = time.Now()
	report.Rules, report.Pipelines = r.ledger.Sources(report.Sent)
	report.Engine = *r.engine.Load()
	if member := r.member.Load(); member != nil {
		report.Member = member.ID()
	}
	var forwarding error
	for _, fault := range r.outages.All() {
		switch engine, isEngines := elastic.ConditionIn(fault); {
		case isEngines && (report.Engine.State == health.OK || report.Engine.State == health.Unknown):
			report.Engine = engine
		case isEngines:
		case strings.HasPrefix(fault.Error(), forward.OutageSubject):
			forwarding = cmp.Or(forwarding, fault)
		case report.Problem == "":
			report.Problem = heartbeat.Clip(fault.Error())
		}
	}
	if w := r.archive.Load(); w != nil {
		chunks, waited := w.Lag()
		report.Archive = newLag(waited, archiveLate, w.Outages.Err())
		report.Archive.Waiting = chunks
	}
	if f := r.forwarder.Load(); f.Rules() != nil {
		report.Forward = newLag(time.Duration(f.LagSeconds())*time.Second, forwardLate, forwarding)
	}
	return &report
}

func newLag(waited, late time.Duration, fault error) *health.Lag {
	lag := &health.Lag{State: health.OK, Seconds: int64(waited.Seconds())}
	if fault != nil {
		lag.State, lag.Problem = health.Failing, fault.Error()
	} else if waited > late {
		lag.State = health.Lagging
	}
	return lag
}

func (r *replica) watchEngine(ctx context.Context, engine *elastic.Engine) {
	for {
		condition := engine.Condition(ctx, r.ledger.Rules().Schema())
		if ctx.Err() != nil {
			return
		}
		r.engine.Store(&condition)
		select {
		case <-ctx.Done():
		case <-time.After(engineCheckEvery):
		}
	}
}

// openQuietEngine connects apart from the indexing, so that its faults are neither logged nor make an indexer unready.
// It gives nil for a file output.
func openQuietEngine(s *settings.Settings) (*elastic.Engine, error) {
	if s.File != nil {
		return nil, nil //nolint:nilnil // A file output has no engine.
	}
	return elastic.New(s.Elasticsearch, zap.NewNop(), outage.NewTracker(zap.NewNop()), nil)
}

// reportHealth publishes this indexer's health until stop is called, and says where its own fleet view finds that.
func (s *Servers) reportHealth() (indexers fleet.Indexers, stop func(), err error) {
	engine, err := openQuietEngine(s.Settings)
	if err != nil {
		return indexers, nil, err
	}
	indexers.Own = s.replica.report
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	if engine != nil {
		indexers.Store = engine.Store
		running.Go(func() { s.replica.watchEngine(ctx, engine) })
	}
	reporter := &fleet.Reporter{Connection: &s.Kafka.Connection, Group: s.Kafka.Group, Log: s.Log, Report: s.replica.report, Store: indexers.Store}
	running.Go(func() { reporter.Run(ctx) })
	return indexers, func() {
		cancel()
		running.Wait()
		if engine != nil {
			_ = engine.Close() // It has nothing to flush.
		}
	}, nil
}
