package output

import (
	"encoding/json"
	"time"

	"github.com/tailrace-logs/tailrace/internal/format/chunk"
)

// Document is a document as an index holds it.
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

// Period is the times from From up to, but without, To.
type Period struct{ From, To time.Time }

// Query chooses documents to read: those that meet all of its conditions.
type Query struct {
	// Indices are names, or prefixes followed by *.
	Indices []string
	// Ranges, unless nil, are the only ones to read.
	Ranges []Range
	// Except lists ranges that the caller does not need. A searcher may still read some of them, least likely the first.
	Except []Range
	// IDs, unless nil, are the only documents to read.
	IDs []string
	// ReadDuring, unless nil, reads only the documents that agents read in that period, or that have no time at all.
	ReadDuring *Period
	// Interleaved reads only correlated groups and containers' events, which need not be one run of their file.
	Interleaved bool
	// Since, unless 0, reads only what was written with that sequence number or a later one.
	Since int64
	// Sources asks for the documents' content too.
	Sources bool
}

// Patterns gives the index patterns that match the names which begin with the prefixes.
func Patterns(prefixes []string) (patterns []string) {
	for _, prefix := range prefixes {
		patterns = append(patterns, prefix+"*")
	}
	return patterns
}

// IndexSize is how much an index holds. Bytes count its replicas too.
type IndexSize struct {
	Index     string `json:"index"`
	Documents int64  `json:"documents"`
	Bytes     int64  `json:"bytes"`
}
