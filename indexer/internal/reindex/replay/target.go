package replay

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
	"github.com/tailrace-logs/tailrace/proto/statepb"
)

// Target is the sink that a replay writes to. It has the templates cover the replay's prefixed
// index names, and records each index in the store, so that a promote finds them all.
type Target struct {
	output.Sink
	Catalog Catalog
	Replay  *Replay
	// Stop ends the replay.
	Stop func(error)

	writes atomic.Uint64
	noted  sync.Map // holds the names of the indices that have been recorded
}

// Schema gives the schema of the replay's indices.
func (r *Replay) Schema(usual *route.Schema) *route.Schema {
	prefixed := *usual
	prefixed.Prefixes = r.Prefixed(usual.Prefixes)
	prefixed.ReplayPrefix = r.Prefix
	return &prefixed
}

// Write implements output.Sink.
func (t *Target) Write(ctx context.Context, schema *route.Schema, batch *output.Batch) ([]output.Refusal, error) {
	refusals, err := t.Sink.Write(ctx, t.Replay.Schema(schema), batch)
	if err != nil {
		return refusals, err
	}
	t.writes.Add(uint64(len(batch.Ops) - len(refusals)))
	return refusals, t.noteIndices(ctx, batch)
}

func (t *Target) noteIndices(ctx context.Context, batch *output.Batch) error {
	for i := 0; i < len(batch.Ops); i = batch.RunEnd(i, len(batch.Ops)) {
		index := batch.Ops[i].Index
		if _, noted := t.noted.Load(index); noted {
			continue
		}
		if err := t.Catalog.RecordIndex(ctx, t.Replay, index); err != nil {
			return err
		}
		t.noted.Store(index, true)
	}
	return nil
}

// Writes counts the operations that have succeeded.
func (t *Target) Writes() uint64 { return t.writes.Load() }

// Put implements deliver.DeadLetters. The live indexers have set aside the records
// that are not chunks. A refused document stops the replay, since a promote would lose it.
func (t *Target) Put(ctx context.Context, letters []*statepb.DeadLetter) error {
	for _, letter := range letters {
		if letter.GetDocument() != nil {
			t.Stop(fmt.Errorf("the index refused a document (%s); mend that and run the command again", letter.Reason))
			<-ctx.Done()
			return ctx.Err()
		}
	}
	return nil
}
