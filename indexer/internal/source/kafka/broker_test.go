package kafka

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/internal/kafkaclient"
	"github.com/tailrace-logs/tailrace/internal/outage"
)

var first, second = source.Partition{Topic: "logs"}, source.Partition{Topic: "logs", Number: 1}

// fakeBroker has the topic "logs".
type fakeBroker struct {
	*kfake.Cluster
	t      *testing.T
	client *kgo.Client
	reader Reader
}

func newFakeBroker(t *testing.T, partitions int32) *fakeBroker {
	cluster := kfake.MustCluster(kfake.NumBrokers(1), kfake.SeedTopics(partitions, "logs"))
	t.Cleanup(cluster.Close)
	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchCompression(kgo.ZstdCompression()))
	must(t, err)
	t.Cleanup(client.Close)
	return &fakeBroker{cluster, t, client, Reader{
		Cluster:    Cluster{Admin: kadm.NewClient(client), Topics: []string{"logs"}},
		Connection: &kafkaclient.Connection{Brokers: cluster.ListenAddrs()}, Outages: outage.NewTracker(zap.NewNop()),
	}}
}

// produce makes a batch of each record.
func (b *fakeBroker) produce(records ...*kgo.Record) {
	b.t.Helper()
	for _, record := range records {
		must(b.t, b.client.ProduceSync(b.t.Context(), record).FirstErr())
	}
}

func (b *fakeBroker) send(id source.Partition, values ...string) {
	b.t.Helper()
	for _, value := range values {
		b.produce(&kgo.Record{Topic: id.Topic, Partition: id.Number, Value: []byte(value)})
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
