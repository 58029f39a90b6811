package deadletter

import (
	"context"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
	"github.com/tailrace-logs/tailrace/internal/kafkaclient"
	"github.com/tailrace-logs/tailrace/internal/outage"
	"github.com/tailrace-logs/tailrace/proto/statepb"
)

const (
	// Version is the format of most letters.
	Version = 1
	// joinedVersion is that of a document that a later stream has changed, whose place the first release would misjudge.
	joinedVersion = 3
	// MaxBytes is the largest record of the topic. A letter that is larger, or larger than the topic allows, goes in parts.
	MaxBytes = 32 << 20
)

// Topic is the dead-letter topic. It is created when the first letter comes.
type Topic struct {
	client  *kgo.Client
	topic   kafkaclient.Topic
	log     *zap.Logger
	outages *outage.Tracker
	count   prometheus.Counter
	// warning is logged only now and then, since a closed index refuses every batch.
	warning rate.Sometimes
	total   atomic.Int64

	// turn is held for each write, or the client would join two into a batch beyond maxBytes. It guards the rest.
	turn   *semaphore.Weighted
	exists bool
	clock  kafkaclient.Clock
	// maxBytes is what one write may hold. It falls when the topic refuses one.
	maxBytes int
}

// Layout says how the topic is created.
func Layout(name string) kafkaclient.Topic {
	const day = 24 * time.Hour
	var sizes []string
	for size := MaxBytes; size > 1<<20; size /= 2 {
		sizes = append(sizes, strconv.Itoa(size))
	}
	return kafkaclient.Topic{Name: name, Partitions: 1, Settings: []kafkaclient.Setting{
		{Name: "cleanup.policy", Values: []string{"delete"}},
		{Name: "retention.ms", Values: append([]string{"-1"}, kafkaclient.Milliseconds(3650*day, 365*day, 90*day, 30*day, 14*day)...)},
		{Name: "retention.bytes", Values: []string{"-1"}},
		{Name: "max.message.bytes", Values: sizes},
		kafkaclient.BrokerTime,
	}}
}

// Open does not connect yet.
func Open(connection *kafkaclient.Connection, name string, log *zap.Logger, outages *outage.Tracker, registry prometheus.Registerer) (*Topic, error) {
	client, err := connection.NewClient("tailrace-indexer", outages, kgo.DefaultProduceTopic(name),
		kgo.ProducerBatchMaxBytes(MaxBytes), kgo.ProducerBatchCompression(kgo.SnappyCompression()), kgo.AllowIdempotentProduceCancellation())
	if err != nil {
		return nil, err
	}
	return &Topic{
		client: client, topic: Layout(name), log: log, outages: outages, warning: rate.Sometimes{Interval: time.Minute},
		turn: semaphore.NewWeighted(1), clock: kafkaclient.Clock{Client: client, Topic: name}, maxBytes: MaxBytes,
		count: promauto.With(registry).NewCounter(prometheus.CounterOpts{
			Name: "tailrace_indexer_dead_letters_total", Help: "Records and documents set aside in the dead-letter topic.",
		}),
	}, nil
}

// Close drops the connections.
func (t *Topic) Close() { t.client.Close() }

func versionOf(letter *statepb.DeadLetter) uint32 {
	if regroup.MostCarried(letter.GetDocument().GetVersion()) > 0 {
		return joinedVersion
	}
	return Version
}

// Put returns once the letters are durable. It fails only when ctx ends.
func (t *Topic) Put(ctx context.Context, letters []*statepb.DeadLetter) error {
	records := make([]record, len(letters))
	for i, letter := range letters {
		letter.Version = versionOf(letter)
		records[i].value, _ = letter.MarshalVT() // Its fields cannot fail to encode.
	}
	if err := t.write(ctx, records); err != nil {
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
