package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"
	"golang.org/x/time/rate"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/elastic"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
	"github.com/tailrace-logs/tailrace/indexer/internal/partition"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
	"github.com/tailrace-logs/tailrace/indexer/internal/reindex"
	"github.com/tailrace-logs/tailrace/indexer/internal/reindex/promote"
	"github.com/tailrace-logs/tailrace/indexer/internal/reindex/replay"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/kafka"
	"github.com/tailrace-logs/tailrace/internal/config"
)

// replayFlags are those of the commands that run a replay.
type replayFlags struct {
	Rate    config.Rate   `placeholder:"20MB/s" help:"Read at most so many bytes of logs a second."`
	Timeout time.Duration `default:"2m" help:"Fail when a server has been away for this long."`
}

// replayer runs replays beside the config's live group.
type replayer struct {
	*servers
	rate   config.Rate
	ledger replay.Ledger
	// live is today's schema, with the prefixes of all live indices.
	live *route.Schema
}

func (f replayFlags) withReplayer(signalled context.Context, c configFlag, log *zap.Logger, job func(context.Context, *replayer) error) error {
	// A member's notes on partitions would only break up the progress bar.
	if !log.Core().Enabled(zap.DebugLevel) && log.Core().Enabled(zap.WarnLevel) {
		log = log.WithOptions(zap.IncreaseLevel(zap.WarnLevel))
	}
	s, err := c.open(log)
	if err != nil {
		return err
	}
	defer s.close()
	ctx, end := s.unlessAway(signalled, f.Timeout)
	defer end()
	r, err := s.newReplayer(ctx, f.Rate)
	if err == nil {
		err = job(ctx, r)
	}
	if errors.Is(err, promote.ErrPaused) {
		return err
	}
	if err != nil && signalled.Err() != nil {
		return errors.New("stopped; run the same command again to go on")
	}
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("%w; run the same command again to go on", context.Cause(ctx))
	}
	return err
}

func (s *servers) newReplayer(ctx context.Context, rate config.Rate) (*replayer, error) {
	ledger, err := s.openLedger(ctx)
	if err != nil {
		return nil, err
	}
	live := *s.Rules.Schema()
	live.Prefixes, err = state.LivePrefixes(ctx, s.output, s.Kafka.Group, s.Rules)
	return &replayer{s, rate, ledger, &live}, err
}

// openLedger gives the replays of the config's group on the config's Kafka cluster.
func (s *servers) openLedger(ctx context.Context) (replay.Ledger, error) {
	ledger := replay.Ledger{Store: s.output, Live: s.Kafka.Group}
	err := s.outages.Retry(ctx, "Kafka's list of brokers", func() error {
		metadata, err := s.kafka.Admin.BrokerMetadata(ctx)
		ledger.Cluster = metadata.Cluster
		return err
	})
	return ledger, err
}

// run takes part in a replay until its group has reached the ends, and counts this process's writes.
func (s *replayer) run(ctx context.Context, scope *replay.Scope, ends source.Offsets) (uint64, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	r := scope.Replay
	if err := s.ledger.CheckIndices(ctx, r); err != nil {
		return 0, err
	}
	scope.Store, scope.Indexed, scope.Live, scope.Log = s.output, s.output, s.live, s.log
	book, target := state.NewRules(s.output, s.Options), &replay.Target{Sink: s.output, Store: s.output, Replay: r, Stop: stop}
	if err := s.settleMonthlyLimits(ctx); err != nil {
		return 0, err
	}
	if err := book.Publish(ctx, s.Rules); err != nil {
		return 0, err
	}
	w := &work{
		MemberOptions: kafka.MemberOptions{Group: r.Group, From: r.From, Once: true, Ends: ends},
		Shared:        partition.Shared{Scope: scope, Rules: book, Metrics: partition.NewMetrics(nil), NewGeneration: func() string { return replay.Generation }},
		output:        target, prefix: r.Prefix, deadLetters: target,
	}
	if s.rate > 0 {
		w.Rate = rate.NewLimiter(rate.Limit(s.rate), int(max(1, s.rate/10)))
	}
	member := s.newMember(w)
	defer reindex.Progress{Total: source.Range{From: r.From, Ends: ends}.Count(), Left: member.Left, Documents: target.Writes}.Show()()
	err := member.Run(ctx)
	return target.Writes(), err
}

// discard deletes a replay's indices and closes it. Its states expire.
func (s *replayer) discard(ctx context.Context, r *replay.Replay) error {
	h, err := s.board().Read(ctx)
	if err != nil || h.Active() && h.Holder == r.ID {
		return cmp.Or(err, errors.New("a promote of it has paused the indexers; let that end, or run it again if it has died"))
	}
	if g, err := s.kafka.Group(ctx, r.Group); err != nil || g.Active {
		return cmp.Or(err, errors.New("that replay is running; stop it first"))
	}
	if engine, is := s.output.(*elastic.Engine); is && r.Prefix != "" {
		names, spared, err := s.ledger.Disposable(ctx, engine, r, s.live)
		if err == nil {
			err = engine.DeleteIndices(ctx, names)
		}
		if err != nil {
			return err
		}
		say("Deleted %d indices: %v", len(names), names)
		if len(spared) > 0 {
			say("Left %v, which hold live data or another group's replay.", spared)
		}
	} else if r.Prefix != "" {
		say("Its files, %s*, are yours to delete.", r.Prefix)
	}
	return s.close(ctx, r)
}

func (s *replayer) close(ctx context.Context, r *replay.Replay) error {
	_, _ = s.kafka.Admin.DeleteGroup(ctx, r.Group) // Kafka expires it otherwise
	return s.ledger.Note(ctx, r, replay.Closed, nil)
}
