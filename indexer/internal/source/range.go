package source

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/tailrace-logs/tailrace/internal/cli"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
)

// Reader reads chunks outside any consumer group, and leaves no trace where they are kept.
type Reader interface {
	// Locate finds the records of a selection, and fills in its Ahead. It fails if they are no longer held.
	Locate(context.Context, *Selection) (Range, error)
	// Read passes each partition's records to the visitor, in order. A range with nil Ends is followed until ctx ends.
	Read(context.Context, Range, Visitor) error
}

// BackReader reads one stream backwards, for a reader that has met it in its middle.
type BackReader interface {
	// ReadBack passes the stream's records before an offset of a partition to visit, the latest first.
	// It ends when visit gives false, after the stream's first chunk, or where no more of the stream is held.
	ReadBack(ctx context.Context, p Partition, before int64, stream chunk.StreamID, visit func(Record) (more bool)) error
}

// Visitor takes what a Reader reads. An error from it ends the reading.
type Visitor struct {
	Record func(Partition, Record) error
	// Paused, if set, is called after each batch of records, and several times a second while none come.
	Paused func() error
}

// hostsNamed is the most hosts that one message lists.
const hostsNamed = 10

// Range is the records to read for a selection.
type Range struct {
	From, Ends Offsets
	// Whole is the time from which Kafka still holds every partition, if the selection begins before it.
	Whole time.Time
	// Doubted are the hosts whose own clocks dated records, and disagree with their neighbours'.
	Doubted []string

	// Archive is nil for a range in Kafka.
	Archive *Holdings
	// Advice, if set, tells the user where else to look.
	Advice string
}

// Count gives the number of records.
func (r Range) Count() (n int64) {
	if r.Archive != nil {
		return r.Archive.Count(r)
	}
	for id, end := range r.Ends {
		n += max(0, end-r.From[id])
	}
	return n
}

// After gives the part of the range that follows some offsets.
func (r Range) After(read Offsets) Range {
	from := Offsets{}
	for id, start := range r.From {
		from[id] = max(start, read[id])
	}
	r.From = from
	return r
}

// Shortfall tells the user what the records may lack, or is "".
func (r Range) Shortfall() string {
	if r.Archive != nil {
		return r.Archive.shortfall()
	}
	gone := ""
	if !r.Whole.IsZero() {
		gone = "Kafka has deleted older records: it holds every partition only from " + FormatTime(r.Whole) + "."
	}
	return strings.TrimSpace(strings.TrimSpace(gone+" "+r.Advice) + " " + doubts(r.Doubted))
}

// doubts tells the user whose lines may be misplaced, or is "".
func doubts(hosts []string) string {
	if len(hosts) == 0 {
		return ""
	}
	var names []string
	for _, host := range hosts[:min(len(hosts), hostsNamed)] {
		names = append(names, cli.Printable(host))
	}
	if more := len(hosts) - len(names); more > 0 {
		names = append(names, fmt.Sprintf("%d more", more))
	}
	return "Some chunks are dated by a wrong clock, so the range may lack or add lines of " + strings.Join(names, ", ") +
		". To get all of a host's, give --host and no times; to prevent this, upgrade its agent or give the topic LogAppendTime."
}
