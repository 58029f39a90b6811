package selection

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/tailrace-logs/tailrace/indexer/internal/offsets"
	"github.com/tailrace-logs/tailrace/indexer/internal/partition"
)

// overrun is how long reading goes on past To, for the rest of the events that began before it.
const overrun = time.Hour

// Records are the Kafka records to read for a selection.
type Records struct {
	From, Ends partition.Offsets
	// Whole is the time from which Kafka still holds every partition, if the selection begins before it.
	Whole time.Time
}

// Count gives the number of records.
func (r Records) Count() (n int64) {
	for id, end := range r.Ends {
		n += max(0, end-r.From[id])
	}
	return n
}

// Shortfall tells the user what is gone from Kafka, or is "".
func (r Records) Shortfall() string {
	if r.Whole.IsZero() {
		return ""
	}
	return "Kafka has deleted older records: it holds every partition only from " + Format(r.Whole) + "."
}

// Records finds the selection in Kafka. It fails if Kafka has deleted the time at which that begins.
func (s *Selection) Records(ctx context.Context, c offsets.Cluster) (r Records, err error) {
	starts, err := offsets.Listed(c.Admin.ListStartOffsets(ctx, c.Topics...))
	if err == nil {
		r.From, err = offsets.Listed(c.Admin.ListOffsetsAfterMilli(ctx, max(0, s.From.UnixMilli()), c.Topics...))
	}
	if err == nil && s.To.IsZero() {
		r.Ends, err = offsets.Listed(c.Admin.ListEndOffsets(ctx, c.Topics...))
	} else if err == nil {
		r.Ends, err = offsets.Listed(c.Admin.ListOffsetsAfterMilli(ctx, max(0, s.To.Add(overrun).UnixMilli()), c.Topics...))
	}
	var firsts kadm.ListedOffsets
	if err == nil {
		firsts, err = c.Admin.ListOffsetsAfterMilli(ctx, 0, c.Topics...)
	}
	if err != nil {
		return r, fmt.Errorf("cannot list the offsets of %v: %w", c.Topics, err)
	}
	var earliest time.Time
	firsts.Each(func(first kadm.ListedOffset) {
		id, at := partition.ID{Topic: first.Topic, Number: first.Partition}, time.UnixMilli(first.Timestamp)
		if r.From[id] = max(r.From[id], starts[id]); first.Timestamp <= 0 {
			return // it is empty
		}
		if earliest.IsZero() || at.Before(earliest) {
			earliest = at
		}
		if starts[id] > 0 && at.After(s.From) && at.After(r.Whole) {
			r.Whole = at
		}
	})
	if !r.Whole.IsZero() && (!s.From.IsZero() && s.From.Before(earliest) || !s.To.IsZero() && !s.To.After(earliest)) {
		return r, errors.New("Kafka no longer holds that range: its earliest record is from " + Format(earliest) +
			". Choose a later range, or leave out --from to take all that it holds")
	}
	return r, nil
}
