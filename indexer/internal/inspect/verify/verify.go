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
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/elastic"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
	"github.com/tailrace-logs/tailrace/indexer/internal/inspect"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/kafka"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
)

// Check says what to compare.
type Check struct {
	Reader *inspect.Reader
	Kafka  kafka.Cluster
	Engine *elastic.Engine
	// Group is that of the live indexers, and Patience how long it may stand still while it is waited for.
	Group    string
	Patience time.Duration
	// Prefix, if set, is a replay's. Prefixes are the beginnings of the indices' names, with it.
	Prefix   string
	Prefixes []string
	// Places is the most findings that are listed for one file.
	Places int
}

type run struct {
	*Check
	patterns []string
	group    kafka.Group
	report   *Report
	// provisional holds the findings that chunks after the range would explain.
	provisional map[chunk.StreamID]*findings

	tracks  map[*inspect.Stream]*track
	window  window
	extents map[chunk.StreamID]extent

	renderer *pipeline.Renderer
	rendered []byte
	aliases  map[string][]string

	groups        *state.Groups // read when first needed
	othersIndices map[string]bool
}

// Run fails only if it cannot compare. It writes nothing.
func (c *Check) Run(ctx context.Context) (*Report, error) {
	r := &run{
		Check: c, patterns: output.Patterns(c.Prefixes), report: &Report{findings: newFindings(c.Places)}, provisional: map[chunk.StreamID]*findings{},
		tracks: map[*inspect.Stream]*track{}, extents: map[chunk.StreamID]extent{}, renderer: pipeline.NewRenderer(), aliases: map[string][]string{},
		othersIndices: map[string]bool{},
	}
	began := time.Now()
	if err := r.awaitGroup(ctx); err != nil {
		return nil, err
	}
	if err := c.Engine.Refresh(ctx, r.patterns); err != nil {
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
