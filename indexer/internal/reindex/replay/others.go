package replay

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
)

// Engine is an output whose indices other groups may use too.
type Engine interface {
	identifier
	Names(ctx context.Context, prefixes []string, hidden bool) ([]string, error)
}

// CheckUnshared refuses a replay whose index names another group uses, for live data or for a replay.
// Each would take the other's documents for its own.
func (l Ledger) CheckUnshared(ctx context.Context, engine Engine, r *Replay, live *route.Schema) error {
	groups, err := state.ReadGroups(ctx, engine, l.Live, live)
	if err != nil {
		return err
	}
	if err := checkApart(r.Prefix, live.Prefixes, groups.Prefixes()); err != nil {
		return err
	}
	rivals, err := l.rivals(ctx, engine, r)
	for _, rival := range rivals {
		if slices.Contains(groups.Sharing(), state.GroupHash(rival.Live)) {
			where := ""
			if rival.Live == l.Live {
				where = " on another Kafka cluster"
			}
			return fmt.Errorf("the group %s%s writes to the same indices, and has a replay with the prefix %s too; choose another prefix", rival.Live, where, r.Prefix)
		}
	}
	return err
}

// rivals gives the replays of other groups that have r's prefix and are not closed.
func (l Ledger) rivals(ctx context.Context, engine Engine, r *Replay) (rivals []*Replay, _ error) {
	err := engine.Scan(ctx, replayKind+"/", func(_ string, stored []byte) error {
		other, err := Parse(stored)
		if err != nil || other.Prefix != r.Prefix || l.Owns(other) {
			return err
		}
		closed, err := Ledger{Store: l.Store, Live: other.Live}.Noted(ctx, other, Closed)
		if closed == nil {
			rivals = append(rivals, other)
		}
		return err
	})
	return rivals, err
}

// Disposable gives the indices of a replay or a way back that may be deleted, and those that
// have such a name and must stay: live ones, of any group, and those of other groups' replays.
func (l Ledger) Disposable(ctx context.Context, engine Engine, r *Replay, live *route.Schema) (names, spared []string, _ error) {
	groups, err := state.ReadGroups(ctx, engine, l.Live, live)
	if err != nil {
		return nil, nil, err
	}
	rivals, err := l.rivals(ctx, engine, r)
	if err != nil {
		return nil, nil, err
	}
	found, err := engine.Names(ctx, r.Prefixed(live.Prefixes), true)
	if err != nil {
		return nil, nil, err
	}
	for _, name := range found {
		needed, err := l.needed(ctx, engine, name, rivals)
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
func (l Ledger) needed(ctx context.Context, engine Engine, index string, replays []*Replay) (bool, error) {
	for _, r := range replays {
		if noted, err := l.load(ctx, r.indexPrefix()+index); err != nil || noted != nil {
			return true, err
		}
	}
	return isLive(ctx, engine, index)
}
