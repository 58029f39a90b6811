package fleet

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/kafka"
	"github.com/tailrace-logs/tailrace/internal/format/heartbeat"
	"github.com/tailrace-logs/tailrace/internal/kafkaclient"
	"github.com/tailrace-logs/tailrace/internal/outage"
)

var (
	errNoHeartbeat = errors.New("an indexer learns Kafka's time from the heartbeats, and none came that the broker's clock had dated")
	errHeard       = errors.New("a heartbeat told the time")
)

// OwnSkew is how far this machine's clock is ahead of the brokers', to within the interval of the heartbeats.
// If the newest of those looks old, it waits for the next, since either the clock is fast or no agent runs.
func OwnSkew(ctx context.Context, connection *kafkaclient.Connection, admin *kadm.Client, chunkTopic string) (skew time.Duration, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, heartbeat.Interval+5*time.Second, errNoHeartbeat)
	defer cancel()
	starts, ends, err := kafka.Extent(ctx, admin, heartbeat.Topic(chunkTopic).Name)
	if err != nil {
		return 0, err
	}
	newest := source.Offsets{}
	for id, end := range ends {
		if end > starts[id] {
			newest[id] = end - 1
		}
	}
	if len(newest) == 0 {
		return 0, errNoHeartbeat
	}
	browser := kafka.Browser{Connection: connection, Outages: outage.NewTracker(zap.NewNop()), From: newest}
	err = browser.Read(ctx, func(id source.Partition, record *kgo.Record) error {
		skew = time.Since(record.Timestamp)
		if kafkaclient.DatedByBroker(record) && (skew < kafkaclient.NotableSkew || record.Offset >= ends[id]) {
			return errHeard
		}
		return nil
	})
	if errors.Is(err, errHeard) {
		return skew, nil
	}
	return 0, err
}
