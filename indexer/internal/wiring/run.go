package wiring

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/forward"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
	"github.com/tailrace-logs/tailrace/indexer/internal/fleet"
	"github.com/tailrace-logs/tailrace/indexer/internal/partition"
	"github.com/tailrace-logs/tailrace/indexer/internal/reindex/replay"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/kafka/consumer"
)

// RunOptions say how the live indexer runs.
type RunOptions struct {
	Config string
	// Once stops at the end offsets seen at the start, and fails after Timeout without progress.
	Once    bool
	Timeout time.Duration
	// Reloads has a value whenever the config's rules are to be loaded again.
	Reloads <-chan os.Signal
}

// Run indexes from Kafka as a member of the config's group, until signalled ends.
func Run(signalled context.Context, log *zap.Logger, o RunOptions) error {
	s, err := Open(o.Config, log)
	if err != nil {
		return err
	}
	defer s.Close()
	s.watchIndices(o.Config)
	s.replica = newReplica(s.Settings, s.Outages)
	var indexers fleet.Indexers
	if !o.Once {
		var stopReporting func()
		indexers, stopReporting, err = s.reportHealth()
		if err != nil {
			return err
		}
		defer stopReporting()
	}
	stopHTTP, err := s.serveHTTP(!o.Once, indexers)
	if err != nil {
		return err
	}
	defer stopHTTP()
	deadLetters, err := s.openDeadLetters()
	if err != nil {
		return err
	}
	defer deadLetters.Close()
	err = s.whileArchiving(signalled, o, func() error { return s.index(signalled, o, deadLetters) })
	if err == nil && o.Once {
		log.Info("done")
	}
	return err
}

var errStopped = errors.New("stopped before the end offsets; run it again to go on")

func (s *Servers) index(signalled context.Context, o RunOptions, deadLetters deliver.DeadLetters) (err error) {
	rules := state.NewRules(s.Store, s.Options)
	s.forwarder = forward.New(&s.Kafka.Connection, s.Kafka.Group, s.Outages, s.registry)
	member := s.newLiveMember(rules, deadLetters, o.Once)
	s.replica.forwarder.Store(s.forwarder)
	s.replica.member.Store(member)
	ctx, cancel := context.WithCancel(signalled)
	defer cancel()
	if o.Once {
		ctx, cancel = s.Outages.UntilStuck(ctx, o.Timeout, member.Progress)
		defer cancel()
	}
	s.forwarder.Use(ctx, s.Forwarding)
	if err = s.useRules(ctx, rules, s.Rules); err == nil {
		s.Log.Info("indexing", zap.Strings("topics", s.Kafka.Topics), zap.String("group", s.Kafka.Group), zap.String("rules", s.Rules.Schema().Rules))
		go s.reloadOn(ctx, o.Reloads, o.Config, rules)
		err = s.whileExpiring(ctx, rules, o.Once, member.Run)
	}
	switch {
	case err == nil || signalled.Err() == nil:
		return blameContext(ctx, err)
	case o.Once:
		return errStopped
	}
	return nil
}

func (s *Servers) newLiveMember(rules *state.Rules, deadLetters deliver.DeadLetters, once bool) *consumer.Member {
	metrics := partition.NewMetrics(s.registry)
	return s.NewMember(&Role{
		Group: s.Kafka.Group, Once: once, Holds: state.NewHoldWatcher(s.Holds(), s.Log, s.Outages),
		Scope: partition.Everything{Indexed: s.Sink, Metrics: metrics, Log: s.Log},
		Rules: rules, Metrics: metrics, NewGeneration: rand.Text, Promoted: s.promotedUntil,
		Sink: s.Sink, DeadLetters: deadLetters, Registry: s.registry,
	})
}

// promotedUntil gives the offsets before which promotes have replaced the group's documents.
func (s *Servers) promotedUntil(ctx context.Context) (source.Offsets, error) {
	catalog, err := s.Replays(ctx)
	if err != nil {
		return nil, err
	}
	return catalog.Until(ctx, replay.Promoted)
}

// watchIndices makes an engine report the live indices that are deleted or restored, about
// once a checkpoint. The report holds the command that refills them, ready to be pasted.
func (s *Servers) watchIndices(config string) {
	if s.Engine == nil {
		return
	}
	if absolute, err := filepath.Abs(config); err == nil {
		config = absolute
	}
	s.Engine.Watch(s.Kafka.Group, "indexer replay -c "+ShellQuote(config)+" --in-place", min(max(s.Checkpoint, time.Second), time.Minute))
}

var plainWord = regexp.MustCompile(`^[\w./@%+=:,-]+$`)

// ShellQuote makes a path one word of a command that a message suggests.
func ShellQuote(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
