package main

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/consume"
	"github.com/tailrace-logs/tailrace/indexer/internal/deadletter"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver"
	"github.com/tailrace-logs/tailrace/indexer/internal/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/output/elastic"
	"github.com/tailrace-logs/tailrace/indexer/internal/output/file"
	"github.com/tailrace-logs/tailrace/indexer/internal/partition"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/rules"
	"github.com/tailrace-logs/tailrace/indexer/internal/settings"
	"github.com/tailrace-logs/tailrace/internal/endpoint"
	"github.com/tailrace-logs/tailrace/internal/outage"
)

type runCommand struct {
	Config  string        `short:"c" required:"" placeholder:"FILE" help:"The config file."`
	Once    bool          `help:"Stop at the end offsets seen at the start."`
	Timeout time.Duration `default:"30s" help:"With --once, fail after this long without progress."`
}

func (c *runCommand) Run(signalled context.Context, log *zap.Logger) error {
	reloads := make(chan os.Signal, 1)
	signal.Notify(reloads, syscall.SIGHUP)
	admission := &rules.Admission{}
	s, err := settings.Load(c.Config, settings.ToRun, pipeline.Options{Log: log, Admit: admission.Admit})
	if err != nil {
		return err
	}
	tuneCollector(int64(s.Limits.Memory))
	outages, registry := outage.NewTracker(log), endpoint.NewRegistry()
	stopHTTP, err := endpoint.Serve(s.HTTP, registry, outages.Err)
	switch {
	case err == nil:
		defer stopHTTP()
	case s.HTTP == settings.DefaultHTTP: // as with a second replica on one machine
		log.Warn(err.Error())
	default:
		return err
	}
	out, err := openOutput(s, log, outages, registry)
	if err != nil {
		return err
	}
	defer out.Close()
	admission.Store = out
	deadLetters, err := deadletter.Open(&s.Kafka.Connection, s.Kafka.DeadLetterTopic, log, outages, registry)
	if err != nil {
		return err
	}
	defer deadLetters.Close()
	seal, err := partition.NewSeal(s.StateKeys)
	if err != nil {
		return err
	}

	// Half of the memory is for stream states, and a quarter each for fetched records and for documents.
	memory := int64(s.Limits.Memory)
	metrics := partition.NewMetrics(registry)
	owners := &partition.Shared{
		Store: out, Scope: partition.Everything{Indexed: out, Metrics: metrics, Log: log}, Rules: rules.NewBook(out, s.Options), Seal: seal, NewGeneration: rand.Text,
		Cache: &partition.CacheBudget{Limit: memory / 2}, Metrics: metrics,
	}
	member := consume.NewMember(consume.Options{
		Connection: &s.Kafka.Connection, Topics: s.Kafka.Topics, Group: s.Kafka.Group,
		SessionTimeout: s.Kafka.SessionTimeout, Checkpoint: s.Checkpoint, FetchBytes: memory / 4, Once: c.Once,
	}, owners, deliver.NewPool(out, deadLetters, memory/4, registry), log, outages, registry)

	ctx, fail := context.WithCancelCause(signalled)
	defer fail(nil)
	if c.Once {
		go func() { fail(outages.GiveUp(ctx, c.Timeout, member.Progress)) }()
	}
	if err = adopt(ctx, out, owners.Rules, s.Rules); err == nil {
		log.Info("indexing", zap.Strings("topics", s.Kafka.Topics), zap.String("group", s.Kafka.Group), zap.String("rules", s.Rules.Schema().Rules))
		go c.reloadOn(ctx, reloads, s, out, owners, log)
		err = member.Run(ctx)
	}
	switch {
	case err == nil || ctx.Err() == nil:
		return err
	case signalled.Err() == nil:
		return context.Cause(ctx)
	case c.Once:
		return errors.New("stopped before the end offsets; run it again to go on")
	}
	return nil
}

func openOutput(s *settings.Settings, log *zap.Logger, outages *outage.Tracker, registry prometheus.Registerer) (output.Output, error) {
	if s.File != nil {
		return file.Open(*s.File, log, outages)
	}
	return elastic.New(s.Elasticsearch, log, outages, registry)
}

func adopt(ctx context.Context, out output.Output, book *rules.Book, set *pipeline.Set) error {
	if err := out.Prepare(ctx, set.Schema()); err != nil {
		return err
	}
	return book.Publish(ctx, set)
}

// reloadOn loads new rules on each signal. Each partition takes them at a checkpoint before its next record.
func (c *runCommand) reloadOn(ctx context.Context, reloads <-chan os.Signal, running *settings.Settings, out output.Output, owners *partition.Shared, log *zap.Logger) {
	for range reloads {
		loaded, err := settings.Load(c.Config, settings.ToRun, running.Options)
		if err == nil && loaded.Rules.Redacts() && len(running.StateKeys) == 0 {
			err = errors.New("they redact, and this indexer was started without a state_key; restart it")
		}
		if err == nil {
			err = adopt(ctx, out, owners.Rules, loaded.Rules)
		}
		if err != nil {
			log.Error("refused the new rules and kept the old: " + err.Error())
			continue
		}
		log.Info("loaded the pipelines; other settings need a restart", zap.String("rules", loaded.Rules.Schema().Rules))
	}
}

// tuneCollector trades spare memory for fewer collections, within a ceiling, unless the environment has its own wishes.
func tuneCollector(memory int64) {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetGCPercent(200)
		debug.SetMemoryLimit(memory*5/4 + 48<<20)
	}
}
