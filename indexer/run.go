package main

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
	"github.com/tailrace-logs/tailrace/indexer/internal/partition"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/reindex/replay"
	"github.com/tailrace-logs/tailrace/indexer/internal/settings"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/kafka"
)

type runCommand struct {
	configFlag
	Once    bool          `help:"Stop at the end offsets seen at the start."`
	Timeout time.Duration `default:"30s" help:"With --once, fail after this long without progress."`
}

func (c *runCommand) Run(signalled context.Context, log *zap.Logger) error {
	reloads := make(chan os.Signal, 1)
	signal.Notify(reloads, syscall.SIGHUP)
	s, err := c.open(log)
	if err != nil {
		return err
	}
	defer s.close()
	s.watchIndices(c.Config)
	stopHTTP, err := s.serveHTTP(!c.Once)
	if err != nil {
		return err
	}
	defer stopHTTP()
	deadLetters, err := s.openDeadLetters()
	if err != nil {
		return err
	}
	defer deadLetters.Close()

	book, metrics := state.NewRules(s.output, s.Options), partition.NewMetrics(s.registry)
	member := s.newMember(&work{
		MemberOptions: kafka.MemberOptions{Group: s.Kafka.Group, Once: c.Once, Holds: state.NewHoldWatcher(s.board(), log, s.outages)},
		Shared: partition.Shared{
			Scope: partition.Everything{Indexed: s.output, Metrics: metrics, Log: log}, Rules: book, Metrics: metrics, NewGeneration: rand.Text,
			Promoted: func(ctx context.Context) (source.Offsets, error) {
				ledger, err := s.openLedger(ctx)
				if err != nil {
					return nil, err
				}
				return ledger.Until(ctx, replay.Promoted)
			},
		},
		output: s.output, deadLetters: deadLetters, registry: s.registry,
	})
	ctx, fail := context.WithCancelCause(signalled)
	defer fail(nil)
	if c.Once {
		go func() { fail(s.outages.GiveUp(ctx, c.Timeout, member.Progress)) }()
	}
	if err = s.adopt(ctx, book, s.Rules); err == nil {
		log.Info("indexing", zap.Strings("topics", s.Kafka.Topics), zap.String("group", s.Kafka.Group), zap.String("rules", s.Rules.Schema().Rules))
		go c.reloadOn(ctx, reloads, s, book)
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

func (s *servers) adopt(ctx context.Context, book *state.Rules, set *pipeline.Set) error {
	if err := s.output.Prepare(ctx, set.Schema()); err != nil {
		return err
	}
	if err := s.settleMonthlyLimits(ctx); err != nil {
		return err
	}
	if err := state.NotePrefixes(ctx, s.output, s.Kafka.Group, set); err != nil {
		return err
	}
	return book.Publish(ctx, set)
}

// settleMonthlyLimits must come before any rules are stored; see rules.Admission.MonthlySince.
func (s *servers) settleMonthlyLimits(ctx context.Context) error {
	since, err := s.admission.MonthlySince(ctx)
	if time.Now().Before(since) {
		s.log.Info("an earlier release has used this state, so the monthly limits on index names begin later; upgrade all of the group's indexers by then", zap.Time("begin", since))
	}
	return err
}

// reloadOn loads new rules on each signal. Each partition takes them at a checkpoint before its next record.
func (c *runCommand) reloadOn(ctx context.Context, reloads <-chan os.Signal, s *servers, book *state.Rules) {
	for range reloads {
		loaded, err := settings.Load(c.Config, settings.ToRun, s.Options)
		if err == nil && loaded.Rules.Redacts() && len(s.StateKeys) == 0 {
			err = errors.New("they redact, and this indexer was started without a state_key; restart it")
		}
		if err == nil {
			err = s.adopt(ctx, book, loaded.Rules)
		}
		if err != nil {
			s.log.Error("refused the new rules and kept the old: " + err.Error())
			continue
		}
		s.log.Info("loaded the pipelines; other settings need a restart", zap.String("rules", loaded.Rules.Schema().Rules))
	}
}
