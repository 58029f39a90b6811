package replay

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
)

// CheckUnshared refuses a replay whose index names another group uses, for live data or for a replay.
// Each would take the other's documents for its own. It needs an Engine.
func (c Catalog) CheckUnshared(ctx context.Context, r *Replay, live *route.Schema) error {
	groups, err := state.ReadGroups(ctx, c.Engine, c.Live, live)
	if err != nil {
		return err
	}
	if err := checkApart(r.Prefix, live.Prefixes, groups.Prefixes()); err != nil {
		return err
	}
	rivals, err := c.rivals(ctx, r)
	for _, rival := range rivals {
		if slices.Contains(groups.Sharing(), state.GroupHash(rival.Live)) {
			where := ""
			if rival.Live == c.Live {
				where = " on another Kafka cluster"
			}
			return fmt.Errorf("the group %s%s writes to the same indices, and has a replay with the prefix %s too; choose another prefix", rival.Live, where, r.Prefix)
		}
	}
	return err
}

// rivals gives the replays of other groups that have r's prefix and are not closed.
func (c Catalog) rivals(ctx context.Context, r *Replay) (rivals []*Replay, _ error) {
	err := c.Engine.Scan(ctx, replayKind+"/", func(_ string, stored []byte) error {
		other, err := Parse(stored)
		if err != nil || other.Prefix != r.Prefix || c.Owns(other) {
			return err
		}
		closed, err := Catalog{Store: c.Store, Live: other.Live}.Recorded(ctx, other, Closed)
		if closed == nil {
			rivals = append(rivals, other)
		}
		return err
	})
	return rivals, err
}

// Deletable gives the indices of a replay or a rollback that may be deleted, and those that
// have such a name and must stay: live ones, of any group, and those of other groups' replays. It needs an Engine.
func (c Catalog) Deletable(ctx context.Context, r *Replay, live *route.Schema) (names, spared []string, _ error) {
	groups, err := state.ReadGroups(ctx, c.Engine, c.Live, live)
	if err != nil {
		return nil, nil, err
	}
	rivals, err := c.rivals(ctx, r)
	if err != nil {
		return nil, nil, err
	}
	found, err := c.Engine.Names(ctx, r.Prefixed(live.Prefixes), true)
	if err != nil {
		return nil, nil, err
	}
	for _, name := range found {
		needed, err := c.needed(ctx, name, rivals)
		if err != nil {
			return nil, nil, err
		}
		if needed || slices.ContainsFunc(groups.Prefixes(), func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			spared = append(spared, name)
		} else {
			names = append(names, name)
		}
	}
	return names, spared, nil
}

// needed says whether the index has been promoted, or holds documents of one of the replays.
func (c Catalog) needed(ctx context.Context, index string, replays []*Replay) (bool, error) {
	for _, r := range replays {
		if recorded, err := c.load(ctx, r.indexPrefix()+index); err != nil || recorded != nil {
			return true, err
		}
	}
	return c.isLive(ctx, index)
}
