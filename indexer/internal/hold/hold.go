// Package hold lets one program stop a group's indexers at a checkpoint, by way
// of the state store. They acknowledge it in their commits.
package hold

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/output"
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
	// Patience is how long the indexers wait, unless the holder has claimed the outcome.
	Patience time.Duration `json:"patience"`
}

// Active says that it has not been released.
func (h Hold) Active() bool { return h.Number%2 == 1 }

// Board is where one group's holds are posted.
type Board struct {
	Store output.Store
	Group string
}

// Lapsed is the outcome of a hold that the indexers gave up waiting for.
const Lapsed = "lapsed"

func (b Board) key() string { return output.Key("hold", b.Group) }

// Read gives the latest hold.
func (b Board) Read(ctx context.Context) (h Hold, err error) {
	values, err := b.Store.Load(ctx, []string{b.key()})
	if err != nil || values[0] == nil {
		return h, err
	}
	if err := json.Unmarshal(values[0], &h); err != nil || h.Version != version && h.Active() {
		return h, fmt.Errorf("the state %s is not of format %d; upgrade this indexer", b.key(), version)
	}
	return h, nil
}

// Ask posts a hold that follows last.
func (b Board) Ask(ctx context.Context, last Hold, id, holder string, patience time.Duration) (Hold, error) {
	h := Hold{Version: version, Number: (last.Number + 1) | 1, ID: id, Holder: holder, Patience: patience}
	return h, b.post(ctx, h)
}

// Release ends a hold, and no later one.
func (b Board) Release(ctx context.Context, h Hold) error {
	h.Number++
	return b.post(ctx, h)
}

func (b Board) post(ctx context.Context, h Hold) error {
	value, _ := json.Marshal(h) // plain fields cannot fail
	return b.Store.Save(ctx, []output.Entry{{Key: b.key(), Version: h.Number, Value: value}})
}

// Decide proposes the hold's outcome, and gives the one that was proposed first.
// After any but Lapsed, the indexers wait until the holder releases them.
func (b Board) Decide(ctx context.Context, h Hold, outcome []byte) ([]byte, error) {
	return b.Store.Claim(ctx, b.key()+"/"+strconv.FormatUint(h.Number, 10)+"/"+h.ID, outcome)
}
