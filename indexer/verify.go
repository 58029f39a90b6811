package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"reflect"
	"time"

	"github.com/dustin/go-humanize/english"
	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/replay"
	"github.com/tailrace-logs/tailrace/indexer/internal/rules"
	"github.com/tailrace-logs/tailrace/indexer/internal/selection"
	"github.com/tailrace-logs/tailrace/indexer/internal/verify"
)

type verifyCommand struct {
	configFlag
	selection.Flags
	Prefix  string        `placeholder:"P" help:"Compare with the indices of the replay that has this prefix, not the live ones."`
	Places  int           `default:"10" help:"The most places to list for one file."`
	Timeout time.Duration `default:"30s" help:"Fail when a server has been away for this long."`
}

func (c *verifyCommand) Run(signalled context.Context, log *zap.Logger) error {
	s, err := c.open(log)
	if err != nil {
		return err
	}
	defer s.close()
	ctx, end := s.unlessAway(signalled, c.Timeout)
	defer end(nil)
	check, err := c.check(ctx, s)
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	if shortfall := check.Reader.Records.Shortfall(); shortfall != "" {
		fmt.Println(shortfall)
	}
	report, err := check.Run(ctx)
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return report.Print(os.Stdout)
}

func (c *verifyCommand) check(ctx context.Context, s *servers) (*verify.Check, error) {
	engine, err := s.engine()
	if err != nil {
		return nil, err
	}
	chosen, records, err := c.selection(ctx, s)
	if err != nil {
		return nil, err
	}
	check := &verify.Check{
		Reader: s.reader(&chosen, records), Kafka: s.kafka, Engine: engine,
		Group: s.Kafka.Group, Patience: 2*s.Checkpoint + c.Timeout, Prefix: c.Prefix, Places: c.Places,
	}
	if c.Prefix == "" {
		check.Prefixes, err = rules.LivePrefixes(ctx, s.output, s.Kafka.Group, s.Rules)
		return check, err
	}
	for _, prefix := range s.Rules.Schema().Prefixes {
		check.Prefixes = append(check.Prefixes, c.Prefix+prefix)
	}
	return check, nil
}

// selection is, for a replay, what that has read.
func (c *verifyCommand) selection(ctx context.Context, s *servers) (chosen selection.Selection, records selection.Records, err error) {
	if c.Prefix == "" {
		if chosen, err = c.Resolve(time.Now()); err == nil {
			records, err = chosen.Records(ctx, s.kafka)
		}
		return chosen, records, err
	}
	if !reflect.ValueOf(c.Flags).IsZero() {
		return chosen, records, errors.New("a replay is compared with the range and options that it was given; leave them out")
	}
	r, err := replay.Ledger{Store: s.output, Live: s.Kafka.Group}.Get(ctx, c.Prefix)
	if err != nil {
		return chosen, records, err
	}
	group, err := s.kafka.Group(ctx, r.Group)
	if err != nil {
		return chosen, records, err
	}
	// Kafka may since have deleted some of it.
	held, err := new(selection.Selection).Records(ctx, s.kafka)
	records = selection.Records{From: held.From, Ends: group.Leased()}
	for id, start := range held.From {
		if records.From[id] = max(start, r.From[id]); start > r.From[id] {
			records.Whole = held.Whole
		}
	}
	sayUnread(ctx, s, r, records)
	return r.Selection, records, err
}

// sayUnread keeps agreement from being taken for a finished replay.
func sayUnread(ctx context.Context, s *servers, r *replay.Replay, read selection.Records) {
	wanted, err := (&selection.Selection{To: r.Selection.To}).Records(ctx, s.kafka)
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
