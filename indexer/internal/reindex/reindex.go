// Package reindex is what `indexer replay` and `indexer promote` do: Replay indexes what Kafka or the archive
// holds again, Promote makes the result live or undoes that, and Discard deletes it. Each can be killed,
// and goes on when it is called again.
package reindex

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"go.uber.org/zap"
	"golang.org/x/time/rate"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
	"github.com/tailrace-logs/tailrace/indexer/internal/partition"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
	"github.com/tailrace-logs/tailrace/indexer/internal/reindex/promote"
	"github.com/tailrace-logs/tailrace/indexer/internal/reindex/replay"
	"github.com/tailrace-logs/tailrace/indexer/internal/settings"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/indexer/internal/wiring"
	"github.com/tailrace-logs/tailrace/internal/config"
)

// With is wiring.With for this package's functions. It quiets the log, and tells the user how to go on after an interruption.
func With(signalled context.Context, log *zap.Logger, config string, purpose settings.Purpose, timeout time.Duration, job wiring.Job) error {
	// A member's notes on partitions would only break up the progress bar.
	if !log.Core().Enabled(zap.DebugLevel) && log.Core().Enabled(zap.WarnLevel) {
		log = log.WithOptions(zap.IncreaseLevel(zap.WarnLevel))
	}
	err := wiring.WithPurpose(signalled, log, config, purpose, timeout, job)
	interrupted, is := errors.AsType[*wiring.InterruptedError](err)
	switch {
	case !is:
		return err
	case errors.Is(interrupted.Failure, promote.ErrPaused):
		return interrupted.Failure
	case signalled.Err() != nil:
		return errors.New("stopped; run the same command again to go on")
	}
	return fmt.Errorf("%w; run the same command again to go on", err)
}

// replayer runs replays beside the config's live group.
type replayer struct {
	*wiring.Servers
	out     io.Writer
	config  string
	rate    config.Rate
	catalog replay.Catalog
	chunks  *wiring.Chunks
	// live is today's schema, with the prefixes of all live indices.
	live *route.Schema
}

func newReplayer(ctx context.Context, s *wiring.Servers, out io.Writer, o ReplayOptions) (*replayer, error) {
	fromArchive := o.Selection.Flags.Archive
	chunks, err := s.Chunks(fromArchive)
	if err != nil {
		return nil, err
	}
	if !o.InPlace {
		if err := s.UseRulesOfReplay(o.KeepAll); err != nil {
			return nil, err
		}
	}
	catalog, err := s.ReplaysFor(ctx, o.Prefix, fromArchive && !o.InPlace)
	if err != nil {
		return nil, err
	}
	live := *s.Rules.Schema()
	live.Prefixes, err = s.LivePrefixes(ctx)
	return &replayer{s, out, o.Config, o.Rate, catalog, chunks, &live}, err
}

// member reads a replay's records, and gives them to their partitions' owners.
type member interface {
	Run(context.Context) error
	Left() int64
}

// consume takes part in a replay until that has reached the range's ends, and counts this process's writes.
func (s *replayer) consume(ctx context.Context, scope *replay.Scope, records source.Range) (uint64, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	r := scope.Replay
	if err := s.catalog.CheckIndices(ctx, r); err != nil {
		return 0, err
	}
	if err := s.SettleMonthlyLimits(ctx); err != nil {
		return 0, err
	}
	rules := state.NewRules(s.Store, s.Options)
	if err := rules.Publish(ctx, s.Rules); err != nil {
		return 0, err
	}
	target := &replay.Target{Sink: s.Sink, Catalog: s.catalog, Replay: r, Stop: stop}
	role := &wiring.Role{
		Group: r.Group, From: records.From, Once: true, Ends: records.Ends,
		Scope: scope, Rules: rules, Metrics: partition.NewMetrics(nil), NewGeneration: func() string { return replay.Generation },
		Sink: target, Prefix: r.Prefix, DeadLetters: target, Earlier: s.chunks,
	}
	if r.Prefix != "" && r.CheckPromotable() == nil {
		role.KeepLive = scope.KeepLive
	}
	if s.rate > 0 {
		role.Rate = rate.NewLimiter(rate.Limit(s.rate), int(max(1, s.rate/10)))
	}
	var m member
	if records.Archive != nil {
		m = s.newArchiveMember(r, role, records)
	} else {
		m = s.NewMember(role)
	}
	stopShowing := progress{total: records.Count(), left: m.Left, documents: target.Writes}.show()
	defer stopShowing()
	err := m.Run(ctx)
	return target.Writes(), err
}

// scope says what the replay takes. With knownOnly it takes up no new stream.
func (s *replayer) scope(r *replay.Replay, knownOnly bool) *replay.Scope {
	return &replay.Scope{Replay: r, Store: s.Store, Indexed: s.Sink, Live: s.live, Log: s.Log, KnownOnly: knownOnly}
}

// closeReplay frees a replay's name.
func (s *replayer) closeReplay(ctx context.Context, r *replay.Replay) error {
	if !r.Selection.Flags.Archive {
		_, _ = s.Cluster.Admin.DeleteGroup(ctx, r.Group) // Kafka expires it otherwise
	}
	return s.catalog.Record(ctx, r, replay.Closed, nil)
}

func (s *replayer) say(format string, args ...any) { fmt.Fprintf(s.out, format+"\n", args...) }

// command gives a command on a replay, ready to be pasted.
func (s *replayer) command(verb, prefix string) string {
	return fmt.Sprintf("indexer %s -c %s --prefix %s", verb, wiring.ShellQuote(s.config), prefix)
}

func newID() string { return strings.ToLower(rand.Text()[:8]) }
