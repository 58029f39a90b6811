package main

import (
	"context"
	"errors"
	"io"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/twmb/franz-go/pkg/kadm"
	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/deadletter"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/elastic"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/file"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
	"github.com/tailrace-logs/tailrace/indexer/internal/inspect"
	"github.com/tailrace-logs/tailrace/indexer/internal/partition"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/heap"
	"github.com/tailrace-logs/tailrace/indexer/internal/settings"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/kafka"
	"github.com/tailrace-logs/tailrace/internal/endpoint"
	"github.com/tailrace-logs/tailrace/internal/outage"
)

// configFlag is embedded by every command that works on the servers.
type configFlag struct {
	Config string `short:"c" required:"" placeholder:"FILE" help:"The config file."`
}

// servers is a config with its Kafka and its output. Opening them does not connect yet.
type servers struct {
	*settings.Settings
	log      *zap.Logger
	outages  *outage.Tracker
	registry *prometheus.Registry
	kafka    kafka.Cluster
	output   interface {
		output.Sink
		state.Store
		io.Closer
	}
	seal      *partition.Seal
	admission *state.Admission
}

func (c configFlag) open(log *zap.Logger) (*servers, error) {
	admission := &state.Admission{}
	loaded, err := settings.Load(c.Config, settings.ToRun, pipeline.Options{Log: log, Admission: admission})
	if err != nil {
		return nil, err
	}
	s, err := withKafka(loaded, log)
	if err != nil {
		return nil, err
	}
	s.registry, s.admission = endpoint.NewRegistry(), admission
	if s.seal, err = partition.NewSeal(s.StateKeys); err != nil {
		return nil, err
	}
	if s.File != nil {
		s.output, err = file.Open(*s.File, log, s.outages)
	} else {
		s.output, err = elastic.New(s.Elasticsearch, log, s.outages, s.registry)
	}
	admission.Store, admission.Group = s.output, s.Kafka.Group
	return s, err
}

// withKafka gives servers that have no output yet.
func withKafka(loaded *settings.Settings, log *zap.Logger) (*servers, error) {
	heap.Limit(int64(loaded.Limits.Memory))
	s := &servers{Settings: loaded, log: log, outages: outage.NewTracker(log)}
	client, err := s.Kafka.NewClient(kafka.ClientName, s.outages)
	if err != nil {
		return nil, err
	}
	s.kafka = kafka.Cluster{Admin: kadm.NewClient(client), Topics: s.Kafka.Topics}
	return s, nil
}

func (s *servers) close() {
	s.kafka.Admin.Close()
	if err := s.output.Close(); err != nil {
		s.log.Warn("closing the output: " + err.Error())
	}
}

// engine is the output, for a command that searches it.
func (s *servers) engine() (*elastic.Engine, error) {
	engine, searchable := s.output.(*elastic.Engine)
	if !searchable {
		return nil, errors.New("this command searches the indices, and the config writes to files; give it one with an elasticsearch section")
	}
	return engine, nil
}

func (s *servers) board() state.Holds { return state.Holds{Store: s.output, Group: s.Kafka.Group} }

func (s *servers) openDeadLetters() (*deadletter.Topic, error) {
	return deadletter.Open(&s.Kafka.Connection, s.Kafka.DeadLetterTopic, s.log, s.outages, s.registry)
}

// locate finds a selection's records in Kafka.
func (s *servers) locate(ctx context.Context, chosen *source.Selection) (source.Range, error) {
	return s.chunks().Locate(ctx, chosen)
}

func (s *servers) chunks() source.Reader {
	return kafka.Reader{Cluster: s.kafka, Connection: &s.Kafka.Connection, Outages: s.outages}
}

// reader reads a selection under the config's rules, which from here on claim nothing.
func (s *servers) reader(chosen *source.Selection, records source.Range) *inspect.Reader {
	s.claimNothing()
	return &inspect.Reader{Chunks: s.chunks(), Log: s.log, Rules: s.Rules, Selection: chosen, Range: records}
}

// claimNothing makes the rules admit values and dates into index names without storing that they did.
func (s *servers) claimNothing() {
	if s.output != nil {
		s.admission.Store = state.Onlooker{Store: s.output}
	}
}
