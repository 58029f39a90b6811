package elastic

import (
	"context"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/elastic/client"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
)

// writeBlocks judges the operations that a closed or write-blocked index has turned away. Such an index
// may be sealed for good, or be blocked for a while by its operator or a managed service. The engine's
// answer is the same, so only a late event for a past period is given up.
type writeBlocks struct {
	*cluster
	indices *Indices
	schema  *route.Schema
}

// reasonToWait gives the failure to wait on, or nil if the operation is to be refused.
func (b writeBlocks) reasonToWait(ctx context.Context, op *output.Op, refusal *client.Failure) *client.Failure {
	// An event is late by when it was read, so that a backlog is judged as it would have been then.
	// A time that no backlog reaches comes from a wrong clock, which must not hold up a partition.
	read := time.Now()
	if op.ReadTime != 0 && time.Since(time.UnixMilli(op.ReadTime)) < state.Expiry {
		read = time.UnixMilli(op.ReadTime)
	}
	if b.schema.Current(op.Index, read) {
		return refusal.Retryable()
	}
	return b.checks.run(ctx, checkKey{topic: "sealed", rules: b.schema.Rules, index: op.Index}, func() *client.Failure {
		indices, f := b.indices.list(ctx, append(output.Patterns(b.schema.Prefixes), b.config.StateIndex))
		switch {
		case f != nil && f.Class == client.Refused:
			return nil // some index has a block on its metadata, which nobody sets for a while
		case f != nil:
			return f.Retryable()
		case indices[op.Index] != nil && !indices[op.Index].refusesWrites():
			return &client.Failure{Reason: refusal.Reason, Subject: refusal.Subject, Grace: client.ShortGrace} // it was opened just now
		case b.allBlocked(indices):
			return &client.Failure{Subject: "Writing", Reason: refusal.Reason + ", as are the current indices", Remedy: "lift the blocks, or open the indices"}
		}
		return nil
	})
}

// allBlocked tells a block on the whole cluster's indices from one on a past period.
func (b writeBlocks) allBlocked(indices map[string]*index) bool {
	if state := indices[b.config.StateIndex]; state != nil && state.refusesWrites() {
		return true
	}
	current := 0
	for name, in := range indices {
		if !b.schema.Current(name, time.Now()) {
			continue
		}
		if !in.refusesWrites() {
			return false
		}
		current++
	}
	return current > 0
}
