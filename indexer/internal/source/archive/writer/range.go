package writer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/archive"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/archive/object"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/kafka"
	"github.com/tailrace-logs/tailrace/internal/kafkaclient"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

var (
	errCut  = errors.New("the log no longer has the last record that was archived")
	errFull = errors.New("the object is full")
)

// rangeReader reads the records of one object from Kafka.
type rangeReader struct {
	*session
	claim   *claim
	cursor  archive.Cursor
	spool   *spool
	builder *object.Builder

	// next is the offset after the last record taken, and shipped is that record's time.
	next, shipped int64
	bytes         int64
	// heard says that a record has come since the last poll.
	heard bool
}

// read gives the builder at least one record, and gives the offset up to which it has had them all.
func (r *rangeReader) read(ctx context.Context, log extent) (end int64, err error) {
	id, from := r.claim.id, r.cursor.Next
	if last := r.cursor.Last; last != nil && last.Offset >= log.start {
		from = last.Offset // It is read again, to see that the log is still the one that was archived.
	}
	r.next = r.cursor.Next
	lastHeard := time.Now()
	var refusal error
	err = kafka.Browser{
		Connection: r.Connection, Outages: r.connections, From: source.Offsets{id: from}, Ends: source.Offsets{id: log.end},
		Polled: func() error {
			if r.heard {
				r.heard, lastHeard = false, time.Now()
			} else if time.Since(lastHeard) > kafkaPatience {
				return cmp.Or(r.connections.Err(), fmt.Errorf("no record came for %v; check that it has a leader", kafkaPatience))
			}
			return nil
		},
	}.Read(ctx, func(_ source.Partition, record *kgo.Record) error {
		refusal = r.take(record)
		return refusal
	})
	switch {
	case err == nil && r.builder.Last() == nil: // The range has only transaction markers.
		r.builder.Omit(&object.Record{Offset: log.end - 1, Epoch: -1, Time: time.Now().UnixMilli()})
		return log.end, nil
	case err == nil:
		return log.end, nil
	case errors.Is(err, errFull), refusal == nil && ctx.Err() == nil && r.builder.Last() != nil:
		// What was read before a fault is kept, since retention may have deleted it by the next try.
		return r.next, nil
	}
	return 0, err
}

func (r *rangeReader) take(from *kgo.Record) error {
	r.heard = true
	r.progress.Add(1)
	record := object.Record{
		Offset: from.Offset, Epoch: from.LeaderEpoch, Stamp: from.Timestamp.UnixMilli(), ByBroker: kafkaclient.DatedByBroker(from),
		Key: from.Key, Value: from.Value, Headers: from.Headers,
	}
	first := r.builder.Last() == nil
	switch last := r.cursor.Last; {
	case first && last != nil && record.Offset == last.Offset && *record.Mark() != *last:
		return errCut
	case first && record.Offset < r.next:
		return nil
	case record.Offset < r.next:
		return errors.New("its log was cut while it was being read")
	}
	record.Time = r.timeOf(&record)
	if !r.builder.Takes(record.Time, r.spool.limit()) {
		return errFull
	}
	if first {
		r.claims.locked(func() { r.claim.since = time.UnixMilli(min(record.Time, time.Now().UnixMilli())) })
	}
	r.next, r.shipped = record.Offset+1, record.Time
	if from.Topic == "" { // That is how a Browser gives one.
		r.log.Warn(fmt.Sprintf("a record batch decompresses to more than %d MiB, and is not archived; give other producers a topic of their own", kafka.MaxBatchBytes>>20),
			zap.Stringer("partition", r.claim.id), zap.Int64("offset", record.Offset))
	}
	if r.isExcluded(record.Value) {
		r.builder.Omit(&record)
		return nil
	}
	r.bytes += int64(len(record.Value))
	return r.builder.Add(&record)
}

// timeOf takes the time of the record before for one that has no stamp, or one from the future.
func (r *rangeReader) timeOf(record *object.Record) int64 {
	now, ahead := time.Now(), kafkaclient.NotableSkew
	if record.ByBroker {
		ahead = 100 * 365 * object.Day // The brokers' clock counts for more than this host's.
	}
	if record.Stamp <= 0 || record.Stamp > now.Add(ahead).UnixMilli() {
		return cmp.Or(r.shipped, now.UnixMilli())
	}
	return record.Stamp
}

// isExcluded goes by the source that a record names, also if it is of a version that this release cannot index.
func (r *rangeReader) isExcluded(value []byte) bool {
	if len(r.Archive.Config.Exclude) == 0 {
		return false
	}
	var c chunkpb.Chunk
	var origin chunkpb.Origin
	return c.UnmarshalVTUnsafe(value) == nil && origin.UnmarshalVTUnsafe(c.Origin) == nil && r.Archive.Config.Excludes(origin.Source)
}
