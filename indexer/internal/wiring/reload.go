package wiring

import (
	"context"
	"errors"
	"fmt"
	"os"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/forward"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/settings"
)

// reloadOn loads the config's rules again on each signal, until ctx ends.
func (s *Servers) reloadOn(ctx context.Context, reloads <-chan os.Signal, config string, rules *state.Rules) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-reloads:
		}
		if err := s.reload(ctx, config, rules); err != nil {
			s.Log.Error("refused the new rules and kept the old: " + err.Error())
		}
	}
}

func (s *Servers) reload(ctx context.Context, config string, rules *state.Rules) error {
	loaded, err := settings.Load(config, settings.ToRun, s.Options)
	if err != nil {
		return err
	}
	if loaded.Rules.Redacts() && len(s.StateKeys) == 0 {
		return errors.New("they redact, and this indexer was started without a state_key; restart it")
	}
	// The archive that this process writes may not be the one that the file names now.
	if err := settings.CheckRedaction(s.Archive, loaded.Pipelines); err != nil {
		return fmt.Errorf("%w; a change to archive needs a restart", err)
	}
	// The topics that this process reads may not be those that the file names now.
	forwarding, err := forward.Compile(loaded.Forward, s.Kafka.Topics, s.Kafka.DeadLetterTopic)
	if err != nil {
		return err
	}
	if err := s.useRules(ctx, rules, loaded.Rules); err != nil {
		return err
	}
	s.forwarder.Use(ctx, forwarding)
	s.Log.Info("loaded the pipelines; other settings need a restart", zap.String("rules", loaded.Rules.Schema().Rules))
	return nil
}

// useRules prepares the output for a set of rules and publishes it. Each partition takes it at a checkpoint before its next record.
func (s *Servers) useRules(ctx context.Context, rules *state.Rules, set *pipeline.Set) error {
	if err := s.Sink.Prepare(ctx, set.Schema()); err != nil {
		return err
	}
	if err := s.SettleMonthlyLimits(ctx); err != nil {
		return err
	}
	if err := state.NotePrefixes(ctx, s.Store, s.Kafka.Group, set); err != nil {
		return err
	}
	s.replica.ledger.Use(set)
	if err := rules.Publish(ctx, set); err != nil {
		return err
	}
	return state.NotePresent(ctx, s.Store, s.Kafka.Group, set)
}
