// Package deadletter keeps what cannot be indexed in a Kafka topic that does not expire.
package deadletter

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/zap"
	"golang.org/x/time/rate"

	"github.com/tailrace-logs/tailrace/internal/kafka"
	"github.com/tailrace-logs/tailrace/internal/outage"
	"github.com/tailrace-logs/tailrace/proto/statepb"
)

const (
	// Version is the format of the letters that this release writes.
	Version = 1
	// MaxBytes is above the largest record that the indexer fetches and the largest event.
	MaxBytes = 32 << 20
)

// Topic is the dead-letter topic. It is created when the first letter comes.
type Topic struct {
	client  *kgo.Client
	topic   kafka.Topic
	exists  atomic.Bool
	log     *zap.Logger
	outages *outage.Tracker
	count   prometheus.Counter
	// warning is rare, since a closed index refuses every batch.
	warning rate.Sometimes
	total   atomic.Int64
}

// Layout says how the topic is created.
func Layout(name string) kafka.Topic {
	settings := map[string]string{"retention.ms": "-1", "retention.bytes": "-1", "cleanup.policy": "delete", "max.message.bytes": strconv.Itoa(MaxBytes)}
	return kafka.Topic{Name: name, Partitions: 1, Settings: settings}
}

// Open does not connect yet.
func Open(connection *kafka.Connection, name string, log *zap.Logger, outages *outage.Tracker, registry prometheus.Registerer) (*Topic, error) {
	client, err := connection.NewClient("tailrace-indexer", outages, kgo.DefaultProduceTopic(name),
		kgo.ProducerBatchMaxBytes(MaxBytes), kgo.ProducerBatchCompression(kgo.SnappyCompression()), kgo.AllowIdempotentProduceCancellation())
	if err != nil {
		return nil, err
	}
	return &Topic{
		client: client, topic: Layout(name), log: log, outages: outages, warning: rate.Sometimes{Interval: time.Minute},
		count: promauto.With(registry).NewCounter(prometheus.CounterOpts{
			Name: "tailrace_indexer_dead_letters_total", Help: "Records and documents set aside in the dead-letter topic.",
		}),
	}, nil
}

// Close drops the connections.
func (t *Topic) Close() { t.client.Close() }

// Put returns once the letters are durable. It fails only when ctx ends.
func (t *Topic) Put(ctx context.Context, letters []*statepb.DeadLetter) error {
	values := make([][]byte, len(letters))
	for i, letter := range letters {
		letter.Version = Version
		values[i], _ = letter.MarshalVT() // its fields cannot fail to encode
	}
	err := t.outages.Retry(ctx, "The dead-letter topic "+t.topic.Name, func() (err error) {
		values, err = t.produce(ctx, values)
		return err
	})
	if err != nil {
		return err
	}
	t.count.Add(float64(len(letters)))
	total := t.total.Add(int64(len(letters)))
	t.warning.Do(func() {
		t.log.Warn("set aside as dead letters; this is logged at most once a minute", zap.Int64("since_start", total), zap.String("in", t.topic.Name),
			zap.String("from", fmt.Sprintf("%s/%d", letters[0].Topic, letters[0].Partition)), zap.String("reason", letters[0].Reason))
	})
	return nil
}

// produce gives the values that failed.
func (t *Topic) produce(ctx context.Context, values [][]byte) (failed [][]byte, err error) {
	if !t.exists.Load() {
		t.client.PurgeTopicsFromClient(t.topic.Name) // the client would refuse a recreated topic
		if _, err := t.topic.Ensure(ctx, t.client, t.outages); err != nil {
			return values, err
		}
		t.exists.Store(true)
	}
	records := make([]*kgo.Record, len(values))
	for i, value := range values {
		records[i] = kgo.SliceRecord(value)
	}
	for _, result := range t.client.ProduceSync(ctx, records...) {
		if result.Err != nil {
			failed, err = append(failed, result.Record.Value), result.Err
		}
	}
	switch {
	case errors.Is(err, kerr.MessageTooLarge):
		err = fmt.Errorf("%w; set its max.message.bytes to %d", err, MaxBytes)
	case errors.Is(err, kerr.UnknownTopicID), errors.Is(err, kerr.UnknownTopicOrPartition):
		t.exists.Store(false)
	}
	return failed, err
}
