// Package verify compares the documents that Kafka's chunks make with those that the indices hold.
//
// It waits for the live indexers (wait.go), compares a window of events at a
// time (window.go, compare.go), looks for documents outside every window
// (strays.go), and withdraws what an edge of the range explains (edges.go).
package verify

import (
	"context"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
	"github.com/tailrace-logs/tailrace/indexer/internal/inspect"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/kafka"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
)

// Groups tells where a consumer group stands.
type Groups interface {
	Group(ctx context.Context, name string) (kafka.Group, error)
}

// Engine is what a Check asks of the search engine.
type Engine interface {
	output.Searcher
	// Scanner shows which other groups write to the same engine.
	state.Scanner
	// Covered gives the end of the stream's document that the offset lies inside, or 0 for none.
	Covered(ctx context.Context, schema *route.Schema, stream chunk.StreamID, offset uint64) (uint64, error)
	// Aliases gives the other names of an index.
	Aliases(ctx context.Context, index string) ([]string, error)
	// RulesOf gives the hashes of the rules that have written to an index.
	RulesOf(ctx context.Context, index string) ([]string, error)
}

// Check says what to compare.
type Check struct {
	Reader *inspect.Reader
	Kafka  Groups
	Engine Engine
	// ReadLater, if set, reads the records after the range in place of the Reader's own source.
	ReadLater func(context.Context, source.Visitor) error
	// Group is that of the live indexers, and Patience how long it may stand still while it is waited for.
	Group    string
	Patience time.Duration
	// Prefix, if set, is a replay's. Prefixes are the beginnings of the indices' names, with it.
	Prefix   string
	Prefixes []string
	// Places is the most findings that are listed for one file.
	Places int
}

// run is one call of Run.
type run struct {
	*Check
	indices *indices
	report  *Report
	// provisional holds the findings that chunks after the range would explain.
	provisional map[chunk.StreamID]*findings
	// carriers gives those streams again, by the stream in which their events were open at the end of the range.
	carriers map[chunk.StreamID][]chunk.StreamID

	tracks  map[*inspect.Stream]*track
	window  window
	extents map[chunk.StreamID]extent

	renderer *pipeline.Renderer
	rendered []byte
}

// Run fails only if it cannot compare. It writes nothing.
func (c *Check) Run(ctx context.Context) (*Report, error) {
	r := &run{
		Check: c, indices: newIndices(c), report: &Report{findings: newFindings(c.Places)}, provisional: map[chunk.StreamID]*findings{},
		tracks: map[*inspect.Stream]*track{}, extents: map[chunk.StreamID]extent{}, renderer: pipeline.NewRenderer(),
		carriers: map[chunk.StreamID][]chunk.StreamID{},
	}
	began := time.Now()
	hints, err := c.awaitGroup(ctx)
	if err != nil {
		return nil, err
	}
	r.report.hints = hints
	r.report.ofArchive = c.Reader.Range.Archive != nil
	if err := c.Engine.Refresh(ctx, r.indices.patterns); err != nil {
		return nil, err
	}
	totals, err := c.Reader.Read(ctx, inspect.Visitor{
		Event: r.expect, Passed: r.pass, Fed: func(s *inspect.Stream) error { return r.fed(ctx, s) },
	})
	if err == nil {
		err = r.compareLast(ctx)
	}
	if err == nil {
		err = r.findStrays(ctx, totals.Earliest, began)
	}
	if err == nil {
		err = r.confirm(ctx)
	}
	r.report.files = int64(totals.Streams)
	return r.report, err
}
