package selection

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/tailrace-logs/tailrace/indexer/internal/consume"
	"github.com/tailrace-logs/tailrace/indexer/internal/offsets"
	"github.com/tailrace-logs/tailrace/indexer/internal/partition"
	"github.com/tailrace-logs/tailrace/internal/kafka"
)

// overrun is how long reading goes on past To, for the rest of the events that began before it.
const overrun = time.Hour

// Records are the Kafka records to read for a selection.
type Records struct {
	From, Ends partition.Offsets
	// Whole is the time from which Kafka still holds every partition, if the selection begins before it.
	Whole time.Time
	// Doubted are the hosts whose own clocks dated records, and disagree with their neighbours'.
	Doubted []string
}

// Count gives the number of records.
func (r Records) Count() (n int64) {
	for id, end := range r.Ends {
		n += max(0, end-r.From[id])
	}
	return n
}

// Shortfall tells the user what the records may lack, or is "".
func (r Records) Shortfall() string {
	gone := ""
	if !r.Whole.IsZero() {
		gone = "Kafka has deleted older records: it holds every partition only from " + Format(r.Whole) + "."
	}
	return strings.TrimSpace(gone + " " + doubts(r.Doubted))
}

// Records finds the selection in Kafka, and fills in Ahead. It fails if Kafka has deleted the time
// at which the selection begins. The browser needs only its connection.
func (s *Selection) Records(ctx context.Context, c offsets.Cluster, browser consume.Browser) (r Records, err error) {
	starts, err := offsets.Listed(c.Admin.ListStartOffsets(ctx, c.Topics...))
	if err == nil {
		r.From, err = offsets.Listed(c.Admin.ListOffsetsAfterMilli(ctx, max(0, s.From.UnixMilli()), c.Topics...))
	}
	if err == nil && !s.To.IsZero() {
		r.Ends, err = offsets.Listed(c.Admin.ListOffsetsAfterMilli(ctx, max(0, s.To.Add(overrun).UnixMilli()), c.Topics...))
	}
	var logEnds partition.Offsets
	if err == nil {
		logEnds, err = offsets.Listed(c.Admin.ListEndOffsets(ctx, c.Topics...))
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
	if err := s.checkHeld(&r, starts, firsts); err != nil {
		return r, err
	}
	switch {
	case s.From.IsZero() && s.To.IsZero():
	case s.resumed:
		err = s.survey(ctx, browser, r.Ends, logEnds, &r)
	default:
		err = s.survey(ctx, browser, r.From, logEnds, &r)
	}
	return r, err
}

// checkHeld compares the selection with the first record that Kafka holds of each partition.
func (s *Selection) checkHeld(r *Records, starts partition.Offsets, firsts kadm.ListedOffsets) error {
	var earliest time.Time
	firsts.Each(func(first kadm.ListedOffset) {
		id, at := partition.ID{Topic: first.Topic, Number: first.Partition}, time.UnixMilli(first.Timestamp)
		r.From[id] = max(r.From[id], starts[id])
		if first.Timestamp <= 0 || !s.now.IsZero() && at.Sub(s.now) > kafka.NotableSkew {
			return // it is empty, or its first record was stamped ahead and tells nothing
		}
		if earliest.IsZero() || at.Before(earliest) {
			earliest = at
		}
		if starts[id] > 0 && at.After(s.From) && at.After(r.Whole) {
			r.Whole = at
		}
	})
	if !r.Whole.IsZero() && (!s.From.IsZero() && s.From.Before(earliest) || !s.To.IsZero() && !s.To.After(earliest)) {
		return errors.New("Kafka no longer holds that range: its earliest record is from " + Format(earliest) +
			". Choose a later range, or leave out --from to take all that it holds")
	}
	return nil
}
