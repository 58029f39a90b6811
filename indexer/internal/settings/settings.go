// Package settings reads indexer.yaml, fills in its defaults and checks it.
package settings

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/forward"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/elastic"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/file"
	"github.com/tailrace-logs/tailrace/indexer/internal/health"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/heap"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/archive"
	"github.com/tailrace-logs/tailrace/internal/config"
	"github.com/tailrace-logs/tailrace/internal/endpoint"
	"github.com/tailrace-logs/tailrace/internal/kafkaclient"
)

// DefaultHTTP is where metrics are served unless the config says otherwise.
const DefaultHTTP = "127.0.0.1:9702"

// Settings is the whole file.
type Settings struct {
	Kafka         Kafka           `yaml:"kafka"`
	Elasticsearch elastic.Config  `yaml:"elasticsearch"`
	File          *file.Config    `yaml:"file"`
	Archive       *archive.Config `yaml:"archive"`
	HTTP          string          `yaml:"http"`
	PageLogText   health.LogText  `yaml:"page_log_text"`
	Limits        struct {
		Memory config.Size `yaml:"memory"`
	} `yaml:"limits"`
	Checkpoint time.Duration     `yaml:"checkpoint"`
	StateKeys  []string          `yaml:"state_key"`
	Pipelines  []pipeline.Config `yaml:"pipelines"`
	Forward    []forward.Config  `yaml:"forward"`
	// Include names files of further pipelines, which Load adds to Pipelines.
	Include []string `yaml:"include"`

	// Rules is Pipelines, compiled with Options.
	Rules   *pipeline.Set    `yaml:"-"`
	Options pipeline.Options `yaml:"-"`
	// Forwarding is Forward, compiled, or nil.
	Forwarding *forward.Rules `yaml:"-"`
	purpose    Purpose
	included   config.Inclusion
}

// Kafka is the kafka section.
type Kafka struct {
	kafkaclient.Connection `yaml:",inline"`
	Topics                 []string      `yaml:"topics"`
	Group                  string        `yaml:"group"`
	DeadLetterTopic        string        `yaml:"dead_letter_topic"`
	SessionTimeout         time.Duration `yaml:"session_timeout"`
}

// Purpose says how much of the file a command needs.
type Purpose int

// A command that works on rules alone needs no servers in its config.
const (
	ToRun Purpose = iota
	ForRules
	// FromArchive is ToRun for a command that can do without Kafka, and so without brokers.
	FromArchive
)

// Load reads and checks the file, and compiles its rules. With no path it gives the defaults.
func Load(path string, purpose Purpose, options pipeline.Options) (*Settings, error) {
	options.Dir = filepath.Dir(path)
	s := &Settings{
		Kafka:         Kafka{Topics: []string{kafkaclient.DefaultTopic}, Group: "tailrace-indexer", SessionTimeout: 10 * time.Second},
		Elasticsearch: elastic.DefaultConfig(), HTTP: DefaultHTTP, Checkpoint: 30 * time.Second,
		Options: options, purpose: purpose,
	}
	s.Limits.Memory = heap.DefaultMemory
	if path == "" {
		return s, s.Validate()
	}
	return s, config.Load(path, s)
}

// Validate implements config.Validator.
func (s *Settings) Validate() (err error) {
	err = config.At(s.compileRules(), "pipelines")
	if s.purpose == ForRules {
		return err
	}
	s.warnOfUnreadTopics()
	return errors.Join(
		config.At(s.Kafka.validate(s.purpose), "kafka"), s.validateOutput(), config.At(endpoint.Validate(s.HTTP), "http"),
		atLeast(s.Limits.Memory, 16<<20, "limits", "memory"), atLeast(s.Checkpoint, 100*time.Millisecond, "checkpoint"),
		s.validateStateKeys(), s.validateArchive(), s.compileForwarding(), config.At(s.PageLogText.Validate(), "page_log_text"), err,
	)
}

func (k *Kafka) validate(purpose Purpose) error {
	var errs []error
	if purpose != FromArchive || len(k.Brokers) > 0 {
		errs = append(errs, k.Validate())
	}
	errs = append(errs, atLeast(k.SessionTimeout, 100*time.Millisecond, "session_timeout"))
	if len(k.Topics) == 0 {
		errs = append(errs, config.At(errors.New("name at least one topic, or remove the key"), "topics"))
	}
	for i, topic := range k.Topics {
		errs = append(errs, config.At(kafkaclient.ValidateTopic(topic), "topics", i))
	}
	if k.Group == "" {
		errs = append(errs, config.At(errors.New("name the group, or remove the key"), "group"))
	}
	k.DeadLetterTopic = cmp.Or(k.DeadLetterTopic, k.Group+"-dead-letters")
	if err := kafkaclient.ValidateTopic(k.DeadLetterTopic); err != nil {
		errs = append(errs, config.At(fmt.Errorf("dead_letter_topic: %w", err), "dead_letter_topic"))
	} else if slices.Contains(k.Topics, k.DeadLetterTopic) {
		errs = append(errs, config.At(errors.New("the indexer would read its own dead letters; give them a topic of their own"), "dead_letter_topic"))
	}
	return errors.Join(errs...)
}

func (s *Settings) compileForwarding() (err error) {
	s.Forwarding, err = forward.Compile(s.Forward, s.Kafka.Topics, s.Kafka.DeadLetterTopic)
	if err == nil && s.Rules != nil {
		err = forward.UnknownFields(s.Forward, s.Rules)
	}
	return config.At(err, "forward")
}

func (s *Settings) validateOutput() error {
	switch {
	case s.File == nil:
		return config.At(s.Elasticsearch.Validate(), "elasticsearch")
	case len(s.Elasticsearch.URLs) > 0 || s.Elasticsearch.CloudID != "":
		return config.At(errors.New("there are two outputs; keep either elasticsearch or file"), "file")
	case slices.ContainsFunc(s.Pipelines, func(c pipeline.Config) bool { return !c.Retention.IsZero() }):
		return config.At(errors.New("a pipeline's retention deletes indices, and this config writes to files; remove the key, and delete old files yourself"), "file")
	}
	return config.At(s.File.Validate(), "file")
}

func (s *Settings) validateStateKeys() error {
	const remedy = "set state_key to at least 16 random characters, the same on every replica, as in state_key: ${TAILRACE_STATE_KEY}"
	if slices.ContainsFunc(s.StateKeys, func(key string) bool { return len(key) < 16 }) {
		return config.At(errors.New("the key is too short; "+remedy), "state_key")
	}
	if s.Rules != nil && s.Rules.Redacts() && len(s.StateKeys) == 0 {
		return config.At(errors.New("a pipeline redacts, but the indexer's state holds raw bytes; "+remedy), "pipelines")
	}
	return nil
}

func atLeast[T cmp.Ordered](value, least T, path ...any) error {
	if value < least {
		return config.At(fmt.Errorf("%v is too small; use at least %v", value, least), path...)
	}
	return nil
}
