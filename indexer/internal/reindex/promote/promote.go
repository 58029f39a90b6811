// Package promote makes a replay's indices the ones that users search and live indexers write to.
//
// Each replayed stream has a seam. The new indices get the live documents before
// it, and all those of other streams, by copy; from the seam on they have the
// replay's. The live indexers then stop at a checkpoint, the replay reads up to
// exactly there, the last changes are copied, the names move, and the live
// indexers go on from the replay's states. docs/replay.md has the reasons.
//
// Other groups may write to the same indices. They are paused too (pause.go), but nothing rests on
// their word or their states: the indices' own sequence numbers show what is left to copy (sync.go).
package promote

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
	"github.com/tailrace-logs/tailrace/indexer/internal/partition"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
	"github.com/tailrace-logs/tailrace/indexer/internal/reindex/replay"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/kafka"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
)

// Engine is what a promote needs of the output. The package elastic says what each method does.
type Engine interface {
	state.Store
	state.Scanner
	partition.Coverage
	Names(ctx context.Context, prefixes []string, hidden bool) ([]string, error)
	Refresh(ctx context.Context, indices []string) error
	Read(ctx context.Context, q output.Query, visit func([]output.Document) error) error
	Holds(ctx context.Context, index string, ranges []output.Range) (bool, error)
	Versions(ctx context.Context, index string, ids []string) ([]uint64, error)
	RulesOf(ctx context.Context, index string) ([]string, error)
	Watermark(ctx context.Context, index string) (output.Watermark, error)
	Counts(ctx context.Context, index string, streams []chunk.StreamID) (map[chunk.StreamID]int, error)
	OpenMirror(ctx context.Context, schema *route.Schema, index, from string) (bool, error)
	Mirror(ctx context.Context, index string, documents []output.Document) error
	Exchangeable(ctx context.Context, names []string) (blocked []string, err error)
	Exchange(ctx context.Context, exchanges []output.Exchange) error
}

// Outside is Kafka, the clock and the user.
type Outside interface {
	Group(ctx context.Context, name string) (kafka.Group, error)
	// Extend runs the replay up to the ends, past its --to.
	Extend(ctx context.Context, r *replay.Replay, ends source.Offsets, knownOnly bool) error
	// Await returns once pending gives nil, or after patience with what it gave last.
	Await(ctx context.Context, patience time.Duration, pending func() (reason, err error)) error
	Now() time.Time
	NewID() string
	Say(format string, args ...any)
}

// Promotion is one attempt. Whatever an earlier one left, it takes up or makes good.
type Promotion struct {
	Engine
	Outside
	Replay *replay.Replay
	Seal   *partition.Seal
	// Schema is that of today's rules, and Live has the prefixes of all live indices.
	Schema, Live *route.Schema
	// Pause is how long the live indexers may be kept waiting before the switch.
	Pause time.Duration
	// Writers is how many pages may be written while the next is read.
	Writers int

	survey
	synced map[string]*mirror // the names whose new index has had a whole copy
	copied int
	// own and others are the holds that this attempt has posted, the latter by their groups' hashes.
	own    state.Hold
	others map[string]state.Hold
}

// Result says what a promote changed.
type Result struct {
	Exchanges []output.Exchange
	WayBack   *replay.Replay
}

func (p *Promotion) ledger() replay.Ledger {
	return replay.Ledger{Store: p.Engine, Live: p.Replay.Live}
}

func (p *Promotion) board() state.Holds { return state.Holds{Store: p.Engine, Group: p.Replay.Live} }

// Resume completes a switch that an earlier attempt had decided on, and else gives nil.
func (p *Promotion) Resume(ctx context.Context) (*Result, error) {
	h, err := p.board().Read(ctx)
	if err != nil || !h.Active() || h.Holder != p.Replay.ID {
		return nil, err
	}
	outcome, err := p.board().Lapse(ctx, h)
	if err != nil || outcome == nil {
		return nil, err
	}
	p.Say("Completing the switch that an earlier run began.")
	ctx, cancel := p.toTheEnd(ctx)
	defer cancel()
	return p.complete(ctx, h, outcome)
}

// Run promotes. Resume must have found nothing to complete.
func (p *Promotion) Run(ctx context.Context) (*Result, error) {
	outcome, err := p.prepare(ctx)
	for tries := 1; errors.Is(err, state.ErrHoldTaken) && tries < 3; tries++ {
		outcome, err = p.prepare(ctx)
	}
	if err != nil {
		return nil, err
	}
	ctx, cancel := p.toTheEnd(ctx)
	defer cancel()
	if outcome, err = p.board().Decide(ctx, p.own, outcome); err != nil {
		return nil, fmt.Errorf("%w. %w", err, ErrPaused)
	}
	if string(outcome) == state.HoldLapsed {
		p.abandon(ctx)
		return nil, p.lapsed()
	}
	return p.complete(ctx, p.own, outcome)
}

// prepare gives a decision with the indexers paused, or an error with them going on.
func (p *Promotion) prepare(ctx context.Context) ([]byte, error) {
	if err := p.awaitOtherPromotes(ctx); err != nil {
		return nil, err
	}
	if err := p.catchUp(ctx); err != nil {
		return nil, err
	}
	p.Say("Pausing the indexers.")
	outcome, err := p.prepareSwitch(ctx)
	if err != nil {
		p.abandon(ctx)
	}
	return outcome, err
}

// ErrPaused marks a failure in the middle of a switch.
var ErrPaused = errors.New("The indexers stay paused: run the same command again") //nolint:staticcheck,revive // it follows a full stop

// toTheEnd outlasts ctx by more than a switch takes, so that Ctrl-C does not leave the indexers paused.
func (p *Promotion) toTheEnd(ctx context.Context) (context.Context, context.CancelFunc) {
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		p.Say("Finishing the switch first, since the indexers wait for it.")
		time.AfterFunc(2*time.Minute, cancel)
	})
	return lasting, func() { stop(); cancel() }
}

func (p *Promotion) lapsed() error {
	return fmt.Errorf("the indexers went on after waiting %v, and nothing was changed; run the command again with a longer --pause", p.Pause)
}

// catchUp does all that it can while the live indexers run, so that little is left for the pause.
func (p *Promotion) catchUp(ctx context.Context) error {
	copying, err := p.ledger().Noted(ctx, p.Replay, replay.Copying)
	if err != nil {
		return err
	}
	const fewDocuments, mostRounds = 20_000, 5
	for round := range mostRounds {
		live, err := p.awaitLive(ctx)
		if err != nil {
			return err
		}
		if err := p.Extend(ctx, p.Replay, live.Leased(), p.Replay.WayBack || copying != nil || round > 0); err != nil {
			return err
		}
		if err := p.ledger().Note(ctx, p.Replay, replay.Copying, nil); err != nil {
			return err
		}
		if err := p.sync(ctx, live, false); err != nil || p.copied < fewDocuments {
			return err
		}
	}
	return nil
}

// awaitLive waits until the live indexers have today's rules, and are not behind the replay.
func (p *Promotion) awaitLive(ctx context.Context) (live kafka.Group, err error) {
	err = p.Await(ctx, 20*time.Second, func() (reason, err error) {
		ours, err := p.Group(ctx, p.Replay.Group)
		if err != nil {
			return nil, err
		}
		if ours.Active {
			return errors.New("the replay is still running; let it end"), nil
		}
		if live, err = p.Group(ctx, p.Replay.Live); err != nil {
			return nil, err
		}
		reached := live.Leased()
		for id, replayed := range ours.Leased() {
			if theirs := live.Commits[id].Rules; live.Active && theirs != "" && theirs != p.Schema.Rules {
				return fmt.Errorf("the live indexers have the rules %s and the config has %s, so new lines would not match; give every replica this config and send it SIGHUP. If they have it, %s is still finishing records under the earlier rules, so wait", theirs, p.Schema.Rules, id), nil
			}
			if reached[id] < replayed {
				reason = fmt.Errorf("the live indexers are behind the replay in partition %s; start them, or let them catch up", id)
			}
		}
		return reason, nil
	})
	return live, err
}

// awaitHeld waits until the live group has written and saved all up to its commits, and nothing beyond.
// A member that joins an empty group looks for a hold first.
func (p *Promotion) awaitHeld(ctx context.Context) (live kafka.Group, err error) {
	err = p.Await(ctx, p.Pause, func() (reason, err error) {
		if live, err = p.Group(ctx, p.Replay.Live); err != nil {
			return nil, err
		}
		for id, c := range live.Commits {
			if c.Generation != "" && c.Offset < c.Until || live.Active && c.Held != p.own.ID {
				return fmt.Errorf("partition %s did not pause; see that an indexer runs, and look at its log", id), nil
			}
		}
		return nil, nil
	})
	return live, err
}
