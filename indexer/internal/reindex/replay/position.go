package replay

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
)

// A replay from the archive has no consumer group, so the state store keeps its position. The format is
// that of Replay.From, under the replay's version. It expires with the states that go with it.

func (r *Replay) positionKey() string { return "position/" + r.ID }

// Position gives the offsets before which a replay from the archive is durable.
func (c Catalog) Position(ctx context.Context, r *Replay) (source.Offsets, error) {
	position := source.Offsets{}
	stored, err := c.load(ctx, r.positionKey())
	if stored != nil && json.Unmarshal(stored, &position) != nil {
		return nil, fmt.Errorf("the state %s is damaged; delete it, and the replay reads its range again", r.positionKey())
	}
	return position, err
}

// SavePosition stores it, unless another process has come further.
func (c Catalog) SavePosition(ctx context.Context, r *Replay, position source.Offsets) error {
	entry := state.Entry{Key: r.positionKey()}
	entry.Value, _ = json.Marshal(position) // plain fields cannot fail
	for _, offset := range position {
		entry.Version += uint64(offset)
	}
	return c.Store.Save(ctx, []state.Entry{entry})
}
