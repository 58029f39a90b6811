package verify

import (
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/tailrace-logs/tailrace/indexer/internal/inspect"
	"github.com/tailrace-logs/tailrace/indexer/internal/reindex/replay"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/indexer/internal/wiring"
)

// Options say what `indexer verify` compares.
type Options struct {
	Selection source.SelectionFlags
	// Prefix, if set, names a replay, whose own range and indices are compared.
	Prefix string
	// Places is the most findings that are listed for one file.
	Places int
	// Timeout is how long the live indexers may stand still, beyond two checkpoints.
	Timeout time.Duration
}

// Run compares Kafka with the indices and prints the report. It fails if they differ.
func Run(ctx context.Context, s *wiring.Servers, out io.Writer, o Options) (err error) {
	if err := s.RequireEngine(); err != nil {
		return err
	}
	check := &Check{Kafka: s.Cluster, Engine: s.Engine, Group: s.Kafka.Group, Patience: 2*s.Checkpoint + o.Timeout, Prefix: o.Prefix, Places: o.Places}
	if o.Prefix == "" {
		check.Reader, check.Prefixes, err = o.chooseLive(ctx, s)
	} else {
		check.Reader, check.Prefixes, err = o.chooseReplayed(ctx, s, out)
	}
	if err != nil {
		return err
	}
	if shortfall := check.Reader.Range.Shortfall(); shortfall != "" {
		fmt.Fprintln(out, shortfall)
	}
	report, err := check.Run(ctx)
	if err != nil {
		return err
	}
	return report.Print(out)
}

// chooseLive gives what the flags select, and the prefixes of the live indices.
func (o Options) chooseLive(ctx context.Context, s *wiring.Servers) (*inspect.Reader, []string, error) {
	chosen, err := o.Selection.Resolve(time.Now())
	if err != nil {
		return nil, nil, err
	}
	records, err := s.Chunks().Locate(ctx, &chosen)
	if err != nil {
		return nil, nil, err
	}
	prefixes, err := s.LivePrefixes(ctx)
	return s.Inspect(&chosen, records), prefixes, err
}

// chooseReplayed gives what the replay has read, and the prefixes of its indices.
func (o Options) chooseReplayed(ctx context.Context, s *wiring.Servers, out io.Writer) (*inspect.Reader, []string, error) {
	if !reflect.ValueOf(o.Selection).IsZero() {
		return nil, nil, errors.New("a replay is compared with the range and options that it was given; leave them out")
	}
	catalog, err := s.Replays(ctx)
	if err != nil {
		return nil, nil, err
	}
	r, err := catalog.Get(ctx, o.Prefix)
	if err != nil {
		return nil, nil, err
	}
	group, err := s.Cluster.Group(ctx, r.Group)
	if err != nil {
		return nil, nil, err
	}
	held, err := s.Chunks().Locate(ctx, new(source.Selection))
	if err != nil {
		return nil, nil, err
	}
	records := stillHeld(r.From, group.Leased(), held)
	warnOfUnread(ctx, s.Chunks(), out, r, records)
	return s.Inspect(&r.Selection, records), r.Prefixed(s.Rules.Schema().Prefixes), nil
}

// stillHeld leaves out of a replay's range what Kafka has deleted since.
func stillHeld(from, ends source.Offsets, held source.Range) source.Range {
	records := source.Range{From: source.Offsets{}, Ends: ends}
	for id, start := range held.From {
		records.From[id] = max(start, from[id])
		if start > from[id] {
			records.Whole = held.Whole
		}
	}
	return records
}

// warnOfUnread keeps a report of no differences from being taken for a finished replay.
func warnOfUnread(ctx context.Context, chunks source.Reader, out io.Writer, r *replay.Replay, read source.Range) {
	wanted, err := chunks.Locate(ctx, r.Selection.Resumed())
	if err != nil {
		return // Kafka no longer holds the range, which the shortfall says
	}
	for id := range wanted.Ends {
		wanted.From[id] = max(read.From[id], read.Ends[id])
	}
	if unread := wanted.Count(); unread > 0 {
		fmt.Fprintf(out, "The replay was stopped early, or more has arrived since: it has yet to read %s, which its command or a promote will.\n", english.Plural(int(unread), "record", ""))
	}
}
