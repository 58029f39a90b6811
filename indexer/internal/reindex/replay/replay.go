// Package replay reads Kafka again beside the live indexers, as a consumer group of its own.
package replay

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
)

const (
	// Version is the format of the replays that this release stores.
	Version = 1
	// versionWithAhead is that of one whose selection has streams that ran ahead, which a reader must not overlook.
	versionWithAhead = 2
	// Generation is that of every replay's states, so that they are found without a commit.
	Generation = "replay"
	// KeptPrefix begins the names of a way back's indices, which may be deleted, and so never that of live data.
	KeptPrefix = "kept-"
	// RestoredPrefix begins the names that they take when they go live again.
	RestoredPrefix = "restored-"
)

// Replay is what all runs and replicas of one replay agree on. It is a stored format.
type Replay struct {
	Version int    `json:"version"`
	ID      string `json:"id"`
	// Live is the group of the live indexers, and Group the replay's own.
	Live  string `json:"live"`
	Group string `json:"group"`
	// Cluster is the id of the Kafka cluster, as a group on another may have the same name. Early replays have none.
	Cluster string `json:"cluster,omitempty"`
	// Prefix goes before each index name. A replay in place has none.
	Prefix    string           `json:"prefix"`
	Rules     string           `json:"rules"`
	Selection source.Selection `json:"selection"`
	From      source.Offsets   `json:"from"`
	Began     time.Time        `json:"began"`
	// WayBack marks the old data that a promote kept. It has the shape of a replay
	// that stopped at the switch, so that undoing is one more promote.
	WayBack bool `json:"way_back,omitempty"`
}

// New names a replay, and leaves the rest to the caller.
func New(id, live string, began time.Time) *Replay {
	return &Replay{Version: Version, ID: id, Live: live, Group: live + "-replay-" + id, Began: began.UTC()}
}

// NewWayBack names the old data that a promote of r keeps, when the live group stands at ends.
func (r *Replay) NewWayBack(id string, ends source.Offsets, now time.Time) *Replay {
	back := New(id, r.Live, now)
	back.Cluster, back.Prefix, back.From, back.WayBack = r.Cluster, KeptPrefix+id+"-", ends, true
	return back
}

// Parse reads a stored replay.
func Parse(stored []byte) (*Replay, error) {
	r := new(Replay)
	if err := json.Unmarshal(stored, r); err != nil || r.Version < Version || r.Version > versionWithAhead {
		return nil, fmt.Errorf("a stored replay is not of a format up to %d; upgrade this indexer", versionWithAhead)
	}
	return r, nil
}

// Encode reverses Parse.
func (r *Replay) Encode() []byte {
	versioned := *r
	if len(r.Selection.Ahead) > 0 {
		versioned.Version = versionWithAhead
	}
	stored, _ := json.Marshal(versioned) // plain fields cannot fail
	return stored
}

// Prefixed gives the beginnings of the replay's index names, from those of the usual names.
func (r *Replay) Prefixed(prefixes []string) (prefixed []string) {
	for _, prefix := range prefixes {
		prefixed = append(prefixed, r.Prefix+prefix)
	}
	return prefixed
}

// Fact is something that happens to a replay once.
type Fact string

const (
	// Copying says that a promote has begun to copy other streams' documents into
	// its indices, so it may take up no further stream.
	Copying Fact = "copying"
	// Promoted has the way back as its value.
	Promoted Fact = "promoted"
	// Corrected is Promoted again, for a replay with another encoding or zone.
	Corrected Fact = "corrected"
	// Closed frees its name for another.
	Closed Fact = "closed"
)

// replayKind begins the keys of all groups' replays.
const replayKind = "replay"

// Ledger keeps one live group's replays in the state store.
type Ledger struct {
	Store state.Store
	Live  string
	// Cluster, if set, hides the replays of groups that have the same name on other Kafka clusters.
	Cluster string
}

// Owns says whether a replay or a way back is this group's.
func (l Ledger) Owns(r *Replay) bool {
	return r.Live == l.Live && (r.Cluster == l.Cluster || r.Cluster == "" || l.Cluster == "")
}

// Note records a fact for ever.
func (l Ledger) Note(ctx context.Context, r *Replay, fact Fact, value []byte) error {
	_, err := l.Store.Claim(ctx, l.factKey(r, fact), append([]byte{}, value...))
	return err
}

// Noted gives a fact's value, or nil if it has not happened.
func (l Ledger) Noted(ctx context.Context, r *Replay, fact Fact) ([]byte, error) {
	return l.load(ctx, l.factKey(r, fact))
}

func (l Ledger) factKey(r *Replay, fact Fact) string { return l.factPrefix(fact) + r.ID }

func (l Ledger) factPrefix(fact Fact) string { return state.Key(string(fact), l.Live) + "/" }

func (l Ledger) load(ctx context.Context, key string) ([]byte, error) {
	values, err := l.Store.Load(ctx, []string{key})
	if err != nil {
		return nil, err
	}
	return values[0], nil
}

// Find gives the replay of that name that is not closed. If there is none it
// gives nil, or with a proposal the one that was proposed first.
func (l Ledger) Find(ctx context.Context, name string, proposal *Replay) (*Replay, error) {
	for n := 0; ; n++ {
		key := state.Key(replayKind, l.Live+"/"+name) + "/" + strconv.Itoa(n)
		stored, err := l.load(ctx, key)
		if err == nil && stored == nil && proposal != nil {
			stored, err = l.Store.Claim(ctx, key, proposal.Encode())
		}
		if err != nil || stored == nil {
			return nil, err
		}
		r, err := Parse(stored)
		if err != nil {
			return nil, err
		}
		if !l.Owns(r) {
			continue
		}
		if closed, err := l.Noted(ctx, r, Closed); err != nil || closed == nil {
			return r, err
		}
	}
}

// Get gives the replay with that prefix.
func (l Ledger) Get(ctx context.Context, prefix string) (*Replay, error) {
	r, err := l.Find(ctx, prefix, nil)
	if err == nil && r == nil {
		err = fmt.Errorf("the group %s has no replay with the prefix %q; run `indexer replay` first", l.Live, prefix)
	}
	return r, err
}

// WayBack follows promotes and their undoing to the data that users do not see
// now, and counts those steps. It gives r itself if that was never promoted.
func (l Ledger) WayBack(ctx context.Context, r *Replay) (_ *Replay, steps int, err error) {
	for ; ; steps++ {
		stored, err := l.Noted(ctx, r, Promoted)
		if err != nil || stored == nil {
			return r, steps, err
		}
		if r, err = Parse(stored); err != nil {
			return nil, 0, err
		}
	}
}
