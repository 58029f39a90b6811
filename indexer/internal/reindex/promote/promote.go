// Package promote makes a replay's indices the ones that users search and live indexers write to.
//
// Each replayed stream has a seam. The new indices get the live documents before
// it, and all those of other streams, by copy; from the seam on they have the
// replay's. The live indexers then stop at a checkpoint, the replay reads up to
// exactly there, the last changes are copied, the names move, and the live
// indexers go on from the replay's states.
//
// A seam is the offset at which a live document ends and the replay's begin. A file can have only one,
// so a replay that had --to is first extended to the present. The steps are:
//
//  1. The replay reads on to where the live indexers are.
//  2. Each live document that is not past a seam is copied, at its version. Later rounds copy only what is new.
//  3. A hold in the state store makes each live partition checkpoint and stop. The replay reads up to
//     exactly those offsets, and one more round is copied.
//  4. The decision is stored, and writes to the old indices are blocked. If one has been written to since the
//     last round, nothing changes. Otherwise they are cloned to hidden ones, and one alias request moves all names.
//  5. The live group gets the replay's states, so that an open event goes on in the new index, and is released.
//
// If a promote dies before step 4, its holds lapse. After that, the indexers wait until it is run again.
// The pause grows with the number of files seen in the last 30 days, since their states are read.
//
// A Promotion puts the steps in order, and four parts do them: the planner says what is replaced
// (plan.go), the copier fills the new indices (copy.go), the pauser stops the indexers (pause.go),
// and the switcher moves the names (switch.go).
//
// Other groups may write to the same indices. They are paused too, but nothing rests on their
// answers or their states: the indices' own sequence numbers show what is left to copy.
package promote

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
	"github.com/tailrace-logs/tailrace/indexer/internal/partition"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
	"github.com/tailrace-logs/tailrace/indexer/internal/reindex/replay"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/kafka"
)

// Store is a state store that can list its entries.
type Store interface {
	state.Store
	state.Scanner
}

// Environment is Kafka, the clock and the user, which the simulation replaces.
type Environment interface {
	Group(ctx context.Context, name string) (kafka.Group, error)
	// Extend runs the replay up to the ends, past its --to. With knownOnly it takes up no new stream.
	Extend(ctx context.Context, r *replay.Replay, ends source.Offsets, knownOnly bool) error
	// Await polls until pending gives no reason to wait. After patience it gives the last reason.
	Await(ctx context.Context, patience time.Duration, pending func() (reason, err error)) error
	Now() time.Time
	NewID() string
	Say(format string, args ...any)
}

// Options say what to promote, and with what.
type Options struct {
	Replay *replay.Replay
	// Schema is that of today's rules, and Live has the prefixes of all live indices.
	Schema, Live *route.Schema
	// Pause is how long the live indexers may be kept waiting before the switch.
	Pause time.Duration
	// Writers is how many pages may be written while the next is read.
	Writers int

	Env       Environment
	Store     Store
	Cipher    *partition.StateCipher
	Catalog   replay.Catalog
	Finder    Finder
	Mirrorer  Mirrorer
	Exchanger Exchanger
}

// Promotion is one attempt. Whatever an earlier one left, it takes up or makes good.
type Promotion struct {
	Options
	planner  planner
	copier   *copier
	pauser   *pauser
	switcher switcher
	// positions are those of the latest round of copying.
	positions positions
}

// Result says what a promote changed.
type Result struct {
	Exchanges []output.Exchange
	Rollback  *replay.Replay
}

// New changes nothing yet.
func New(o Options) *Promotion {
	states := stateStore{o.Store, o.Cipher}
	pauser := &pauser{store: o.Store, env: o.Env, replay: o.Replay, live: o.Live, patience: o.Pause}
	return &Promotion{
		Options:  o,
		planner:  planner{engine: o.Finder, states: states, replay: o.Replay, live: o.Live},
		copier:   &copier{engine: o.Mirrorer, env: o.Env, replay: o.Replay, live: o.Live, writers: o.Writers, indices: map[string]*indexCopy{}},
		pauser:   pauser,
		switcher: switcher{engine: o.Exchanger, env: o.Env, states: states, catalog: o.Catalog, pauser: pauser, replay: o.Replay},
	}
}

// Plan gives the names that a promote would exchange now, and the number of files replayed. It writes nothing.
func (p *Promotion) Plan(ctx context.Context) (names []string, files int, err error) {
	live, err := p.Env.Group(ctx, p.Replay.Live)
	if err != nil {
		return nil, 0, err
	}
	if err := p.planner.refresh(ctx); err != nil {
		return nil, 0, err
	}
	at, err := p.planner.readPositions(ctx, live, p.positions)
	if err != nil {
		return nil, 0, err
	}
	if err := p.planner.checkCluster(at); err != nil {
		return nil, 0, err
	}
	names, err = p.planner.affected(ctx, at, slices.Collect(maps.Keys(at.seams)), p.copier.names())
	if err == nil {
		_, err = p.Exchanger.Exchangeable(ctx, names)
	}
	return names, len(at.seams), err
}

// Resume completes a switch that an earlier attempt had decided on, and else gives nil.
func (p *Promotion) Resume(ctx context.Context) (*Result, error) {
	h, outcome, err := p.pauser.earlierDecision(ctx)
	if err != nil || outcome == nil {
		return nil, err
	}
	p.Env.Say("Completing the switch that an earlier run began.")
	ctx, cancel := p.outlastSignal(ctx)
	defer cancel()
	return p.switcher.complete(ctx, h, outcome)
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
	ctx, cancel := p.outlastSignal(ctx)
	defer cancel()
	h, outcome, err := p.pauser.decide(ctx, outcome)
	if err != nil {
		return nil, err
	}
	return p.switcher.complete(ctx, h, outcome)
}

// outlastSignal outlasts ctx by more than a switch takes, so that Ctrl-C does not leave the indexers paused.
func (p *Promotion) outlastSignal(ctx context.Context) (context.Context, context.CancelFunc) {
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		p.Env.Say("Finishing the switch first, since the indexers wait for it.")
		time.AfterFunc(2*time.Minute, cancel)
	})
	return lasting, func() {
		stop()
		cancel()
	}
}

// prepare gives a decision with the indexers paused, or an error with them going on.
func (p *Promotion) prepare(ctx context.Context) ([]byte, error) {
	if err := p.pauser.awaitOtherPromotes(ctx); err != nil {
		return nil, err
	}
	if err := p.catchUp(ctx); err != nil {
		return nil, err
	}
	p.Env.Say("Pausing the indexers.")
	outcome, err := p.prepareWhilePaused(ctx)
	if err != nil {
		p.pauser.abandon(ctx)
	}
	return outcome, err
}

// catchUp does all that it can while the live indexers run, so that little is left for the pause.
func (p *Promotion) catchUp(ctx context.Context) error {
	copying, err := p.Catalog.Recorded(ctx, p.Replay, replay.Copying)
	if err != nil {
		return err
	}
	const fewDocuments, mostRounds = 20_000, 5
	for round := range mostRounds {
		live, err := p.awaitLive(ctx)
		if err != nil {
			return err
		}
		if err := p.Env.Extend(ctx, p.Replay, live.Leased(), p.Replay.IsRollback || copying != nil || round > 0); err != nil {
			return err
		}
		if err := p.Catalog.Record(ctx, p.Replay, replay.Copying, nil); err != nil {
			return err
		}
		if copied, err := p.copyRound(ctx, live, false); err != nil || copied < fewDocuments {
			return err
		}
	}
	return nil
}

// awaitLive waits until the live indexers have today's rules, and are not behind the replay.
func (p *Promotion) awaitLive(ctx context.Context) (live kafka.Group, err error) {
	err = p.Env.Await(ctx, 20*time.Second, func() (reason, err error) {
		ours, err := p.Env.Group(ctx, p.Replay.Group)
		if err != nil {
			return nil, err
		}
		if ours.Active {
			return errors.New("the replay is still running; let it end"), nil
		}
		if live, err = p.Env.Group(ctx, p.Replay.Live); err != nil {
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

// prepareWhilePaused does all that needs the indexers paused and that changes nothing for users.
func (p *Promotion) prepareWhilePaused(ctx context.Context) ([]byte, error) {
	if err := p.pauser.pause(ctx); err != nil {
		return nil, err
	}
	live, err := p.pauser.awaitPaused(ctx)
	if err != nil {
		return nil, err
	}
	ends := live.Leased()
	if err := p.Env.Extend(ctx, p.Replay, ends, true); err != nil {
		return nil, err
	}
	if err := p.copyLast(ctx, live); err != nil {
		return nil, err
	}
	return p.switcher.prepare(ctx, p.positions, ends, p.copier.copiedUpTo())
}

// copyLast repeats the copy until there has been one during which nobody wrote to the live indices.
func (p *Promotion) copyLast(ctx context.Context, live kafka.Group) error {
	const mostRounds = 4
	for round := 1; ; round++ {
		// Another group that has the live group's name shows only in its documents.
		if round > 1 || len(p.pauser.others) > 0 || p.copier.sawForeign() {
			if err := p.pauser.awaitIdle(ctx, p.copier.liveWatermarks); err != nil {
				return err
			}
		}
		if _, err := p.copyRound(ctx, live, true); err != nil {
			return err
		}
		for _, name := range p.copier.names() {
			if err := p.copier.pruneForeign(ctx, name); err != nil {
				return err
			}
		}
		now, err := p.copier.liveWatermarks(ctx)
		if err != nil {
			return err
		}
		if written := p.copier.copiedUpTo().checkUnwritten(now); written == nil || round == mostRounds {
			return written
		}
	}
}

// copyRound brings the new indices up to the live ones, and counts the documents that it copied.
// The first round takes every document, and a later one those that anyone has written since.
func (p *Promotion) copyRound(ctx context.Context, live kafka.Group, paused bool) (int, error) {
	before := p.positions
	now, err := p.planner.readPositions(ctx, live, before)
	if err == nil && paused {
		// If the hold lapsed during the reading, the live states may be ahead of the replay's.
		err = p.pauser.checkHeld(ctx)
	}
	if err != nil {
		return 0, err
	}
	p.positions = now
	changed := now.changedSince(before)
	if err := p.planner.refresh(ctx); err != nil {
		return 0, err
	}
	if err := p.planner.leaveMisjoined(ctx, now, changed, paused); err != nil {
		return 0, err
	}
	names, err := p.planner.affected(ctx, now, changed, p.copier.names())
	if err != nil {
		return 0, err
	}
	left := []output.Range{}
	if paused {
		// Until now the replay has gone on writing over the copies of these streams.
		left = now.leftRanges()
	}
	return p.copier.sync(ctx, now, names, append(now.staleRanges(before, changed), left...), left)
}
