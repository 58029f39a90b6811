package promote

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/kafka"
)

const (
	// restTime is how long shared indices must stay unwritten before the other groups count as paused.
	// An indexer looks for a hold every second.
	restTime = 2 * time.Second
	// restPatience is how long they may take to come to rest.
	restPatience = 20 * time.Second
	// switching is the outcome of another group's hold once the decision is stored under the promoting group's.
	switching = "switching"
)

// sharing gives the hashes of the groups that may write to the live indices, with the live group's own.
func (p *Promotion) sharing(ctx context.Context) ([]string, error) {
	groups, err := state.ReadGroups(ctx, p.Engine, p.Replay.Live, p.Live)
	return groups.Sharing(), err
}

func (p *Promotion) boardOf(hash string) state.Holds { return state.Holds{Store: p.Engine, Hash: hash} }

// awaitOtherPromotes lets one that has paused any of the groups end. It ends the holds of
// one that died before its decision, since a group that is stopped never does.
func (p *Promotion) awaitOtherPromotes(ctx context.Context) error {
	groups, err := p.sharing(ctx)
	for _, hash := range groups {
		if err == nil {
			err = p.awaitRelease(ctx, p.boardOf(hash))
		}
	}
	return err
}

func (p *Promotion) awaitRelease(ctx context.Context, board state.Holds) error {
	h, err := board.Read(ctx)
	if err != nil || !h.Active() {
		return err
	}
	if h.Holder != p.Replay.ID {
		p.Say("Waiting for %s, which has paused indexers that write to these indices.", h.Asker())
		err := p.Await(ctx, h.Patience, func() (reason, err error) {
			now, err := board.Read(ctx)
			if now.Number == h.Number {
				reason = state.ErrHoldTaken
			}
			return reason, err
		})
		if !errors.Is(err, state.ErrHoldTaken) {
			return err
		}
	}
	decided, err := board.Lapse(ctx, h)
	if decided != nil {
		err = fmt.Errorf("%s is in the middle of its switch; let it end, or run its command again if it has died", h.Asker())
	}
	return err
}

// pause posts a hold for each group that has none yet. All promotes ask in one order, so one of two at once gets all.
func (p *Promotion) pause(ctx context.Context) error {
	groups, err := p.sharing(ctx)
	if err != nil {
		return err
	}
	if p.others == nil {
		p.others = map[string]state.Hold{}
	}
	for _, hash := range groups {
		own := hash == state.GroupHash(p.Replay.Live)
		if own && p.own.Active() || p.others[hash].Active() {
			continue
		}
		h, err := p.boardOf(hash).Ask(ctx, state.Hold{ID: p.NewID(), Holder: p.Replay.ID, By: p.Replay.Live, Patience: p.Pause})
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

// abandon lets all groups go on. Where it fails, their holds lapse.
func (p *Promotion) abandon(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	_ = p.releaseOthers(ctx, p.others)
	if p.own.Active() {
		_ = p.board().Release(ctx, p.own)
	}
	p.own, p.others = state.Hold{}, nil
}

// detainOthers keeps the holds from lapsing while writes are blocked. If one has lapsed
// already and its group has written since, the exchange notices.
func (p *Promotion) detainOthers(ctx context.Context, others map[string]state.Hold) error {
	for _, hash := range slices.Sorted(maps.Keys(others)) {
		if _, err := p.boardOf(hash).Decide(ctx, others[hash], []byte(switching)); err != nil {
			return err
		}
	}
	return nil
}

func (p *Promotion) releaseOthers(ctx context.Context, others map[string]state.Hold) error {
	for _, hash := range slices.Sorted(maps.Keys(others)) {
		if err := p.boardOf(hash).Release(ctx, others[hash]); err != nil {
			return err
		}
	}
	return nil
}

// syncToRest makes the last copy: one during which nobody has written to the live indices.
func (p *Promotion) syncToRest(ctx context.Context, live kafka.Group) error {
	const mostRounds = 4
	for round := 1; ; round++ {
		if err := p.awaitRest(ctx, round > 1 || p.shared()); err != nil {
			return err
		}
		if err := p.sync(ctx, live, true); err != nil {
			return err
		}
		copied := watermarks{}
		for _, name := range slices.Sorted(maps.Keys(p.synced)) {
			copied[name] = p.synced[name].copied
			if err := p.pruneStrangers(ctx, name); err != nil {
				return err
			}
		}
		now, err := p.watermarks(ctx)
		if err != nil {
			return err
		}
		if written := copied.writtenUntil(now); written == nil || round == mostRounds {
			return written
		}
	}
}

// shared says that another group has written to the indices, or may. One with the live group's name shows only in its documents.
func (p *Promotion) shared() bool {
	for name := range p.synced {
		if len(p.strangers(name)) > 0 {
			return true
		}
	}
	return len(p.others) > 0
}

// awaitRest stands in for the other groups' answers, which go to Kafka clusters that a promote may not know.
func (p *Promotion) awaitRest(ctx context.Context, shared bool) error {
	if !shared {
		return nil
	}
	var last watermarks
	written, since := errors.New("the indices could not be watched for long enough; run the command again"), p.Now()
	return p.Await(ctx, restPatience, func() (reason, err error) {
		if err := p.pause(ctx); err != nil { // a group may have started meanwhile
			return nil, err
		}
		now, err := p.watermarks(ctx)
		if err != nil {
			return nil, err
		}
		if lately := last.writtenUntil(now); lately != nil {
			written, since = lately, p.Now()
		}
		last = now
		if p.Now().Sub(since) < restTime {
			return written, nil
		}
		return nil, nil
	})
}

// watermarks are those of the live indices that are to be exchanged, by name.
type watermarks map[string]output.Watermark

func (p *Promotion) watermarks(ctx context.Context) (_ watermarks, err error) {
	now := watermarks{}
	for _, name := range slices.Sorted(maps.Keys(p.synced)) {
		if now[name], err = p.Watermark(ctx, name); err != nil {
			return nil, err
		}
	}
	return now, nil
}

// ErrWritten marks the refusal of a promote beside a writer that it cannot pause.
var ErrWritten = errors.New("was written to while the indexers were paused")

// writtenUntil gives an error if any of the indices has been written to between the two looks.
func (w watermarks) writtenUntil(later watermarks) error {
	var names []string
	for _, name := range slices.Sorted(maps.Keys(w)) {
		if !w[name].Same(later[name]) {
			names = append(names, name)
		}
	}
	if names == nil {
		return nil
	}
	return fmt.Errorf("%s %w, so a switch would lose documents; nothing was changed. A promote cannot pause a group with another state_index, "+
		"a refill, a dead-letter retry or another program: stop that one for a moment, and run the command again", strings.Join(names, ", "), ErrWritten)
}
