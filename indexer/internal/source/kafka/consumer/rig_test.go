package consumer_test

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/file"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
	"github.com/tailrace-logs/tailrace/indexer/internal/partition"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/kafka"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/kafka/consumer"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/internal/kafkaclient"
	"github.com/tailrace-logs/tailrace/internal/outage"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
	"github.com/tailrace-logs/tailrace/proto/statepb"
)

const (
	topic, group = "logs", "indexers"
	// patience ends a test that hangs.
	patience = 30 * time.Second
)

// rig is a fake broker and a folder of documents, which the members of one group share.
type rig struct {
	*testing.T
	broker *kfake.Cluster
	admin  *kadm.Client
	dir    string
	output *file.Output
	log    *zap.Logger
	logged *observer.ObservedLogs

	mu      sync.Mutex
	letters []*statepb.DeadLetter
}

func newRig(t *testing.T, partitions int32, options ...kfake.Opt) *rig {
	t.Parallel()
	core, logged := observer.New(zap.InfoLevel)
	r := &rig{T: t, dir: t.TempDir(), log: zap.New(core), logged: logged}
	r.broker = kfake.MustCluster(append([]kfake.Opt{kfake.NumBrokers(1), kfake.SeedTopics(partitions, topic)}, options...)...)
	t.Cleanup(r.broker.Close)
	r.admin = kadm.NewClient(r.client())
	var err error
	r.output, err = file.Open(file.Config{Dir: r.dir}, r.log, outage.NewTracker(r.log))
	r.must(err)
	t.Cleanup(func() { r.output.Close() })
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) client(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(r.broker.ListenAddrs()...), kgo.RecordPartitioner(kgo.ManualPartitioner()))...)
	r.must(err)
	r.Cleanup(client.Close)
	return client
}

// line gives a record that holds a file of one line.
func (r *rig) line(number int32, text string) *kgo.Record {
	origin, err := (&chunkpb.Origin{Host: "web-1", Source: "app"}).MarshalVT()
	r.must(err)
	value, err := (&chunkpb.Chunk{
		Version: chunk.Version, Stream: []byte(rand.Text()[:12]), Origin: origin, ReadTime: time.Now().UnixMilli(), Data: []byte(text + "\n"),
	}).MarshalVT()
	r.must(err)
	return &kgo.Record{Topic: topic, Partition: number, Value: value}
}

// send uses a new client, which knows the topic as it is now.
func (r *rig) send(number int32, texts ...string) {
	client := r.client()
	for _, text := range texts {
		r.must(client.ProduceSync(r.Context(), r.line(number, text)).FirstErr())
	}
}

// Put implements deliver.DeadLetters.
func (r *rig) Put(_ context.Context, letters []*statepb.DeadLetter) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.letters = append(r.letters, letters...)
	return nil
}

// member fills in the options that a test leaves out. Unless it says otherwise, no checkpoint comes by the clock.
func (r *rig) member(options consumer.Options) *consumer.Member {
	options.Connection = &kafkaclient.Connection{Brokers: r.broker.ListenAddrs()}
	options.Topics, options.Group = []string{topic}, group
	options.SessionTimeout = patience
	options.Checkpoint = cmp.Or(options.Checkpoint, time.Hour)
	options.FetchBytes = cmp.Or(options.FetchBytes, 8<<20)
	set, err := pipeline.Compile(nil, pipeline.Options{Log: r.log})
	r.must(err)
	rules := state.NewRules(r.output, pipeline.Options{Log: r.log})
	r.must(rules.Publish(r.Context(), set))
	seal, err := partition.NewStateCipher(nil)
	r.must(err)
	registry := prometheus.NewRegistry()
	metrics := partition.NewMetrics(registry)
	owners := &partition.Shared{
		Store: r.output, Rules: rules, Cipher: seal, Cache: &partition.CacheBudget{Limit: 8 << 20}, Metrics: metrics, NewGeneration: rand.Text,
		Scope: partition.Everything{Indexed: r.output, Metrics: metrics, Log: r.log},
	}
	return consumer.NewMember(options, owners, deliver.NewPool(r.output, r, 8<<20, registry), r.log, outage.NewTracker(r.log), registry)
}

// once runs a member until its group has caught up.
func (r *rig) once(options consumer.Options) {
	r.Helper()
	ctx, cancel := context.WithTimeout(r.Context(), patience)
	defer cancel()
	options.Once = true
	member := r.member(options)
	r.must(member.Run(ctx))
	if member.Left() != 0 {
		r.Fatalf("%d records are left", member.Left())
	}
}

// start runs a member until stop is called, or the test ends.
func (r *rig) start(options consumer.Options) (stop func()) {
	member := r.member(options)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		if err := member.Run(ctx); !errors.Is(err, context.Canceled) {
			r.Errorf("the member ended with %v", err)
		}
	})
	stop = func() {
		cancel()
		running.Wait()
	}
	r.Cleanup(stop)
	return stop
}

func (r *rig) waitFor(what string, done func() bool) {
	r.Helper()
	for began := time.Now(); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Since(began) > patience {
			r.Fatalf("waited in vain for %s; the documents are %q, and the log is %v", what, r.messages(), r.logged.All())
		}
	}
}

func (r *rig) waitForLog(snippet string, count int) {
	r.Helper()
	r.waitFor(snippet, func() bool { return r.logged.FilterMessageSnippet(snippet).Len() >= count })
}

// messages gives every write, in sorted order. The files only grow, so a record that was read twice shows twice.
func (r *rig) messages() (messages []string) {
	names, err := filepath.Glob(filepath.Join(r.dir, "*.ndjson"))
	r.must(err)
	for _, name := range names {
		text, err := os.ReadFile(name)
		r.must(err)
		for line := range strings.Lines(string(text)) {
			var document struct{ Message string }
			if json.Unmarshal([]byte(line), &document) == nil && document.Message != "" {
				messages = append(messages, document.Message)
			}
		}
	}
	slices.Sort(messages)
	return messages
}

func (r *rig) waitForMessages(want ...string) {
	r.Helper()
	r.waitFor(fmt.Sprint(want), func() bool { return slices.Equal(r.messages(), want) })
}

func (r *rig) group() kafka.Group {
	g, err := kafka.Cluster{Admin: r.admin, Topics: []string{topic}}.Group(r.Context(), group)
	r.must(err)
	return g
}

// expectCommits compares the committed offsets of the first partitions.
func (r *rig) expectCommits(want ...int64) {
	r.Helper()
	commits := r.group().Commits
	for number, offset := range want {
		if got := commits[numbered(number)].Offset; got != offset {
			r.Errorf("partition %d is committed at %d, not %d", number, got, offset)
		}
	}
}

func numbered(number int) source.Partition {
	return source.Partition{Topic: topic, Number: int32(number)}
}
