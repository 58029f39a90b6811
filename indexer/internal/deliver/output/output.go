// Package output says what the indexer needs from the place where documents go: a Sink
// to write them to, and a Searcher to read them back. Its subpackages are those places.
package output

import (
	"context"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
)

// Sink is where documents are written. It is safe for concurrent use. Its methods retry every failure that may
// pass, and report it meanwhile; they fail only when ctx ends.
type Sink interface {
	// Encoding gives the encoding that Write expects of a batch.
	Encoding() Encoding
	// Prepare sets up what documents of the schema need, such as templates. Write does so by itself too.
	Prepare(ctx context.Context, schema *route.Schema) error
	// Write returns once each operation is durable, superseded by a higher
	// version, or refused for good. It keeps no reference to the batch.
	Write(ctx context.Context, schema *route.Schema, batch *Batch) ([]Refusal, error)
	// Covered finds the stream's document that starts before offset and ends after
	// it, in the schema's indices, and gives the offset at which it ends, or 0 for none.
	Covered(ctx context.Context, schema *route.Schema, stream chunk.StreamID, offset uint64) (uint64, error)
}

// Searcher reads documents back. Only a search engine has one.
type Searcher interface {
	// Refresh makes all that has been written to the indices visible to the other methods.
	Refresh(ctx context.Context, indices []string) error
	// Read passes the chosen documents to visit, a page at a time.
	Read(ctx context.Context, q Query, visit func([]Document) error) error
	// Versions gives the version of each document, or 0 where the index has none.
	Versions(ctx context.Context, index string, ids []string) ([]uint64, error)
}

// Refusal is an operation that will never succeed as it is.
type Refusal struct {
	// Op is its position in the batch.
	Op int
	// Misfit says that the fields are at fault, so the event may still fit as raw text.
	Misfit bool
	// Keys are the dotted names of those fields, if the sink can tell them.
	Keys   []string
	Reason string
}
