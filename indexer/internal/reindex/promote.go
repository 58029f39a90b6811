package reindex

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
	"github.com/tailrace-logs/tailrace/indexer/internal/reindex/promote"
	"github.com/tailrace-logs/tailrace/indexer/internal/reindex/replay"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/kafka"
	"github.com/tailrace-logs/tailrace/indexer/internal/wiring"
	"github.com/tailrace-logs/tailrace/internal/config"
	"github.com/tailrace-logs/tailrace/internal/outage"
)

// PromoteOptions say what to do with the replay that has the Prefix.
type PromoteOptions struct {
	// Config is as in ReplayOptions.
	Config string
	Prefix string
	// DryRun only prints the plan.
	DryRun bool
	// Undo promotes the rollback, and DeleteOld deletes whichever indices are hidden now.
	Undo, DeleteOld bool
	// Pause is how long the live indexers wait for the switch to be ready.
	Pause time.Duration
	// Rate, if set, bounds the bytes read from Kafka in a second.
	Rate config.Rate
}

// Promote makes a replay's indices the live ones, undoes that, or deletes the old data.
func Promote(ctx context.Context, servers *wiring.Servers, out io.Writer, o PromoteOptions) error {
	s, err := newReplayer(ctx, servers, out, ReplayOptions{Config: o.Config, Prefix: o.Prefix, Rate: o.Rate})
	if err != nil {
		return err
	}
	if s.Engine == nil {
		return errors.New("a promote needs the elasticsearch output; with files, post the replay's own")
	}
	first, err := s.catalog.Get(ctx, o.Prefix)
	if err != nil {
		return err
	}
	if err := first.CheckPromotable(); err != nil {
		return err
	}
	hidden, steps, err := s.catalog.Hidden(ctx, first)
	if err != nil {
		return err
	}
	if err := promote.ReleaseIfDone(ctx, s.catalog); err != nil {
		return err
	}
	h, err := s.Holds().Read(ctx)
	if err != nil {
		return err
	}
	action, err := o.choose(steps, h.Active() && h.Holder == hidden.ID)
	if err != nil {
		return err
	}
	switch action {
	case deleteHidden:
		return s.discard(ctx, hidden)
	case promoteHidden:
		return s.promote(ctx, o, hidden)
	}
	if o.Undo {
		s.say("Nothing to do: the promote of %s has been undone already.", o.Prefix)
		return nil
	}
	s.say("Nothing to do: %s has been promoted already. For another correction, replay with a new prefix.", o.Prefix)
	return nil
}

// action is what becomes of the indices that users do not see: the replay's, or after a promote the rollback's.
type action int

const (
	keepHidden action = iota
	promoteHidden
	deleteHidden
)

// choose takes the number of promotes and undos so far, and whether the next one has paused the indexers.
func (o PromoteOptions) choose(steps int, underWay bool) (action, error) {
	promoted := steps%2 == 1
	switch {
	case underWay && (o.DeleteOld || o.Undo != promoted):
		command := "indexer promote --prefix " + o.Prefix
		if promoted {
			command += " --undo"
		}
		return keepHidden, fmt.Errorf("`%s` has paused the indexers; let it end, or run it again if it has died", command)
	case steps == 0 && (o.DeleteOld || o.Undo):
		return keepHidden, errors.New("that replay has not been promoted; to delete it, use `indexer replay --discard`")
	case o.DeleteOld:
		return deleteHidden, nil
	case o.Undo != promoted:
		return keepHidden, nil
	}
	return promoteHidden, nil
}

func (s *replayer) promote(ctx context.Context, o PromoteOptions, r *replay.Replay) (err error) {
	// A replay of an earlier release is finished as it was begun, though today's built-in rules give its config another hash.
	if !r.IsRollback {
		s.Rules, err = s.Rules.AsHashed(r.Rules, s.Options)
		if err != nil {
			return err
		}
	}
	// A replay that ended at --to gets a new group, which reads all again and goes on to the present.
	if !r.Selection.To.IsZero() && !r.Refiles {
		r.Group += "-whole"
	}
	p := promote.New(promote.Options{
		Replay: r, Schema: s.Rules.Schema(), Live: s.live, Pause: o.Pause, Writers: s.Elasticsearch.Bulk.MaxInFlight,
		Env: environment{s}, Store: s.Engine, Cipher: s.Cipher, Catalog: s.catalog, Finder: s.Engine, Mirrorer: s.Engine, Exchanger: s.Engine,
	})
	var result *promote.Result
	if !o.DryRun {
		if result, err = p.Resume(ctx); err != nil {
			return err
		}
	}
	if result == nil {
		if err := s.checkPromotable(ctx, r); err != nil {
			return err
		}
		if result, err = s.planAndRun(ctx, p, o.DryRun); err != nil || o.DryRun {
			return err
		}
	}
	for _, e := range result.Exchanges {
		s.say("%s is now %s.", e.Name, e.Live())
	}
	s.say("The indexers go on. The documents that were replaced are in the hidden indices %s*, until `%s --delete-old`.", result.Rollback.Prefix, s.command("promote", o.Prefix))
	return nil
}

func (s *replayer) planAndRun(ctx context.Context, p *promote.Promotion, dryRun bool) (*promote.Result, error) {
	refile, expired, err := s.mustRefile(ctx, p.Replay)
	if err != nil {
		return nil, err
	}
	if err := s.printPlan(ctx, p, expired, refile); err != nil || dryRun {
		return nil, err
	}
	if refile {
		if err := s.beginRefiling(ctx, p.Replay, expired); err != nil {
			return nil, err
		}
	}
	if err := s.emptyExpired(ctx, p.Replay); err != nil {
		return nil, err
	}
	return p.Run(ctx)
}

func (s *replayer) checkPromotable(ctx context.Context, r *replay.Replay) error {
	closed, err := s.catalog.Recorded(ctx, r, replay.Closed)
	switch {
	case err != nil:
		return err
	case closed != nil:
		return errors.New("the old data was deleted with --delete-old; replay with the rules that you want, and promote that")
	case time.Since(r.Began) > state.Expiry-24*time.Hour:
		return fmt.Errorf("the indices %s* are from %s, and the states that go with them last 30 days; replay with the rules that you want, and promote that", r.Prefix, source.FormatTime(r.Began))
	case !r.IsRollback && r.Rules != s.Rules.Schema().Rules:
		return fmt.Errorf("the replay ran under the rules %s and the config has %s; use the replay's config", r.Rules, s.Rules.Schema().Rules)
	}
	if err := s.catalog.CheckIndices(ctx, r); err != nil {
		return err
	}
	// A promote empties the replay's indices of all that does not belong in them, so they must be its own.
	_, others, err := s.catalog.Deletable(ctx, r, s.live)
	if len(others) > 0 {
		return fmt.Errorf("%s is named like the replay's indices, and holds live data or another group's replay; replay with another prefix, and promote that", strings.Join(others, ", "))
	}
	return err
}

func (s *replayer) printPlan(ctx context.Context, p *promote.Promotion, expired []string, refile bool) error {
	names, files, err := p.Plan(ctx)
	if err != nil {
		return err
	}
	r := p.Replay
	s.say("Plan:\n  1. Bring %s* up to the live indexers, under the rules %s. It has %s so far.", r.Prefix, s.Rules.Schema().Rules, english.Plural(files, "file", ""))
	if to := r.Selection.To; !to.IsZero() {
		s.say("     It ended at %s, so it is read again and goes on to the present, from then without --encoding, --line-ending and --timezone.", source.FormatTime(to))
	}
	if refile {
		s.say("     It has events in indices past retention (%s), so it is read again: late events are filed by their arrival, and expired ones left out.", strings.Join(expired, ", "))
	}
	s.say("  2. Copy in every other document of these indices:")
	for _, name := range names {
		s.say("       %s -> %s", name, r.Prefix+name)
	}
	s.say("  3. Pause the indexers of every group that writes to them for at most %v, and copy their last changes.", p.Pause)
	s.say("  4. Keep a hidden copy of each old index, and give all names to the new ones at once.")
	return nil
}

// environment implements promote.Environment with the real Kafka, clock and user.
type environment struct{ *replayer }

func (e environment) Group(ctx context.Context, name string) (g kafka.Group, err error) {
	err = e.Outages.Retry(ctx, "Kafka consumer group "+name, func() error {
		g, err = e.Cluster.Group(ctx, name)
		return err
	})
	return g, err
}

func (e environment) Extend(ctx context.Context, r *replay.Replay, ends source.Offsets, knownOnly bool) error {
	scope := e.scope(r, knownOnly)
	scope.PastTo = true
	if err := e.heedRetention(ctx, scope, ends); err != nil {
		return err
	}
	_, err := e.consume(ctx, scope, source.Range{From: r.From, Ends: ends})
	return err
}

func (environment) Await(ctx context.Context, patience time.Duration, pending func() (reason, err error)) error {
	for began := time.Now(); ; {
		reason, err := pending()
		if err != nil || reason == nil || time.Since(began) > patience {
			return cmp.Or(err, reason)
		}
		if err := outage.Backoff(ctx, 1); err != nil {
			return err
		}
	}
}

func (environment) Now() time.Time { return time.Now() }

func (environment) NewID() string { return newID() }

func (e environment) Say(format string, args ...any) { e.say(format, args...) }
