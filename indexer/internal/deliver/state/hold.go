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

// holdVersion is that of the stored format of a Hold and of its outcome.
const holdVersion = 1

// Hold is a promote's request that a group's indexers pause at a checkpoint.
// They acknowledge it in their commits. It is a stored format.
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

// Holds reads and posts one group's holds.
type Holds struct {
	Store Store
	// Group is the group's name. For another group, whose name is not known, set its GroupHash as Hash.
	Group, Hash string
}

// HoldLapsed is the outcome of a hold that the indexers gave up waiting for.
const HoldLapsed = "lapsed"

func (s Holds) key() string {
	if s.Hash != "" {
		return "hold/" + s.Hash
	}
	return Key("hold", s.Group)
}

// Read gives the latest hold.
func (s Holds) Read(ctx context.Context) (h Hold, err error) {
	values, err := s.Store.Load(ctx, []string{s.key()})
	if err != nil || values[0] == nil {
		return h, err
	}
	if err := json.Unmarshal(values[0], &h); err != nil || h.Version != holdVersion && h.Active() {
		return h, fmt.Errorf("the state %s is not of format %d; upgrade this indexer", s.key(), holdVersion)
	}
	return h, nil
}

// ErrHoldTaken says that another program has asked first.
var ErrHoldTaken = errors.New("another promote has paused the indexers; run this one again after it")

// Ask posts h as the next hold. Of several programs that ask at once, one wins.
func (s Holds) Ask(ctx context.Context, h Hold) (Hold, error) {
	last, err := s.Read(ctx)
	if err != nil || last.Active() {
		return h, cmp.Or(err, ErrHoldTaken)
	}
	h.Version = holdVersion
	h.Number = last.Number + 1
	proposal, _ := json.Marshal(h) // plain fields cannot fail
	first, err := s.Store.Claim(ctx, s.numbered(h), proposal)
	if err != nil {
		return h, err
	}
	// A loser posts the winner's hold too, or a winner that died here would keep the number for ever.
	err = s.Store.Save(ctx, []Entry{{Key: s.key(), Version: h.Number, Value: first}})
	if err == nil && !bytes.Equal(first, proposal) {
		err = ErrHoldTaken
	}
	return h, err
}

func (s Holds) numbered(h Hold) string { return s.key() + "/" + strconv.FormatUint(h.Number, 10) }

// Release ends a hold, and no later one.
func (s Holds) Release(ctx context.Context, h Hold) error {
	h.Number++
	value, _ := json.Marshal(h) // plain fields cannot fail
	return s.Store.Save(ctx, []Entry{{Key: s.key(), Version: h.Number, Value: value}})
}

// Decide proposes the hold's outcome, and gives the one that was proposed first.
// After any but HoldLapsed, the indexers wait until the holder releases them.
func (s Holds) Decide(ctx context.Context, h Hold, outcome []byte) ([]byte, error) {
	return s.Store.Claim(ctx, s.numbered(h)+"/"+h.ID, outcome)
}

// Lapse ends a hold unless its outcome was decided otherwise, and gives that outcome or nil.
func (s Holds) Lapse(ctx context.Context, h Hold) (decided []byte, err error) {
	outcome, err := s.Decide(ctx, h, []byte(HoldLapsed))
	if err != nil {
		return nil, err
	}
	if string(outcome) != HoldLapsed {
		return outcome, nil
	}
	return nil, s.Release(ctx, h)
}

// Asker names the promote that posted the hold.
func (h Hold) Asker() string {
	if h.By == "" {
		return "a promote"
	}
	return "a promote of the group " + h.By
}
