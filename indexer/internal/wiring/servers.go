// Package wiring puts the indexer's parts together as a config says. Servers is what the commands work
// on, and Run is the live indexer. Cat, Check, Preview, WithFleet and DeadLetters hand a config's parts
// to the packages that do those jobs.
package wiring

import (
	"context"
	"errors"
	"io"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/twmb/franz-go/pkg/kadm"
	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/forward"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/elastic"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/file"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
	"github.com/tailrace-logs/tailrace/indexer/internal/partition"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/heap"
	"github.com/tailrace-logs/tailrace/indexer/internal/reindex/replay"
	"github.com/tailrace-logs/tailrace/indexer/internal/settings"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/kafka"
	"github.com/tailrace-logs/tailrace/internal/endpoint"
	"github.com/tailrace-logs/tailrace/internal/outage"
)

// Servers is a config with its Kafka and its output. Opening them does not connect yet.
type Servers struct {
	*settings.Settings
	Log     *zap.Logger
	Outages *outage.Tracker
	Cluster kafka.Cluster

	Sink  output.Sink
	Store state.Store
	// Engine is nil unless the output is Elasticsearch.
	Engine *elastic.Engine
	Cipher *partition.StateCipher

	output    io.Closer
	registry  *prometheus.Registry
	admission *state.Admission
	// forwarder is nil but in the live indexer.
	forwarder *forward.Forwarder
	// replica is nil but in the live indexer.
	replica *replica
}

// Open loads the config file, and opens all that it names.
func Open(config string, log *zap.Logger) (*Servers, error) { return open(config, settings.ToRun, log) }

func open(config string, purpose settings.Purpose, log *zap.Logger) (*Servers, error) {
	admission := &state.Admission{}
	loaded, err := settings.Load(config, purpose, pipeline.Options{Log: log, Admission: admission})
	if err != nil {
		return nil, err
	}
	s, err := openKafka(loaded, log)
	if err != nil {
		return nil, err
	}
	if err := s.openOutput(); err != nil {
		s.Close()
		return nil, err
	}
	admission.Store = s.Store
	admission.Group = s.Kafka.Group
	if s.Engine != nil { // an interface that holds a nil pointer is not nil
		admission.Indices = s.Engine
	}
	s.admission = admission
	return s, nil
}

// openKafka gives servers that have no output yet.
func openKafka(loaded *settings.Settings, log *zap.Logger) (*Servers, error) {
	heap.Limit(int64(loaded.Limits.Memory))
	s := &Servers{Settings: loaded, Log: log, Outages: outage.NewTracker(log), registry: endpoint.NewRegistry()}
	if len(s.Kafka.Brokers) == 0 { // Only a command that reads the archive gets here so.
		return s, nil
	}
	client, err := s.Kafka.NewClient(kafka.ClientName, s.Outages)
	if err != nil {
		return nil, err
	}
	s.Cluster = kafka.Cluster{Admin: kadm.NewClient(client), Topics: s.Kafka.Topics}
	return s, nil
}

func (s *Servers) openOutput() (err error) {
	if s.Cipher, err = partition.NewStateCipher(s.StateKeys); err != nil {
		return err
	}
	if s.File != nil {
		files, err := file.Open(*s.File, s.Log, s.Outages)
		if err != nil {
			return err
		}
		s.Sink, s.Store, s.output = files.Sink, files.Store, files
		return nil
	}
	if s.Engine, err = elastic.New(s.Elasticsearch, s.Log, s.Outages, s.registry); err != nil {
		return err
	}
	s.Sink, s.Store, s.output = s.Engine.Sink, s.Engine.Store, s.Engine
	return nil
}

// Close drops the connections, and closes the output.
func (s *Servers) Close() {
	if s.Cluster.Admin != nil {
		s.Cluster.Admin.Close()
	}
	if s.output == nil {
		return
	}
	if err := s.output.Close(); err != nil {
		s.Log.Warn("closing the output: " + err.Error())
	}
}

// RequireEngine refuses a command that searches the indices, if the config has none.
func (s *Servers) RequireEngine() error {
	if s.Engine == nil {
		return errors.New("this command searches the indices, and the config writes to files; give it one with an elasticsearch section")
	}
	return nil
}

// Holds is where a promote asks the config's group to pause.
func (s *Servers) Holds() state.Holds { return state.Holds{Store: s.Store, Group: s.Kafka.Group} }

// LivePrefixes gives the beginnings of the names of all indices that the config's group writes or has written to.
func (s *Servers) LivePrefixes(ctx context.Context) ([]string, error) {
	return state.LivePrefixes(ctx, s.Store, s.Kafka.Group, s.Rules)
}

// Replays gives the replays of the config's group on the config's Kafka cluster.
func (s *Servers) Replays(ctx context.Context) (replay.Catalog, error) {
	catalog := s.catalog()
	err := s.Outages.Retry(ctx, "Kafka's list of brokers", func() error {
		metadata, err := s.Cluster.Admin.BrokerMetadata(ctx)
		catalog.Cluster = metadata.Cluster
		return err
	})
	return catalog, err
}

// catalog gives the replays of the config's group on any cluster.
func (s *Servers) catalog() replay.Catalog {
	catalog := replay.Catalog{Store: s.Store, Live: s.Kafka.Group}
	if s.Engine != nil { // an interface that holds a nil pointer is not nil
		catalog.Engine = s.Engine
	}
	return catalog
}

// makeRulesReadOnly makes the rules admit values and dates into index names without storing that they did.
func (s *Servers) makeRulesReadOnly() {
	if s.admission != nil {
		s.admission.Store = state.ReadOnly{Store: s.Store}
	}
}
