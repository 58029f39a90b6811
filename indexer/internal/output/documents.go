package output

import (
	"crypto/sha256"
	"encoding/binary"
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

// Place reverses Address.AppendID. It gives false for a document that no indexer wrote.
func (d *Document) Place() (stream chunk.StreamID, offset uint64, ok bool) {
	var id [len(stream) + 8]byte
	if len(d.ID) != chunk.IDEncoding.EncodedLen(len(id)-2) {
		return stream, 0, false
	}
	_, err := chunk.IDEncoding.Decode(id[:], []byte(d.ID))
	return chunk.StreamID(id[:len(stream)]), binary.BigEndian.Uint64(id[len(stream):]) >> 16, err == nil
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
