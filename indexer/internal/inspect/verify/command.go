package verify

import (
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"time"

	"github.com/dustin/go-humanize/english"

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

// Run compares Kafka or the archive with the indices and prints the report. It fails if they differ, or the archive is not whole.
func Run(ctx context.Context, s *wiring.Servers, out io.Writer, o Options) (err error) {
	if err := s.RequireEngine(); err != nil {
		return err
	}
	check := &Check{Kafka: s.Cluster, Engine: s.Engine, Group: s.Kafka.Group, Patience: 2*s.Checkpoint + o.Timeout, Prefix: o.Prefix, Places: o.Places}
	var chunks *wiring.Chunks
	if o.Prefix == "" {
		chunks, err = o.chooseLive(ctx, s, check)
	} else {
		chunks, err = o.chooseReplayed(ctx, s, check, out)
	}
	if err == nil && chunks.Archive != nil {
		err = check.useArchive(ctx, s, chunks, out)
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
	return errors.Join(report.Print(out), chunks.Gaps())
}

// chooseLive gives the check what the flags select, and the prefixes of the live indices.
func (o Options) chooseLive(ctx context.Context, s *wiring.Servers, check *Check) (*wiring.Chunks, error) {
	chosen, err := o.Selection.Resolve(time.Now())
	if err != nil {
		return nil, err
	}
	chunks, err := s.Chunks(o.Selection.Archive)
	if err != nil {
		return nil, err
	}
	records, err := chunks.Find(ctx, &chosen)
	if err != nil {
		return nil, err
	}
	check.Prefixes, err = s.LivePrefixes(ctx)
	check.Reader = chunks.Inspect(&chosen, records)
	return chunks, err
}

// chooseReplayed gives the check what the replay has read, with its rules, and the prefixes of its indices.
func (o Options) chooseReplayed(ctx context.Context, s *wiring.Servers, check *Check, out io.Writer) (*wiring.Chunks, error) {
	if !reflect.DeepEqual(o.Selection, source.SelectionFlags{Archive: o.Selection.Archive}) {
		return nil, errors.New("a replay is compared with the range and options that it was given; leave them out")
	}
	catalog, err := s.ReplaysFor(ctx, o.Prefix, o.Selection.Archive)
	if err != nil {
		return nil, err
	}
	r, err := catalog.Get(ctx, o.Prefix)
	if err != nil {
		return nil, err
	}
	if o.Selection.Archive && !r.Selection.Flags.Archive {
		return nil, errors.New("that replay read Kafka, and is compared with it; leave out --archive")
	}
	chunks, err := s.Chunks(r.Selection.Flags.Archive)
	if err == nil && !r.Refiles {
		err = s.UseRulesOfReplay(r.KeepAll)
	}
	if err != nil {
		return nil, err
	}
	var records source.Range
	if chunks.Archive != nil {
		records, err = readOfArchive(ctx, chunks, catalog, r)
	} else {
		records, err = readOfKafka(ctx, s, chunks, r)
	}
	if err != nil {
		return nil, err
	}
	warnOfUnread(ctx, chunks, out, r, records)
	check.Prefixes = r.Prefixed(s.Rules.Schema().Prefixes)
	check.Reader = chunks.Inspect(&r.Selection, records)
	return chunks, nil
}

func readOfKafka(ctx context.Context, s *wiring.Servers, chunks source.Reader, r *replay.Replay) (source.Range, error) {
	group, err := s.Cluster.Group(ctx, r.Group)
	if err != nil {
		return source.Range{}, err
	}
	held, err := chunks.Locate(ctx, new(source.Selection))
	return stillHeld(r.From, group.Leased(), held), err
}

func readOfArchive(ctx context.Context, chunks *wiring.Chunks, catalog replay.Catalog, r *replay.Replay) (source.Range, error) {
	records, err := chunks.Find(ctx, r.Selection.Resumed())
	if err != nil {
		return records, err
	}
	records.Ends, err = catalog.Position(ctx, r)
	return records, err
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
func warnOfUnread(ctx context.Context, chunks *wiring.Chunks, out io.Writer, r *replay.Replay, read source.Range) {
	wanted, err := chunks.Find(ctx, r.Selection.Resumed())
	if err != nil {
		return // Kafka no longer holds the range, which the shortfall says
	}
	for id := range wanted.Ends {
		wanted.From[id] = max(read.From[id], read.Ends[id])
	}
	if unread := wanted.Count(); unread > 0 {
		reader := "its command or a promote"
		if r.CheckPromotable() != nil {
			reader = "its command"
		}
		fmt.Fprintf(out, "The replay was stopped early, or more has arrived since: it has yet to read %s, which %s will.\n", english.Plural(int(unread), "record", ""), reader)
	}
}
