// Package writer copies a topic's records to the archive, as a member of a consumer group of its own.
//
// The group only shares out the partitions (group.go). Kafka is the buffer: one goroutine watches how much waits in
// each partition (watch.go, wait.go), and another takes one partition's range at a time and makes an object of it (copy.go).
// The objects are the record of progress, and the commits only save searching for the last (resume.go). So a kill or a
// rebalance at any moment loses nothing, and at worst leaves two objects that overlap.
package writer

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/source/archive"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/kafka"
	"github.com/tailrace-logs/tailrace/internal/kafkaclient"
	"github.com/tailrace-logs/tailrace/internal/outage"
)

// Options say what to archive.
type Options struct {
	Archive    *archive.Archive
	Connection *kafkaclient.Connection
	// Group is kafka.group, after which the archive's own is named.
	Group          string
	SessionTimeout time.Duration
	// Once archives at once up to the end offsets seen at the start, and stops.
	Once bool
}

// Writer is one indexer's share of the archiving.
type Writer struct {
	Options
	// Outages are the archive's alone, so that they neither fail the indexer's probes nor end its commands.
	Outages *outage.Tracker

	log *zap.Logger
	// connections takes the faults of connections to Kafka, which the indexer's other clients log already.
	connections *outage.Tracker
	claims      *claims
	metrics     *metrics
	progress    atomic.Uint64
}

// New does not connect yet.
func New(o Options, log *zap.Logger, registry prometheus.Registerer) *Writer {
	w := &Writer{Options: o, Outages: outage.NewTracker(log), log: log, connections: outage.NewTracker(zap.NewNop()), claims: newClaims()}
	w.metrics = newMetrics(registry, w.claims, w.Outages)
	return w
}

// Progress grows whenever this writer, or under Once its group, gets work done.
func (w *Writer) Progress() uint64 { return w.progress.Load() }

var (
	errTopicChanged = errors.New("a topic is gone, or has another id")
	errCaughtUp     = errors.New("the group has reached the end offsets")
)

// Run archives until ctx ends, or under Once until the group has caught up. It gives nil only in the second case.
func (w *Writer) Run(ctx context.Context) error {
	for {
		switch err := w.runSession(ctx); {
		case errors.Is(err, errCaughtUp):
			return nil
		case !errors.Is(err, errTopicChanged):
			return err
		}
	}
}

// session is a membership for as long as the topics stay the same ones.
type session struct {
	*Writer
	admin *kadm.Client
	// These are as they were when the session began.
	cluster string
	topics  kadm.TopicDetails
}

const kafkaSubject = "Kafka, for the archive,"

// kafkaGrace is how many tries may fail before that is an outage, since elections and rebalances fail a few by design.
const kafkaGrace = 6

func (w *Writer) runSession(ctx context.Context) error {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	client, err := w.Connection.NewClient(kafka.ClientName, w.connections)
	if err != nil {
		return err
	}
	defer client.Close()
	s := &session{Writer: w, admin: kadm.NewClient(client)}
	for _, topic := range w.Archive.Topics {
		if _, err := kafkaclient.ChunkTopic(topic).Ensure(ctx, client, w.Outages); err != nil {
			return err
		}
	}
	watcher := &watcher{session: s}
	if err := w.Outages.RetryWithGrace(ctx, kafkaSubject, kafkaGrace, func() error { return watcher.begin(ctx) }); err != nil {
		return err
	}
	if watcher.group, err = s.join(); err != nil {
		return err
	}
	defer watcher.group.leave()
	var copying sync.WaitGroup
	copying.Go(func() { (&copier{session: s}).run(ctx) })
	end(watcher.run(ctx))
	w.claims.dropAll()
	copying.Wait()
	return context.Cause(ctx)
}

// hasChanged says whether a topic is another than when the session began.
func (s *session) hasChanged(now kadm.TopicDetail) bool {
	return errors.Is(now.Err, kerr.UnknownTopicOrPartition) || now.Err == nil && now.ID != s.topics[now.Topic].ID
}
