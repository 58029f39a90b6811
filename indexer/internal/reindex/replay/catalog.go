package replay

import (
	"context"
	"fmt"
	"strconv"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
)

// Fact is something that happens to a replay once.
type Fact string

const (
	// Copying says that a promote has begun to copy other streams' documents into
	// its indices, so it may take up no further stream.
	Copying Fact = "copying"
	// Refiling says that a promote has begun to read it again under retention, and Emptied that
	// this promote has deleted the indices in which the replay had filed events past their retention.
	Refiling Fact = "refiling"
	Emptied  Fact = "emptied"
	// Promoted says that its indices have gone live. Its value is the rollback.
	Promoted Fact = "promoted"
	// Corrected is recorded beside Promoted, with the same value, for a replay with another encoding or zone.
	Corrected Fact = "corrected"
	// Closed says that it is finished or discarded, which frees its name for another.
	Closed Fact = "closed"
)

// replayKind begins the keys of all groups' replays.
const replayKind = "replay"

// Catalog keeps one live group's replays in the state store.
type Catalog struct {
	Store state.Store
	// Engine is nil for an output that has no indices.
	Engine Engine
	// Live is the name of the live group.
	Live string
	// Cluster, if set, hides the replays of groups that have the same name on other Kafka clusters.
	Cluster string
}

// Owns says whether a replay or a rollback is this group's.
func (c Catalog) Owns(r *Replay) bool {
	return r.Live == c.Live && (r.Cluster == c.Cluster || r.Cluster == "" || c.Cluster == "")
}

// Record stores a fact for ever.
func (c Catalog) Record(ctx context.Context, r *Replay, fact Fact, value []byte) error {
	_, err := c.Store.Claim(ctx, c.factKey(r, fact), append([]byte{}, value...))
	return err
}

// Recorded gives a fact's value, or nil if it has not happened.
func (c Catalog) Recorded(ctx context.Context, r *Replay, fact Fact) ([]byte, error) {
	return c.load(ctx, c.factKey(r, fact))
}

func (c Catalog) factKey(r *Replay, fact Fact) string { return c.factPrefix(fact) + r.ID }

func (c Catalog) factPrefix(fact Fact) string { return state.Key(string(fact), c.Live) + "/" }

func (c Catalog) load(ctx context.Context, key string) ([]byte, error) {
	values, err := c.Store.Load(ctx, []string{key})
	if err != nil {
		return nil, err
	}
	return values[0], nil
}

// Find gives the replay of that name that is not closed. If there is none it
// gives nil, or with a proposal the one that was proposed first.
func (c Catalog) Find(ctx context.Context, name string, proposal *Replay) (*Replay, error) {
	for n := 0; ; n++ {
		key := state.Key(replayKind, c.Live+"/"+name) + "/" + strconv.Itoa(n)
		stored, err := c.load(ctx, key)
		if err == nil && stored == nil && proposal != nil {
			stored, err = c.Store.Claim(ctx, key, proposal.Encode())
		}
		if err != nil || stored == nil {
			return nil, err
		}
		r, err := Parse(stored)
		if err != nil {
			return nil, err
		}
		if !c.Owns(r) {
			continue
		}
		facts, err := c.Store.Load(ctx, []string{c.factKey(r, Closed), c.factKey(r, Refiling)})
		if err != nil {
			return nil, err
		}
		if facts[1] != nil {
			r.refile()
		}
		if facts[0] == nil {
			return r, nil
		}
	}
}

// BeginRefiling records Refiling, and changes the replay as Find will from now on.
func (c Catalog) BeginRefiling(ctx context.Context, r *Replay) error {
	r.refile()
	return c.Record(ctx, r, Refiling, nil)
}

// Get gives the replay with that prefix.
func (c Catalog) Get(ctx context.Context, prefix string) (*Replay, error) {
	r, err := c.Find(ctx, prefix, nil)
	if err == nil && r == nil {
		err = fmt.Errorf("the group %s has no replay with the prefix %q; run `indexer replay` first", c.Live, prefix)
	}
	return r, err
}

// Hidden follows promotes and their undoing to the data that users do not see
// now, and counts those steps. It gives r itself if that was never promoted.
func (c Catalog) Hidden(ctx context.Context, r *Replay) (_ *Replay, steps int, err error) {
	for ; ; steps++ {
		stored, err := c.Recorded(ctx, r, Promoted)
		if err != nil || stored == nil {
			return r, steps, err
		}
		if r, err = Parse(stored); err != nil {
			return nil, 0, err
		}
	}
}

// Until gives the offsets before which promotes have replaced documents: all for Promoted, and for
// Corrected those that read them in another encoding or zone.
func (c Catalog) Until(ctx context.Context, fact Fact) (source.Offsets, error) {
	until := source.Offsets{}
	return until, c.Store.Scan(ctx, c.factPrefix(fact), func(_ string, stored []byte) error {
		rollback, err := Parse(stored)
		if err == nil && c.Owns(rollback) {
			for id, offset := range rollback.From {
				until[id] = max(until[id], offset)
			}
		}
		return err
	})
}
