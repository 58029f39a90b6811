package output

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"github.com/tailrace-logs/tailrace/internal/chunk"
)

// Key gives a store key of bounded length for a name that the user chose.
func Key(kind, name string) string { return fmt.Sprintf("%s/%.12x", kind, sha256.Sum256([]byte(name))) }

// Document is one that an index holds.
type Document struct {
	Index   string          `json:"_index"`
	ID      string          `json:"_id"`
	Version uint64          `json:"_version"`
	Source  json.RawMessage `json:"_source"`
}

// Range is the documents of a stream that begin from From up to, but without, To.
type Range struct {
	Stream   chunk.StreamID
	From, To uint64
}

// Query chooses documents to read.
type Query struct {
	// Indices are names, or prefixes followed by *.
	Indices []string
	// Ranges, unless nil, are the only ones to read.
	Ranges []Range
	// Interleaved reads only correlated groups and containers' events, which need not be one run of their file.
	Interleaved bool
	// Sources asks for the documents' content too.
	Sources bool
}

// Exchange puts one index in the place of another.
type Exchange struct {
	// Name is what users search and indexers write to. It need not exist yet.
	Name string `json:"name"`
	// New is the index that Name is to stand for, and Kept the hidden copy of the one that it stands for now.
	New  string `json:"new"`
	Kept string `json:"kept"`
	// Blocked says that the user had blocked writes to Name, so a failed exchange must leave it so.
	Blocked bool `json:"blocked,omitempty"`
}

// UnchangedError says that an exchange failed and was taken back.
type UnchangedError struct{ Cause error }

func (e *UnchangedError) Error() string { return e.Cause.Error() + "; nothing was changed" }

// Patterns gives the index patterns that match the names which begin with the prefixes.
func Patterns(prefixes []string) (patterns []string) {
	for _, prefix := range prefixes {
		patterns = append(patterns, prefix+"*")
	}
	return patterns
}
