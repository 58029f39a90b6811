// Package state is what indexers remember across restarts, and agree on with each other.
//
// A Store keeps it, and each output has one. This package defines the records that the replicas share:
//
//   - Rules: the text of every set of rules in use, by its hash.
//   - Admission: the field values and past dates that may appear in index names.
//   - Groups: the index prefixes and rules of each consumer group.
//   - Holds: a promote's request that a group pause.
//
// Packages that keep other records, such as the open events of a partition, define them themselves.
package state

import (
	"context"
	"crypto/sha256"
	"fmt"
	"time"
)

// Store keeps the indexer's own state. A read sees every write that has returned.
type Store interface {
	// Load gives the value of each key, or nil only where it surely has none.
	Load(ctx context.Context, keys []string) ([][]byte, error)
	// LoadWithin is Load for as many of the first keys as fit in about limit bytes. That may be none,
	// and a failure may make it fewer, so the caller must be ready to Load the first key alone.
	LoadWithin(ctx context.Context, keys []string, limit int) [][]byte
	Scanner
	// Save makes each entry durable unless its key has a higher version. An entry
	// expires once it has not been saved for 30 days, unless it is Lasting.
	Save(ctx context.Context, entries []Entry) error
	// Claim stores value for ever if key has none, and gives the value that key then has.
	Claim(ctx context.Context, key string, value []byte) ([]byte, error)
}

// Scanner is the part of a Store that lists entries.
type Scanner interface {
	// Scan passes each entry whose key has the prefix to visit, with the rest of its key, in no order.
	Scan(ctx context.Context, prefix string, visit func(rest string, value []byte) error) error
}

// Expiry is how long an entry lasts without being saved.
const Expiry = 30 * 24 * time.Hour

// Entry is a versioned value. A key is at most 400 bytes.
type Entry struct {
	Key     string
	Version uint64
	Value   []byte
	// Lasting keeps it for ever.
	Lasting bool
}

// SavedAt is the time from which the entry's expiry counts, in milliseconds since 1970, or 0 for never.
func (e *Entry) SavedAt(now time.Time) int64 {
	if e.Lasting {
		return 0
	}
	return now.UnixMilli()
}

// Key gives a store key of bounded length for a name that the user chose.
func Key(kind, name string) string { return fmt.Sprintf("%s/%.12x", kind, sha256.Sum256([]byte(name))) }
