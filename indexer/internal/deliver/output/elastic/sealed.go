package elastic

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/elastic/go-elasticsearch/v9/esapi"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
)

// seals judges the operations that a closed or write-blocked index has turned away. Such an index
// may be sealed for good, or be shut for a while by its operator or a managed service. The engine's
// answer is the same, so only a late event for a past period is given up.
type seals struct {
	*Engine
	schema *route.Schema
}

// judge gives the fault to wait on, or nil if the operation is to be refused.
func (s seals) judge(ctx context.Context, op output.Op, shut *fault) *fault {
	// An event is late by when it was read, so that a backlog is judged as it would have been then.
	// A time that no backlog reaches comes from a wrong clock, which must not hold up a partition.
	read := time.Now()
	if op.ReadTime != 0 && time.Since(time.UnixMilli(op.ReadTime)) < state.Expiry {
		read = time.UnixMilli(op.ReadTime)
	}
	if s.schema.Current(op.Index, read) {
		return shut.waitedOut()
	}
	return s.checks.run(ctx, checkKey{topic: "sealed", rules: s.schema.Rules, index: op.Index}, func() *fault {
		indices, f := s.listIndices(ctx, append(output.Patterns(s.schema.Prefixes), s.config.StateIndex))
		switch {
		case f != nil && f.verdict == refused:
			return nil // some index has a block on its metadata, which nobody sets for a while
		case f != nil:
			return f.waitedOut()
		case indices[op.Index] != nil && !indices[op.Index].shut():
			return &fault{cause: shut.cause, subject: shut.subject, patience: brief} // it was opened just now
		case s.allShut(indices):
			return &fault{subject: "Writing", cause: shut.cause + ", as are the current indices", remedy: "lift the blocks, or open the indices"}
		}
		return nil
	})
}

// allShut tells a block on the whole cluster's indices from one on a past period.
func (s seals) allShut(indices map[string]*index) bool {
	if state := indices[s.config.StateIndex]; state != nil && state.shut() {
		return true
	}
	current := 0
	for name, in := range indices {
		if !s.schema.Current(name, time.Now()) {
			continue
		}
		if !in.shut() {
			return false
		}
		current++
	}
	return current > 0
}

// shut says whether the index is closed, or has a block that stops writes.
func (in *index) shut() bool {
	set := &in.Settings.Index
	return set.Closed == "true" || slices.ContainsFunc([]string{"write", "read_only", "read_only_allow_delete", "metadata"},
		func(block string) bool { return set.Blocks[block] == "true" })
}

// listIndices gives the indices that match the patterns, without their mappings, by their names and their aliases.
func (o *Engine) listIndices(ctx context.Context, patterns []string) (map[string]*index, *fault) {
	var found map[string]*index
	request := esapi.IndicesGetRequest{Index: escapeAll(patterns), ExpandWildcards: []string{"open", "closed"}, IgnoreUnavailable: new(true),
		FilterPath: []string{"*.aliases", "*.settings", "*.data_stream"}}
	if f := o.cluster.ask(ctx, request, &found); f != nil {
		return nil, f.about("The list of indices")
	}
	maps.DeleteFunc(found, func(_ string, in *index) bool { return in == nil })
	named := map[string]*index{}
	for name, in := range found {
		in.name, named[name] = name, in
		for other, a := range in.Aliases {
			if named[other] == nil || a.writes() {
				named[other] = in
			}
		}
	}
	return named, nil
}

func (a alias) writes() bool { return string(a["is_write_index"]) == "true" }

// Refusing gives the output for a command whose user would rather hear of a closed or blocked index than wait for it.
func (o *Engine) Refusing() output.Sink { return refusing{o} }

type refusing struct{ *Engine }

func (r refusing) Write(ctx context.Context, schema *route.Schema, batch *output.Batch) ([]output.Refusal, error) {
	return r.write(ctx, schema, batch, nil)
}
