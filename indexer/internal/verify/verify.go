// Package verify compares the documents that Kafka's chunks make with those that the indices hold.
//
// It waits for the live indexers (wait.go), compares a window of events at a
// time (window.go, compare.go), looks for documents outside every window
// (strays.go), and withdraws what an edge of the range explains (edges.go).
package verify

import (
	"context"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/events"
	"github.com/tailrace-logs/tailrace/indexer/internal/offsets"
	"github.com/tailrace-logs/tailrace/indexer/internal/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/output/elastic"
	"github.com/tailrace-logs/tailrace/indexer/internal/render"
	"github.com/tailrace-logs/tailrace/indexer/internal/rules"
	"github.com/tailrace-logs/tailrace/internal/chunk"
)

// Check says what to compare.
type Check struct {
	Reader *events.Reader
	Kafka  offsets.Cluster
	Engine *elastic.Output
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
	group    offsets.Group
	report   *Report
	// provisional holds the findings that chunks after the range would explain.
	provisional map[chunk.StreamID]*findings

	tracks  map[*events.Stream]*track
	window  window
	extents map[chunk.StreamID]extent

	renderer *render.Renderer
	rendered []byte
	aliases  map[string][]string

	groups        *rules.Groups // read when first needed
	othersIndices map[string]bool
}

// Run fails only if it cannot compare. It writes nothing.
func (c *Check) Run(ctx context.Context) (*Report, error) {
	r := &run{
		Check: c, patterns: output.Patterns(c.Prefixes), report: &Report{findings: newFindings(c.Places)}, provisional: map[chunk.StreamID]*findings{},
		tracks: map[*events.Stream]*track{}, extents: map[chunk.StreamID]extent{}, renderer: render.New(), aliases: map[string][]string{},
		othersIndices: map[string]bool{},
	}
	began := time.Now()
	if err := r.awaitGroup(ctx); err != nil {
		return nil, err
	}
	if err := c.Engine.Refresh(ctx, r.patterns); err != nil {
		return nil, err
	}
	totals, err := c.Reader.Read(ctx, events.Visitor{
		Event: r.expect, Passed: r.pass, Fed: func(s *events.Stream) error { return r.fed(ctx, s) },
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
