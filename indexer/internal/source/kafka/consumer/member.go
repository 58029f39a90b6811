// Package consumer is a member of the indexers' consumer group. It fetches under a byte budget (fetch.go,
// backlog.go), and at each rebalance (rebalance.go) gives every assigned partition a goroutine (worker.go),
// which runs the partition's owner and sends its commits (commit.go).
package consumer

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/zap"
	"golang.org/x/time/rate"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
	"github.com/tailrace-logs/tailrace/indexer/internal/partition"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/internal/kafkaclient"
	"github.com/tailrace-logs/tailrace/internal/outage"
)

// Under a rate, the fetched records are held to what it allows in ratedSeconds, or to leastRatedBytes if that is more.
const ratedSeconds, leastRatedBytes = 4, 64 << 10

// Options say what to consume, and how.
type Options struct {
	Connection     *kafkaclient.Connection
	Topics         []string
	Group          string
	SessionTimeout time.Duration
	// Checkpoint is how often each partition is committed.
	Checkpoint time.Duration
	// FetchBytes bounds the decompressed records that wait for their owners.
	FetchBytes int64
	// From, where it names a partition that has no commit, is where to begin.
	From source.Offsets
	// Once stops at Ends, or without them at the end offsets seen at the start.
	Once bool
	Ends source.Offsets
	// Rate, if set, bounds the bytes of records read in a second.
	Rate *rate.Limiter
	// Holds, if set, lets another program stop the group for a moment.
	Holds *state.HoldWatcher
}

// Member is one indexer's place in the consumer group.
type Member struct {
	Options
	owners  *partition.Shared
	pool    *deliver.Pool
	log     *zap.Logger
	outages *outage.Tracker

	progress atomic.Uint64
	left     atomic.Int64 // as Left gives it
	lag      *prometheus.GaugeVec
	joined   atomic.Pointer[kgo.Client] // of the latest session
}

// NewMember does not connect yet.
func NewMember(options Options, owners *partition.Shared, pool *deliver.Pool, log *zap.Logger, outages *outage.Tracker, registry prometheus.Registerer) *Member {
	if options.Rate != nil {
		// The rate is paid for after each poll, so a poll must hold no more than a moment's worth.
		options.FetchBytes = min(options.FetchBytes, max(ratedSeconds*int64(options.Rate.Limit()), leastRatedBytes))
	}
	m := &Member{
		Options: options, owners: owners, pool: pool, log: log, outages: outages,
		lag: promauto.With(registry).NewGaugeVec(prometheus.GaugeOpts{
			Name: "tailrace_indexer_lag_chunks", Help: "Records not yet read, in each partition that this replica owns.",
		}, []string{"topic", "partition"}),
	}
	m.left.Store(-1)
	return m
}

// ID is the group's name for this member, or "" until it has joined.
func (m *Member) ID() (id string) {
	if client := m.joined.Load(); client != nil {
		id, _ = client.GroupMetadata()
	}
	return id
}

// Left counts, under Once, the records that the whole group has still to read, or is -1 until that is known.
func (m *Member) Left() int64 { return m.left.Load() }

// Progress grows whenever this member, or under Once its group, gets work done.
func (m *Member) Progress() uint64 { return m.progress.Load() + m.pool.Progress() }

func (m *Member) groupSubject() string { return "Kafka consumer group " + m.Group }

var (
	errTopicChanged = errors.New("a topic is gone, or has another id")
	errCaughtUp     = errors.New("the group has reached the end offsets")
)

// Run consumes until ctx ends, or under Once until the group has caught up.
// Either way it checkpoints and leaves the group. It gives nil only in the second case.
func (m *Member) Run(ctx context.Context) error {
	for {
		err := m.runSession(ctx)
		if errors.Is(err, errCaughtUp) {
			return nil
		}
		// The next session's owners find out what has happened, and report it.
		if !errors.Is(err, errTopicChanged) && !errors.Is(err, partition.ErrRewound) {
			return err
		}
		m.log.Info("joining the group again", zap.Error(err))
	}
}
