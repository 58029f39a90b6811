package promote

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
	"github.com/tailrace-logs/tailrace/indexer/internal/reindex/replay"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/kafka"
)

const (
	// idleTime is how long shared indices must stay unwritten before the other groups count as paused.
	// An indexer looks for a hold every second.
	idleTime = 2 * time.Second
	// idlePatience is how long they may take to become idle.
	idlePatience = 20 * time.Second
	// switching is the outcome of another group's hold once the decision is stored under the promoting group's.
	switching = "switching"
)

// ErrPaused marks a failure in the middle of a switch.
var ErrPaused = errors.New("The indexers stay paused: run the same command again") //nolint:staticcheck,revive // it follows a full stop

func leavesPaused(err error) error { return fmt.Errorf("%w. %w", err, ErrPaused) }

// pauser stops every group that writes to the live indices, by posting holds in the state store.
type pauser struct {
	store  Store
	env    Environment
	replay *replay.Replay
	live   *route.Schema
	// patience is how long the indexers wait for a decision.
	patience time.Duration

	// own and others are the holds that this attempt has posted, the latter by their groups' hashes.
	own    state.Hold
	others map[string]state.Hold
}

func (p *pauser) holds() state.Holds { return state.Holds{Store: p.store, Group: p.replay.Live} }

func (p *pauser) holdsOf(hash string) state.Holds { return state.Holds{Store: p.store, Hash: hash} }

// writers gives the hashes of the groups that may write to the live indices, with the live group's own.
func (p *pauser) writers(ctx context.Context) ([]string, error) {
	groups, err := state.ReadGroups(ctx, p.store, p.replay.Live, p.live)
	return groups.Sharing(), err
}

// earlierDecision gives the hold of an earlier attempt that died after its decision, with that decision.
// It ends the hold of one that died before.
func (p *pauser) earlierDecision(ctx context.Context) (state.Hold, []byte, error) {
	h, err := p.holds().Read(ctx)
	if err != nil || !h.Active() || h.Holder != p.replay.ID {
		return h, nil, err
	}
	outcome, err := p.holds().Lapse(ctx, h)
	return h, outcome, err
}

// awaitOtherPromotes lets one that has paused any of the groups end. It ends the holds of
// one that died before its decision, since a group that is stopped never does.
func (p *pauser) awaitOtherPromotes(ctx context.Context) error {
	groups, err := p.writers(ctx)
	for _, hash := range groups {
		if err == nil {
			err = p.awaitRelease(ctx, p.holdsOf(hash))
		}
	}
	return err
}

func (p *pauser) awaitRelease(ctx context.Context, holds state.Holds) error {
	h, err := holds.Read(ctx)
	if err != nil || !h.Active() {
		return err
	}
	if h.Holder != p.replay.ID {
		p.env.Say("Waiting for %s, which has paused indexers that write to these indices.", h.Asker())
		err := p.env.Await(ctx, h.Patience, func() (reason, err error) {
			now, err := holds.Read(ctx)
			if now.Number == h.Number {
				reason = state.ErrHoldTaken
			}
			return reason, err
		})
		if !errors.Is(err, state.ErrHoldTaken) {
			return err
		}
	}
	decided, err := holds.Lapse(ctx, h)
	if decided != nil {
		err = fmt.Errorf("%s is in the middle of its switch; let it end, or run its command again if it has died", h.Asker())
	}
	return err
}

// pause posts a hold for each group that has none yet. All promotes ask in one order, so one of two at once gets all.
func (p *pauser) pause(ctx context.Context) error {
	groups, err := p.writers(ctx)
	if err != nil {
		return err
	}
	if p.others == nil {
		p.others = map[string]state.Hold{}
	}
	for _, hash := range groups {
		own := hash == state.GroupHash(p.replay.Live)
		if own && p.own.Active() || p.others[hash].Active() {
			continue
		}
		h, err := p.holdsOf(hash).Ask(ctx, state.Hold{ID: p.env.NewID(), Holder: p.replay.ID, By: p.replay.Live, Patience: p.patience})
		switch {
		case err != nil:
			return err
		case own:
			p.own = h
		default:
			p.others[hash] = h
		}
	}
	return nil
}

// awaitPaused waits until the live group has written and saved all up to its commits, and nothing beyond.
// A group with no members need not answer, since one that joins looks for a hold first.
func (p *pauser) awaitPaused(ctx context.Context) (live kafka.Group, err error) {
	err = p.env.Await(ctx, p.patience, func() (reason, err error) {
		if live, err = p.env.Group(ctx, p.replay.Live); err != nil {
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

// awaitIdle waits until the watermarks have stood still for idleTime. That stands in for
// the other groups' answers, which go to Kafka clusters that a promote may not know.
func (p *pauser) awaitIdle(ctx context.Context, look func(context.Context) (watermarks, error)) error {
	var last watermarks
	written := errors.New("the indices could not be watched for long enough; run the command again")
	since := p.env.Now()
	return p.env.Await(ctx, idlePatience, func() (reason, err error) {
		// A group may have started meanwhile.
		if err := p.pause(ctx); err != nil {
			return nil, err
		}
		now, err := look(ctx)
		if err != nil {
			return nil, err
		}
		if lately := last.checkUnwritten(now); lately != nil {
			written = lately
			since = p.env.Now()
		}
		last = now
		if p.env.Now().Sub(since) < idleTime {
			return written, nil
		}
		return nil, nil
	})
}

// checkHeld fails if the live group has given up waiting.
func (p *pauser) checkHeld(ctx context.Context) error {
	h, err := p.holds().Read(ctx)
	if err == nil && (!h.Active() || h.ID != p.own.ID) {
		return p.lapsed()
	}
	return err
}

func (p *pauser) lapsed() error {
	return fmt.Errorf("the indexers went on after waiting %v, and nothing was changed; run the command again with a longer --pause", p.patience)
}

// decide stores the outcome of the live group's hold, and gives the hold with the outcome that stands.
// From then on the indexers wait until they are released. It fails if they have given up first.
func (p *pauser) decide(ctx context.Context, proposal []byte) (state.Hold, []byte, error) {
	outcome, err := p.holds().Decide(ctx, p.own, proposal)
	if err != nil {
		return state.Hold{}, nil, leavesPaused(err)
	}
	if string(outcome) == state.HoldLapsed {
		p.abandon(ctx)
		return state.Hold{}, nil, p.lapsed()
	}
	return p.own, outcome, nil
}

// abandon lets all groups go on. Where it fails, their holds lapse.
func (p *pauser) abandon(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	_ = p.releaseOthers(ctx, p.others)
	if p.own.Active() {
		_ = p.holds().Release(ctx, p.own)
	}
	p.own, p.others = state.Hold{}, nil
}

// detainOthers keeps the holds from lapsing while writes are blocked. If one has lapsed
// already and its group has written since, the exchange notices.
func (p *pauser) detainOthers(ctx context.Context, others map[string]state.Hold) error {
	for _, hash := range slices.Sorted(maps.Keys(others)) {
		if _, err := p.holdsOf(hash).Decide(ctx, others[hash], []byte(switching)); err != nil {
			return err
		}
	}
	return nil
}

func (p *pauser) releaseOthers(ctx context.Context, others map[string]state.Hold) error {
	for _, hash := range slices.Sorted(maps.Keys(others)) {
		if err := p.holdsOf(hash).Release(ctx, others[hash]); err != nil {
			return err
		}
	}
	return nil
}

// ReleaseIfDone lets the live group go on if a promote died after it had recorded its success and before it had released them.
func ReleaseIfDone(ctx context.Context, catalog replay.Catalog) error {
	holds := state.Holds{Store: catalog.Store, Group: catalog.Live}
	h, err := holds.Read(ctx)
	if err != nil || !h.Active() {
		return err
	}
	if done, err := catalog.Recorded(ctx, &replay.Replay{ID: h.Holder}, replay.Promoted); err != nil || done == nil {
		return err
	}
	return holds.Release(ctx, h)
}
