package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"reflect"
	"time"

	"github.com/dustin/go-humanize/english"
	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
	"github.com/tailrace-logs/tailrace/indexer/internal/inspect"
	"github.com/tailrace-logs/tailrace/indexer/internal/inspect/verify"
	"github.com/tailrace-logs/tailrace/indexer/internal/reindex/replay"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
)

type verifyCommand struct {
	timeoutFlags
	source.SelectionFlags
	Prefix string `placeholder:"P" help:"Compare with the indices of the replay that has this prefix, not the live ones."`
	Places int    `default:"10" help:"The most places to list for one file."`
}

func (c *verifyCommand) Run(ctx context.Context, log *zap.Logger) error {
	return c.withServers(ctx, log, func(ctx context.Context, s *servers) error {
		engine, err := s.engine()
		if err != nil {
			return err
		}
		check := &verify.Check{Kafka: s.kafka, Engine: engine, Group: s.Kafka.Group, Patience: 2*s.Checkpoint + c.Timeout, Prefix: c.Prefix, Places: c.Places}
		choose := c.chooseLive
		if c.Prefix != "" {
			choose = c.chooseReplayed
		}
		if check.Reader, check.Prefixes, err = choose(ctx, s); err != nil {
			return err
		}
		if shortfall := check.Reader.Range.Shortfall(); shortfall != "" {
			fmt.Println(shortfall)
		}
		report, err := check.Run(ctx)
		if err != nil {
			return err
		}
		return report.Print(os.Stdout)
	})
}

// chooseLive gives what the flags select, and the prefixes of the live indices.
func (c *verifyCommand) chooseLive(ctx context.Context, s *servers) (*inspect.Reader, []string, error) {
	chosen, err := c.Resolve(time.Now())
	if err != nil {
		return nil, nil, err
	}
	records, err := s.locate(ctx, &chosen)
	if err != nil {
		return nil, nil, err
	}
	prefixes, err := state.LivePrefixes(ctx, s.output, s.Kafka.Group, s.Rules)
	return s.reader(&chosen, records), prefixes, err
}

// chooseReplayed gives what the replay has read, and the prefixes of its indices.
func (c *verifyCommand) chooseReplayed(ctx context.Context, s *servers) (*inspect.Reader, []string, error) {
	if !reflect.ValueOf(c.SelectionFlags).IsZero() {
		return nil, nil, errors.New("a replay is compared with the range and options that it was given; leave them out")
	}
	ledger, err := s.openLedger(ctx)
	if err != nil {
		return nil, nil, err
	}
	r, err := ledger.Get(ctx, c.Prefix)
	if err != nil {
		return nil, nil, err
	}
	group, err := s.kafka.Group(ctx, r.Group)
	if err != nil {
		return nil, nil, err
	}
	// Kafka may since have deleted some of it.
	held, err := s.locate(ctx, new(source.Selection))
	records := source.Range{From: held.From, Ends: group.Leased()}
	for id, start := range held.From {
		if records.From[id] = max(start, r.From[id]); start > r.From[id] {
			records.Whole = held.Whole
		}
	}
	sayUnread(ctx, s, r, records)
	return s.reader(&r.Selection, records), r.Prefixed(s.Rules.Schema().Prefixes), err
}

// sayUnread keeps agreement from being taken for a finished replay.
func sayUnread(ctx context.Context, s *servers, r *replay.Replay, read source.Range) {
	wanted, err := s.locate(ctx, r.Selection.Resumed())
	if err != nil {
		return // Kafka no longer holds the range, which the shortfall says
	}
	for id := range wanted.Ends {
		wanted.From[id] = max(read.From[id], read.Ends[id])
	}
	if unread := wanted.Count(); unread > 0 {
		fmt.Printf("The replay was stopped early, or more has arrived since: it has yet to read %s, which its command or a promote will.\n", english.Plural(int(unread), "record", ""))
	}
}
