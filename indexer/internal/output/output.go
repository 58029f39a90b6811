// Package output says what the indexer needs from the place where documents
// and its own state are kept. Its subpackages are those places.
package output

import (
	"context"
	"time"

	"github.com/tailrace-logs/tailrace/internal/chunk"
)

// Output is safe for concurrent use. Its methods wait out every fault that may
// pass, and report it meanwhile; they fail only when ctx ends.
type Output interface {
	// Prepare makes ready for documents of the schema. Write does so by itself too.
	Prepare(ctx context.Context, schema *Schema) error
	// Write returns once each operation is durable, superseded by a higher
	// version, or refused for good. It keeps no reference to the batch.
	Write(ctx context.Context, schema *Schema, batch *Batch) ([]Refusal, error)
	// Covered finds the stream's document that starts before offset and ends after
	// it, in the schema's indices, and gives the offset at which it ends, or 0 for none.
	Covered(ctx context.Context, schema *Schema, stream chunk.StreamID, offset uint64) (uint64, error)
	Store
	Close() error
}

// Store keeps the indexer's own state. A read sees every write that has returned.
type Store interface {
	// Load gives the value of each key, or nil only where it surely has none.
	Load(ctx context.Context, keys []string) ([][]byte, error)
	// Save makes each entry durable unless its key has a higher version. An entry
	// expires once it has not been saved for 30 days, unless it is Lasting.
	Save(ctx context.Context, entries []Entry) error
	// Claim stores value for ever if key has none, and gives the value that key then has.
	Claim(ctx context.Context, key string, value []byte) ([]byte, error)
}

// Scanner is a store that can list its entries by the beginning of their keys.
type Scanner interface {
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

// Schema describes the documents of one set of rules. It does not change.
type Schema struct {
	// Rules is the hash of the rules, which each index records.
	Rules string
	// Prefixes are the fixed beginnings of every index name that the rules can give.
	Prefixes []string
	// Names match those names, and tell the period of each.
	Names []NamePattern
	// Fields gives the types of the dotted names that steps add: keyword, text,
	// long, double, boolean, date, ip, geo_point, or object for free-form content.
	Fields map[string]string
}

// Refusal is an operation that will never succeed as it is.
type Refusal struct {
	// Op is its position in the batch.
	Op int
	// Misfit says that the fields are at fault, so the event may still fit as raw text.
	Misfit bool
	Reason string
}
