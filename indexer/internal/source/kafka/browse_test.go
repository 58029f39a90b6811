package kafka

import (
	"context"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/internal/kafkaclient"
	"github.com/tailrace-logs/tailrace/internal/outage"
)

// If the client backed off after each refused batch, these fifteen polls would take a minute.
func TestABacklogThatCompressesWellIsBrowsedWithoutBackingOff(t *testing.T) {
	const records = 15 * browseBytes >> 19
	broker := kfake.MustCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "logs"))
	defer broker.Close()
	client, err := kgo.NewClient(kgo.SeedBrokers(broker.ListenAddrs()...), kgo.ProducerBatchCompression(kgo.ZstdCompression()))
	must(t, err)
	defer client.Close()
	value := make([]byte, 1<<19)
	for range records {
		client.Produce(t.Context(), &kgo.Record{Topic: "logs", Value: value}, nil)
	}
	must(t, client.Flush(t.Context()))
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	id := source.Partition{Topic: "logs"}
	browser := Browser{
		Connection: &kafkaclient.Connection{Brokers: broker.ListenAddrs()}, Outages: outage.NewTracker(zap.NewNop()),
		From: source.Offsets{id: 0}, Ends: source.Offsets{id: records},
	}
	read := 0
	err = browser.Read(ctx, func(source.Partition, *kgo.Record) error {
		read++
		return nil
	})
	if err != nil || read != records {
		t.Fatalf("read %d of %d records: %v", read, records, err)
	}
}
