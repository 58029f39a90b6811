package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/internal/kafkaclient"
	"github.com/tailrace-logs/tailrace/internal/outage"
)

// overrun is how long reading goes on past To, for the rest of the events that began before it.
const overrun = time.Hour

// Reader implements source.Reader on the indexer's topics.
type Reader struct {
	Cluster    Cluster
	Connection *kafkaclient.Connection
	Outages    *outage.Tracker
}

// Read implements source.Reader.
func (k Reader) Read(ctx context.Context, r source.Range, v source.Visitor) error {
	browser := Browser{Connection: k.Connection, Outages: k.Outages, From: r.From, Ends: r.Ends, Polled: v.Paused}
	return browser.Read(ctx, func(id source.Partition, record *kgo.Record) error {
		return v.Record(id, source.Record{Offset: record.Offset, Epoch: record.LeaderEpoch, Key: record.Key, Value: record.Value})
	})
}

// Locate implements source.Reader.
func (k Reader) Locate(ctx context.Context, s *source.Selection) (r source.Range, err error) {
	c := k.Cluster
	starts, err := ListedOffsets(c.Admin.ListStartOffsets(ctx, c.Topics...))
	if err == nil {
		r.From, err = ListedOffsets(c.Admin.ListOffsetsAfterMilli(ctx, max(0, s.From.UnixMilli()), c.Topics...))
	}
	if err == nil && !s.To.IsZero() {
		r.Ends, err = ListedOffsets(c.Admin.ListOffsetsAfterMilli(ctx, max(0, s.To.Add(overrun).UnixMilli()), c.Topics...))
	}
	var logEnds source.Offsets
	if err == nil {
		logEnds, err = ListedOffsets(c.Admin.ListEndOffsets(ctx, c.Topics...))
	}
	var firsts kadm.ListedOffsets
	if err == nil {
		firsts, err = c.Admin.ListOffsetsAfterMilli(ctx, 0, c.Topics...)
	}
	if err != nil {
		return r, fmt.Errorf("cannot list the offsets of %v: %w", c.Topics, err)
	}
	if s.To.IsZero() {
		r.Ends = logEnds
	}
	if err := checkHeld(s, &r, starts, firsts); err != nil {
		return r, err
	}
	browser := Browser{Connection: k.Connection, Outages: k.Outages}
	switch {
	case s.From.IsZero() && s.To.IsZero():
	case s.EndsOnly:
		err = correctForClocks(ctx, s, browser, r.Ends, logEnds, &r)
	default:
		err = correctForClocks(ctx, s, browser, r.From, logEnds, &r)
	}
	return r, err
}

// checkHeld compares the selection with the first record that Kafka holds of each partition.
func checkHeld(s *source.Selection, r *source.Range, starts source.Offsets, firsts kadm.ListedOffsets) error {
	var oldest time.Time
	firsts.Each(func(first kadm.ListedOffset) {
		id := source.Partition{Topic: first.Topic, Number: first.Partition}
		at := time.UnixMilli(first.Timestamp)
		r.From[id] = max(r.From[id], starts[id])
		if first.Timestamp <= 0 || !s.Now.IsZero() && at.Sub(s.Now) > kafkaclient.NotableSkew {
			return // it is empty, or its first record was stamped ahead and tells nothing
		}
		if oldest.IsZero() || at.Before(oldest) {
			oldest = at
		}
		if starts[id] > 0 && at.After(s.From) && at.After(r.Whole) {
			r.Whole = at
		}
	})
	if !r.Whole.IsZero() && (!s.From.IsZero() && s.From.Before(oldest) || !s.To.IsZero() && !s.To.After(oldest)) {
		return errors.New("Kafka no longer holds that range: its earliest record is from " + source.FormatTime(oldest) +
			". Choose a later range, or leave out --from to take all that it holds")
	}
	return nil
}
