// Package hold lets one program stop a group's indexers at a checkpoint, by way
// of the state store. They acknowledge it in their commits.
package state

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"
)

// version is also that of the outcomes.
const version = 1

// Hold is a group's latest request. It is a stored format.
type Hold struct {
	Version int `json:"version"`
	// Number is odd while the hold lasts, and is its version in the store.
	Number uint64 `json:"number"`
	// ID is random, and goes into commits.
	ID string `json:"id"`
	// Holder names who asked.
	Holder string `json:"holder"`
	// By says, for operators, which group's promote that is.
	By string `json:"by,omitempty"`
	// Patience is how long the indexers wait, unless the holder has claimed the outcome.
	Patience time.Duration `json:"patience"`
}

// Active says that it has not been released.
func (h Hold) Active() bool { return h.Number%2 == 1 }

// Holds is where one group's holds are posted.
type Holds struct {
	Store Store
	// Group is the group's name. Of another group, only the Hash that stands for its name in keys is known.
	Group, Hash string
}

// HoldLapsed is the outcome of a hold that the indexers gave up waiting for.
const HoldLapsed = "lapsed"

func (b Holds) key() string {
	if b.Hash != "" {
		return "hold/" + b.Hash
	}
	return Key("hold", b.Group)
}

// Read gives the latest hold.
func (b Holds) Read(ctx context.Context) (h Hold, err error) {
	values, err := b.Store.Load(ctx, []string{b.key()})
	if err != nil || values[0] == nil {
		return h, err
	}
	if err := json.Unmarshal(values[0], &h); err != nil || h.Version != version && h.Active() {
		return h, fmt.Errorf("the state %s is not of format %d; upgrade this indexer", b.key(), version)
	}
	return h, nil
}

// ErrHoldTaken says that another program has asked first.
var ErrHoldTaken = errors.New("another promote has paused the indexers; run this one again after it")

// Ask posts h as the next hold. Of several programs that ask at once, one wins.
func (b Holds) Ask(ctx context.Context, h Hold) (Hold, error) {
	last, err := b.Read(ctx)
	if err != nil || last.Active() {
		return h, cmp.Or(err, ErrHoldTaken)
	}
	h.Version, h.Number = version, last.Number+1
	proposal, _ := json.Marshal(h) // plain fields cannot fail
	first, err := b.Store.Claim(ctx, b.numbered(h), proposal)
	if err != nil {
		return h, err
	}
	// A loser posts the winner's hold too, or a winner that died here would keep the number for ever.
	err = b.Store.Save(ctx, []Entry{{Key: b.key(), Version: h.Number, Value: first}})
	if err == nil && !bytes.Equal(first, proposal) {
		err = ErrHoldTaken
	}
	return h, err
}

func (b Holds) numbered(h Hold) string { return b.key() + "/" + strconv.FormatUint(h.Number, 10) }

// Release ends a hold, and no later one.
func (b Holds) Release(ctx context.Context, h Hold) error {
	h.Number++
	value, _ := json.Marshal(h) // plain fields cannot fail
	return b.Store.Save(ctx, []Entry{{Key: b.key(), Version: h.Number, Value: value}})
}

// Decide proposes the hold's outcome, and gives the one that was proposed first.
// After any but Lapsed, the indexers wait until the holder releases them.
func (b Holds) Decide(ctx context.Context, h Hold, outcome []byte) ([]byte, error) {
	return b.Store.Claim(ctx, b.numbered(h)+"/"+h.ID, outcome)
}

// Lapse ends a hold unless its outcome was decided otherwise, and gives that outcome or nil.
func (b Holds) Lapse(ctx context.Context, h Hold) (decided []byte, err error) {
	outcome, err := b.Decide(ctx, h, []byte(HoldLapsed))
	if err != nil {
		return nil, err
	}
	if string(outcome) != HoldLapsed {
		return outcome, nil
	}
	return nil, b.Release(ctx, h)
}

// Asker names the promote that posted the hold.
func (h Hold) Asker() string {
	if h.By == "" {
		return "a promote"
	}
	return "a promote of the group " + h.By
}
