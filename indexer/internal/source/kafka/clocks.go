package kafka

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/internal/kafkaclient"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

const (
	// jitter is how far the times of two sound hosts can be out of order.
	jitter = 2 * kafkaclient.Tolerance
	// disorder is more than a record takes from its host to its partition, with retries.
	disorder = 5 * time.Minute
)

// clockCheck checks the offsets that Kafka gave for the selection's times against the records.
//
// Kafka answers with the first record that is stamped with a time or later. That is the place of that time only
// if the broker's clock dated the record. Otherwise a host may have stamped it ahead, and any record up
// to the next one that the broker dated may belong to the selection, so all those are read.
type clockCheck struct {
	*source.Selection
	records *source.Range
	// limits are where this check stops reading. Each is lowered once the broker has dated a record late enough to rule out the rest.
	limits    source.Offsets
	timelines map[source.Partition]*timeline
	doubted   map[string]bool
}

// timeline is what a partition's records have said of the time so far.
type timeline struct {
	// latest is the record with the highest timestamp that is not in the future.
	latest sighting
	// begun says that the broker's clock has reached From, and passed that some clock has passed To and the overrun.
	begun, passed bool
	// late has, by host, the last chunk of each stream that claims to have been read after To.
	late map[string]map[chunk.StreamID]sighting
}

// sighting is what matters here of a record. One that is no chunk has only the first three fields.
type sighting struct {
	stamp    time.Time
	byBroker bool
	offset   int64

	host     string
	stream   chunk.StreamID
	chunkEnd uint64
	read     time.Time
}

func sight(record *kgo.Record) sighting {
	s := sighting{stamp: record.Timestamp, byBroker: kafkaclient.DatedByBroker(record), offset: record.Offset}
	var c chunkpb.Chunk
	var origin chunkpb.Origin
	if chunk.Decode(record.Value, &c) == nil && origin.UnmarshalVT(c.Origin) == nil {
		s.host = origin.Host
		s.stream = chunk.StreamID(c.Stream)
		s.chunkEnd = c.Offset + uint64(len(c.Data))
		s.read = time.UnixMilli(c.ReadTime)
	}
	return s
}

// correctForClocks reads from the given offsets on, and moves the range's bounds where wrong clocks have misplaced them.
func correctForClocks(ctx context.Context, s *source.Selection, browser Browser, from, logEnds source.Offsets, r *source.Range) error {
	v := &clockCheck{Selection: s, records: r, limits: maps.Clone(logEnds), timelines: map[source.Partition]*timeline{}, doubted: map[string]bool{}}
	browser.From = maps.Clone(from)
	browser.Ends = v.limits
	err := browser.Read(ctx, func(id source.Partition, record *kgo.Record) error {
		v.take(id, sight(record))
		return nil
	})
	r.Doubted = slices.Sorted(maps.Keys(v.doubted))
	return err
}

func (v *clockCheck) take(id source.Partition, s sighting) {
	t := v.timelines[id]
	if t == nil {
		t = &timeline{late: map[string]map[chunk.StreamID]sighting{}}
		v.timelines[id] = t
	}
	future := !s.byBroker && !v.Now.IsZero() && s.stamp.Sub(v.Now) > kafkaclient.NotableSkew
	v.compareClocks(t, s, future)
	t.begun = t.begun || s.byBroker && !s.stamp.Before(v.From)
	if s.byBroker && !t.begun && v.From.Sub(s.stamp) > disorder {
		// The broker's clock has not reached the selection, so the records up to here were stamped ahead.
		v.records.From[id] = s.offset + 1
		t.latest = s
	}
	if !v.To.IsZero() {
		v.findAhead(t, s, future)
		v.extend(id, t, s, future)
	}
	settling := v.From
	if !v.To.IsZero() {
		settling = v.To.Add(overrun)
	}
	if s.byBroker && !s.stamp.Before(settling) {
		v.limits[id] = s.offset + 1
	}
}

// compareClocks doubts the hosts whose own timestamps contradict the order of the partition.
func (v *clockCheck) compareClocks(t *timeline, s sighting, future bool) {
	switch {
	case future:
		v.doubt(s)
	case s.stamp.After(t.latest.stamp):
		t.latest = s
	case t.latest.stamp.Sub(s.stamp) > disorder:
		v.doubt(s)
		v.doubt(t.latest)
	}
}

func (v *clockCheck) doubt(s sighting) {
	if !s.byBroker && s.host != "" && v.SelectsHost(s.host) {
		v.doubted[s.host] = true
	}
}

// findAhead takes in the chunks that claim to be from after To, and that their place shows to be from before it.
func (v *clockCheck) findAhead(t *timeline, s sighting, future bool) {
	if v.EndsOnly {
		return
	}
	if !s.read.Before(v.To) {
		if t.late[s.host] == nil {
			t.late[s.host] = map[chunk.StreamID]sighting{}
		}
		t.late[s.host][s.stream] = s
	}
	switch {
	case s.byBroker && s.stamp.Before(v.To):
		for host := range t.late {
			v.admit(t, host, s.stamp)
		}
	case future && t.latest.stamp.Before(v.To): // only the records before it can date it
		v.admit(t, s.host, t.latest.stamp)
	case !s.stamp.Before(v.From) && s.stamp.Before(v.To): // its host's clock was set back, which says nothing of the others
		v.admit(t, s.host, s.stamp)
	}
}

// admit takes in a host's late chunks, which had been shipped by the given time.
func (v *clockCheck) admit(t *timeline, host string, shipped time.Time) {
	for stream, s := range t.late[host] {
		if s.read.Sub(shipped) <= jitter {
			continue
		}
		if v.Ahead == nil {
			v.Ahead = map[string]uint64{}
		}
		v.Ahead[stream.String()] = s.chunkEnd
	}
	delete(t.late, host)
}

// extend moves a partition's end past a record that may belong to the selection. That is any record until a clock has
// passed To and the overrun, and after that one that is stamped within the selection, or whose stream ran ahead.
func (v *clockCheck) extend(id source.Partition, t *timeline, s sighting, future bool) {
	over := !s.stamp.Before(v.To.Add(overrun))
	t.passed = t.passed || over && !future
	if !t.passed || !over && !s.stamp.Before(v.From) || s.chunkEnd > 0 && s.chunkEnd <= v.Ahead[s.stream.String()] {
		v.records.Ends[id] = s.offset + 1
	}
}
