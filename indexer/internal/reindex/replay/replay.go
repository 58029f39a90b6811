// Package replay describes a replay, which reads Kafka or the archive again beside the live
// indexers: what it takes, where it writes, and what the state store remembers of it.
package replay

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/source"
)

const (
	// Version is the format of the replays that this release stores.
	Version = 1
	// versionWithAhead is that of one whose selection has streams that ran ahead. An older reader must refuse it.
	versionWithAhead = 2
	// versionWithArchive is that of one that reads the archive or keeps all, which an older reader would resume wrongly, or promote.
	versionWithArchive = 3
	// Generation is that of every replay's states, so that they are found without a commit.
	Generation = "replay"
	// KeptPrefix begins the names of a rollback's indices, which may be deleted, and so never that of live data.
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
	// KeepAll says that keep and drop do not apply.
	KeepAll bool `json:"keep_all,omitempty"`
	// IsRollback marks the old data that a promote kept. It has the shape of a replay
	// that stopped at the switch, so that undoing is one more promote.
	IsRollback bool `json:"way_back,omitempty"`
	// Refiles says that a promote has begun to read it again under retention. The catalog stores that as a Fact.
	Refiles bool `json:"-"`
}

// refile gives the replay the group that reads it again.
func (r *Replay) refile() {
	r.Refiles = true
	r.Group = r.Live + "-replay-" + r.ID + "-refiled"
}

// New names a replay, and leaves the rest to the caller.
func New(id, live string, began time.Time) *Replay {
	return &Replay{Version: Version, ID: id, Live: live, Group: live + "-replay-" + id, Began: began.UTC()}
}

// NewRollback names the old data that a promote of r keeps, when the live group stands at ends.
func (r *Replay) NewRollback(id string, ends source.Offsets, now time.Time) *Replay {
	rollback := New(id, r.Live, now)
	rollback.Cluster = r.Cluster
	rollback.Prefix = KeptPrefix + id + "-"
	rollback.From = ends
	rollback.IsRollback = true
	return rollback
}

// Parse reads a stored replay.
func Parse(stored []byte) (*Replay, error) {
	r := new(Replay)
	if err := json.Unmarshal(stored, r); err != nil || r.Version < Version || r.Version > versionWithArchive {
		return nil, fmt.Errorf("a stored replay is not of a format up to %d; upgrade this indexer", versionWithArchive)
	}
	return r, nil
}

// Encode reverses Parse.
func (r *Replay) Encode() []byte {
	versioned := *r
	switch {
	case r.KeepAll || r.Selection.Flags.Archive:
		versioned.Version = versionWithArchive
	case len(r.Selection.Ahead) > 0:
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
