package ship

import (
	"context"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/settings"
	"github.com/tailrace-logs/tailrace/internal/outage"
)

func TestRecordsStayInOrderThroughLeaderChanges(t *testing.T) {
	for _, codec := range []string{"zstd", "snappy", "lz4", "none"} {
		t.Run(codec, func(t *testing.T) {
			t.Parallel()
			cluster := kfake.MustCluster(kfake.NumBrokers(3))
			defer cluster.Close()
			producer, err := NewProducer(settings.Kafka{Brokers: cluster.ListenAddrs(), Compression: codec}, outage.NewTracker(zap.NewNop()))
			if err != nil {
				t.Fatal(err)
			}
			defer producer.Close()
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			value := func(i int) []byte { return append(make([]byte, 100_000), byte(i)) }
			for i := range 4 {
				if err := producer.Send(ctx, "logs", []Record{{Value: value(i), Partition: 5}}); err != nil {
					t.Fatal(err)
				}
				if err := cluster.MoveTopicPartition("logs", 5, int32(i%3)); err != nil {
					t.Fatal(err)
				}
			}
			consumer, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.ConsumeTopics("logs"))
			if err != nil {
				t.Fatal(err)
			}
			defer consumer.Close()
			for next := 0; next < 4 && !t.Failed(); {
				fetches := consumer.PollFetches(ctx)
				if err := fetches.Err(); err != nil {
					t.Fatal(err)
				}
				fetches.EachRecord(func(record *kgo.Record) {
					if string(record.Value) != string(value(next)) || record.Partition != 5 {
						t.Errorf("record %d differs, or is in partition %d", next, record.Partition)
					}
					next++
				})
			}
		})
	}
}
