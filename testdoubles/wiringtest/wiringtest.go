// Package wiringtest gives tests a config whose Kafka runs in the process and whose output is a folder.
package wiringtest

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/internal/kafkaclient"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

// Rig is a config file with its servers.
type Rig struct {
	Config string
	Broker *kfake.Cluster
	t      *testing.T
	// dir is the output's folder.
	dir string
}

// New starts a broker whose topic holds one whole file, /var/log/app.log on web-1, with that text.
func New(t *testing.T, text string) *Rig {
	r := &Rig{Config: filepath.Join(t.TempDir(), "indexer.yaml"), t: t, dir: t.TempDir()}
	var err error
	r.Broker, err = kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, kafkaclient.DefaultTopic))
	r.Must(err)
	t.Cleanup(r.Broker.Close)
	r.Configure("")

	origin, err := (&chunkpb.Origin{Host: "web-1", Source: "app", Path: "/var/log/app.log", Encoding: "utf-8", Timezone: "UTC"}).MarshalVT()
	r.Must(err)
	stream := chunk.StreamID{1}
	value, err := (&chunkpb.Chunk{Version: chunk.Version, Stream: stream[:], Origin: origin, ReadTime: time.Now().UnixMilli(), Data: []byte(text), Final: true}).MarshalVT()
	r.Must(err)
	client, err := kgo.NewClient(kgo.SeedBrokers(r.Broker.ListenAddrs()...))
	r.Must(err)
	defer client.Close()
	r.Must(client.ProduceSync(t.Context(), &kgo.Record{Topic: kafkaclient.DefaultTopic, Key: stream[:], Value: value}).FirstErr())
	return r
}

// Must ends the test on an error.
func (r *Rig) Must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// Configure writes the config file, with further top-level keys.
func (r *Rig) Configure(yaml string) {
	text := fmt.Sprintf("kafka: {brokers: [%q]}\nfile: {dir: %q}\nhttp: ''\ncheckpoint: 100ms\n%s\n", r.Broker.ListenAddrs()[0], r.dir, yaml)
	r.Must(os.WriteFile(r.Config, []byte(text), 0o600))
}

// Written gives all that the output holds for the indices whose names begin with the prefix.
func (r *Rig) Written(prefix string) string {
	paths, err := filepath.Glob(filepath.Join(r.dir, prefix+"*"))
	r.Must(err)
	var all []byte
	for _, path := range paths {
		text, err := os.ReadFile(path)
		r.Must(err)
		all = append(all, text...)
	}
	return string(all)
}
