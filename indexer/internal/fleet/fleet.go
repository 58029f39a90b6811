// Package fleet knows the state of every host and partition. It reads the hosts'
// heartbeats (heartbeats.go) into a roster (roster.go), asks Kafka about the
// consumer group (partitions.go), reads the indexers' reports (replicas.go), and judges them all (report.go).
// The result is shown as a table (print.go), a web page (page.go) and metrics (metrics.go).
// It changes nothing, except in forget.go and reporter.go.
package fleet

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/health"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/kafka"
	"github.com/tailrace-logs/tailrace/internal/format/heartbeat"
	"github.com/tailrace-logs/tailrace/internal/kafkaclient"
	"github.com/tailrace-logs/tailrace/internal/outage"
)

const (
	refreshEvery = 5 * time.Second
	// A refresh that is cut short loses nothing: the next goes on from there.
	refreshTimeout = 20 * time.Second
	// The fleet's charts have a point for each refresh of the last hour.
	fleetPoints = int(time.Hour / refreshEvery)
	// memoryPerHost is the share of limits.memory that admits one more host. A host takes about an eighth of it.
	memoryPerHost = 8 << 10
)

// Options say which fleet to look at.
type Options struct {
	Connection *kafkaclient.Connection
	Topics     []string
	Group      string
	// Checkpoint is how often the group commits.
	Checkpoint time.Duration
	// Memory is the indexer's limit, which bounds the number of hosts.
	Memory int64
	// LogText says to whom the page shows failing lines.
	LogText  health.LogText
	Indexers Indexers
}

// Fleet is safe to share, but only one goroutine may refresh it.
type Fleet struct {
	Options
	// Outages are the view's own, so that they never make an indexer unready.
	Outages  *outage.Tracker
	Admin    *kadm.Client
	progress atomic.Uint64
	// next has the offset of the next heartbeat to read in each partition.
	next source.Offsets
	// backlogs tell how long the uncommitted chunks of each partition have waited.
	backlogs map[source.Partition]*heartbeat.BacklogAge
	replicas replicas

	mu     sync.Mutex
	roster roster
	// asOf is when all heartbeats had last been read. Hosts are judged as of
	// then, so that a reader which is cut off does not call them silent.
	asOf       time.Time
	partitions []Partition
	history    []Point
	faults     struct{ heartbeats, partitions error }
	// health has all log text, and healthNotices say what it lacks.
	health        health.Overview
	healthNotices []string
}

// New does not connect yet.
func New(options Options) (*Fleet, error) {
	outages := outage.NewTracker(zap.NewNop())
	client, err := options.Connection.NewClient(kafka.ClientName, outages)
	if err != nil {
		return nil, err
	}
	return &Fleet{
		Options: options, Outages: outages, Admin: kadm.NewClient(client), next: source.Offsets{},
		roster:   roster{limit: int(options.Memory / memoryPerHost), hosts: map[string]*host{}},
		replicas: replicas{reports: map[string]*health.Report{}, stored: map[string]*health.Report{}},
		health:   health.Merge(nil, nil, time.Time{}),
	}, nil
}

// Close drops the connections.
func (f *Fleet) Close() { f.Admin.Close() }

// Progress grows while heartbeats are being read.
func (f *Fleet) Progress() uint64 { return f.progress.Load() }

// Refresh reads what is new. It fails if the heartbeats cannot be read; other faults become notices.
func (f *Fleet) Refresh(ctx context.Context) error {
	began := time.Now()
	err := f.kafkaFault(f.readHeartbeats(ctx))
	// While Kafka is away, further questions would only delay the news of that.
	isAway := err != nil && (ctx.Err() != nil || f.Outages.Err() != nil)
	partitions, partitionsErr := f.partitions, err
	if !isAway {
		described, fault := f.describePartitions(ctx, time.Now())
		if fault == nil {
			partitions = described
		}
		partitionsErr = f.kafkaFault(fault)
	}
	overview, notices := f.judgeIndexers(ctx, !isAway)

	f.mu.Lock()
	defer f.mu.Unlock()
	f.partitions = partitions
	f.health, f.healthNotices = overview, notices
	f.faults.heartbeats, f.faults.partitions = err, partitionsErr
	if err == nil {
		f.asOf = began
		for id := range f.next {
			f.roster.reach(id, began)
		}
		f.roster.expire(began)
		totals := f.totals()
		f.history = appendPoint(f.history, fleetPoints, newPoint(began, totals.Rate, totals.BehindBytes, totals.WaitingChunks))
	}
	return err
}

// Follow refreshes until ctx ends.
func (f *Fleet) Follow(ctx context.Context) {
	ticker := time.NewTicker(refreshEvery)
	defer ticker.Stop()
	for ctx.Err() == nil {
		brief, cancel := context.WithTimeout(ctx, refreshTimeout)
		_ = f.Refresh(brief) // reports carry the fault
		cancel()
		select {
		case <-ctx.Done():
		case <-ticker.C:
		}
	}
}

// Point is a moment in a chart. It is small, since each host has many.
type Point struct {
	Time    uint32  `json:"time"`
	Rate    float32 `json:"rate"`
	Behind  float32 `json:"behind"`
	Waiting float32 `json:"waiting"`
}

func newPoint(at time.Time, rate, behind uint64, waiting int64) Point {
	return Point{uint32(at.Unix()), float32(rate), float32(behind), float32(waiting)}
}

func appendPoint(points []Point, limit int, point Point) []Point {
	if len(points) == limit {
		points = slices.Delete(points, 0, 1)
	}
	return append(points, point)
}
