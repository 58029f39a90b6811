package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"
	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
	"github.com/tailrace-logs/tailrace/indexer/internal/reindex/promote"
	"github.com/tailrace-logs/tailrace/indexer/internal/reindex/replay"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/kafka"
	"github.com/tailrace-logs/tailrace/internal/outage"
)

type promoteCommand struct {
	configFlag
	Prefix    string        `required:"" placeholder:"P" help:"The replay's prefix."`
	DryRun    bool          `xor:"delete" help:"Print the plan and stop."`
	Undo      bool          `xor:"undo" help:"Bring back the documents that the promote replaced, and keep what has arrived since."`
	DeleteOld bool          `xor:"undo,delete" help:"Delete the hidden indices that are the way back."`
	Pause     time.Duration `default:"2m" help:"The indexers go on by themselves if the switch is not ready after this long."`
	replayFlags
}

func (c *promoteCommand) Run(ctx context.Context, log *zap.Logger) error {
	return c.withReplayer(ctx, c.configFlag, log, func(ctx context.Context, s *replayer) error {
		engine, can := s.output.(promote.Engine)
		if !can {
			return errors.New("a promote needs the elasticsearch output; with files, post the replay's own")
		}
		first, err := s.ledger.Get(ctx, c.Prefix)
		if err != nil {
			return err
		}
		hidden, steps, err := s.ledger.WayBack(ctx, first)
		if err != nil {
			return err
		}
		if err := promote.ReleaseIfDone(ctx, s.output, s.Kafka.Group); err != nil {
			return err
		}
		h, err := s.board().Read(ctx)
		if err != nil {
			return err
		}
		switch promoted := steps%2 == 1; {
		case h.Active() && h.Holder == hidden.ID && (c.DeleteOld || c.Undo != promoted):
			return fmt.Errorf("`%s` has paused the indexers; let it end, or run it again if it has died", c.command(promoted))
		case steps == 0 && (c.DeleteOld || c.Undo):
			return errors.New("that replay has not been promoted; to delete it, use `indexer replay --discard`")
		case c.DeleteOld:
			return s.discard(ctx, hidden)
		case c.Undo != promoted:
			say("Nothing to do: that is how it stands already.")
			return nil
		}
		return c.promote(ctx, s, &promote.Promotion{
			Engine: engine, Outside: outside{s}, Replay: pastTo(hidden), Seal: s.seal, Schema: s.Rules.Schema(), Live: s.live, Pause: c.Pause, Writers: s.Elasticsearch.Bulk.MaxInFlight,
		})
	})
}

func (c *promoteCommand) command(undo bool) string {
	command := "indexer promote --prefix " + c.Prefix
	if undo {
		command += " --undo"
	}
	return command
}

// pastTo gives a replay that ended at --to a new group, which reads all again and goes on to the present.
func pastTo(r *replay.Replay) *replay.Replay {
	if !r.Selection.To.IsZero() {
		r.Group += "-whole"
	}
	return r
}

func (c *promoteCommand) promote(ctx context.Context, s *replayer, p *promote.Promotion) (err error) {
	var result *promote.Result
	if !c.DryRun {
		result, err = p.Resume(ctx)
	}
	if err == nil && result == nil {
		if err = c.plan(ctx, s, p); err != nil || c.DryRun {
			return err
		}
		result, err = p.Run(ctx)
	}
	if err != nil {
		return err
	}
	for _, e := range result.Exchanges {
		say("%s is now %s.", e.Name, e.Live())
	}
	say("The indexers go on. The documents that were replaced are in the hidden indices %s*, until `indexer promote --prefix %s --delete-old`.", result.WayBack.Prefix, c.Prefix)
	return nil
}

func (c *promoteCommand) plan(ctx context.Context, s *replayer, p *promote.Promotion) error {
	r := p.Replay
	closed, err := s.ledger.Noted(ctx, r, replay.Closed)
	switch {
	case err != nil:
		return err
	case closed != nil:
		return errors.New("the old data was deleted with --delete-old; replay with the rules that you want, and promote that")
	case time.Since(r.Began) > state.Expiry-24*time.Hour:
		return fmt.Errorf("the indices %s* are from %s, and the states that go with them last 30 days; replay with the rules that you want, and promote that", r.Prefix, source.FormatTime(r.Began))
	case !r.WayBack && r.Rules != s.Rules.Schema().Rules:
		return fmt.Errorf("the replay ran under the rules %s and the config has %s; use the replay's config", r.Rules, s.Rules.Schema().Rules)
	}
	if err := s.ledger.CheckIndices(ctx, r); err != nil {
		return err
	}
	if err := s.checkOwnIndices(ctx, r); err != nil {
		return err
	}
	names, files, err := p.Plan(ctx)
	if err != nil {
		return err
	}
	say("Plan:\n  1. Bring %s* up to the live indexers, under the rules %s. It has %s so far.", r.Prefix, s.Rules.Schema().Rules, english.Plural(files, "file", ""))
	if to := r.Selection.To; !to.IsZero() {
		say("     It ended at %s, so it is read again and goes on to the present, from then without --encoding and --timezone.", source.FormatTime(to))
	}
	say("  2. Copy in every other document of these indices:")
	for _, name := range names {
		say("       %s -> %s", name, r.Prefix+name)
	}
	say("  3. Pause the indexers of every group that writes to them for at most %v, and copy their last changes.", c.Pause)
	say("  4. Keep a hidden copy of each old index, and give all names to the new ones at once.")
	return nil
}

// checkOwnIndices is needed because a promote empties the replay's indices of all that does not belong in them.
func (s *replayer) checkOwnIndices(ctx context.Context, r *replay.Replay) error {
	engine, err := s.engine()
	if err != nil {
		return err
	}
	_, others, err := s.ledger.Disposable(ctx, engine, r, s.live)
	if len(others) > 0 {
		return fmt.Errorf("%s is named like the replay's indices, and holds live data or another group's replay; replay with another prefix, and promote that", strings.Join(others, ", "))
	}
	return err
}

// outside implements promote.Outside.
type outside struct{ *replayer }

func (o outside) Group(ctx context.Context, name string) (g kafka.Group, err error) {
	err = o.outages.Retry(ctx, "Kafka consumer group "+name, func() error {
		g, err = o.kafka.Group(ctx, name)
		return err
	})
	return g, err
}

func (o outside) Extend(ctx context.Context, r *replay.Replay, ends source.Offsets, knownOnly bool) error {
	_, err := o.run(ctx, &replay.Scope{Replay: r, KnownOnly: knownOnly, PastTo: true}, ends)
	return err
}

func (outside) Await(ctx context.Context, patience time.Duration, pending func() (reason, err error)) error {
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

func (outside) Now() time.Time { return time.Now() }

func (outside) NewID() string { return newID() }

func (outside) Say(format string, args ...any) { say(format, args...) }
