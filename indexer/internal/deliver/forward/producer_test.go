package forward

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/internal/kafkaclient"
	"github.com/tailrace-logs/tailrace/internal/outage"
)

type bench struct {
	*testing.T
	*Forwarder
	cluster *kfake.Cluster
}

func newBench(t *testing.T) bench {
	t.Parallel()
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "json"))
	must(t, err)
	t.Cleanup(cluster.Close)
	rules, err := Compile([]Config{{Topic: "json"}}, nil, "")
	must(t, err)
	forwarder := New(&kafkaclient.Connection{Brokers: cluster.ListenAddrs()}, "group", outage.NewTracker(zap.NewNop()), nil)
	forwarder.Use(t.Context(), rules)
	return bench{t, forwarder, cluster}
}

func version(n uint64) []Record {
	return []Record{{Topic: "json", Version: n, Source: []byte("{}")}}
}

func stillOwner(context.Context) error { return nil }

// wantVersions reads up to the last of them.
func (b bench) wantVersions(isolation kgo.IsolationLevel, want ...string) {
	b.Helper()
	consumer, err := kgo.NewClient(kgo.SeedBrokers(b.cluster.ListenAddrs()...), kgo.ConsumeTopics("json"), kgo.FetchIsolationLevel(isolation))
	must(b.T, err)
	defer consumer.Close()
	var got []string
	for !slices.Contains(got, want[len(want)-1]) {
		for record := range consumer.PollFetches(b.Context()).RecordsAll() {
			got = append(got, string(record.Headers[0].Value))
		}
	}
	if !slices.Equal(got, want) {
		b.Errorf("the topic has the versions %v; want %v", got, want)
	}
}

func TestAFormerOwnerIsFenced(t *testing.T) {
	b := newBench(t)
	ctx, lose := context.WithCancel(t.Context())
	defer lose()
	var replaced atomic.Bool
	former := b.NewProducer(ctx, "logs", 0, func(context.Context) error {
		if replaced.Load() {
			lose()
			return errors.New("not a member")
		}
		return nil
	})
	<-former.Add(version(1))
	replaced.Store(true)
	present := b.NewProducer(t.Context(), "logs", 0, stillOwner)
	<-present.Add(version(3))
	<-former.Add(version(2))
	<-present.Add(version(4))
	b.wantVersions(kgo.ReadUncommitted(), "1", "3", "4")
}

func TestAnOwnerThatLosesThePartitionWhileTakingTheIDSendsNothing(t *testing.T) {
	b := newBench(t)
	present := b.NewProducer(t.Context(), "logs", 0, stillOwner)
	<-present.Add(version(2))
	ctx, lose := context.WithCancel(t.Context())
	defer lose()
	asked := 0
	former := b.NewProducer(ctx, "logs", 0, func(context.Context) error {
		asked++
		if asked > 1 {
			lose()
		}
		return ctx.Err()
	})
	<-former.Add(version(1))
	<-present.Add(version(3))
	b.wantVersions(kgo.ReadUncommitted(), "2", "3")
}

func TestAFailedTransactionIsSentAgain(t *testing.T) {
	b := newBench(t)
	b.cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.EndTxn}, Err: kerr.InvalidTxnState})
	producer := b.NewProducer(t.Context(), "logs", 0, stillOwner)
	<-producer.Add(version(1))
	<-producer.Add(version(2))
	b.wantVersions(kgo.ReadCommitted(), "1", "2")
	b.wantVersions(kgo.ReadUncommitted(), "1", "1", "2")
}

// Consumers depend on all of this, and compaction on a key's partition never changing.
func TestTheFormatOfRecords(t *testing.T) {
	whole := Record{Index: "app-2027.01", Stream: chunk.StreamID{1, 2, 3}, Offset: 300, Version: 24, Source: []byte(`{"message":"m","user":"kim","host":{"name":"web-1"}}`)}
	truncated, tombstone := whole, Record{Stream: whole.Stream, Offset: 300, Version: 25}
	truncated.truncate()
	var got []string
	for _, r := range encode([]Record{whole, truncated, tombstone}) {
		got = append(got, fmt.Sprintf("%x %s %s %s", hashStream(r.Key), r.Key, r.Headers, r.Value))
	}
	want := []string{
		`f838e8f0 -F72------------------3g [{version 24} {index app-2027.01}] {"message":"m","user":"kim","host":{"name":"web-1"}}`,
		`f838e8f0 -F72------------------3g [{version 24} {index app-2027.01} {truncated 52}] {"host":{"name":"web-1"},"message":"m"}`,
		`f838e8f0 -F72------------------3g [{version 25}] `,
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %#v", got)
	}
}
