package kafka

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/source"
)

const (
	// A poll with few bytes waits out pollInterval, so that a trickle of chunks
	// makes a few commits and bulk requests a second, not one of each a chunk.
	pollInterval = 100 * time.Millisecond
	fewBytes     = 256 << 10
	// recordOverhead is what a record takes in memory beside its key and value.
	recordOverhead = 250
	// partitionBytes is the most that one fetch takes of one partition, compressed.
	partitionBytes = 1 << 20
)

// fetchBytes and inflateBytes bound one poll, before and after decompression, by the backlog's room.
func fetchBytes(room int64) int32   { return int32(min(room/32, 16<<20)) }
func inflateBytes(room int64) int64 { return room * 3 / 8 }

func (s *session) poll(ctx context.Context, inflater *inflater) {
	for s.backlog.wait(ctx) {
		fetches := s.client.PollFetches(ctx)
		s.backlog.pauseSlow(s.client)
		inflater.renew() // for the fetch that this poll has set off
		var bytes int64
		fetches.EachPartition(func(p kgo.FetchTopicPartition) { bytes += s.dispatch(ctx, p) })
		s.client.AllowRebalance()
		room := s.backlog.room()
		inflater.limit.Store(inflateBytes(room))
		s.client.UpdateFetchMaxBytes(fetchBytes(room), min(fetchBytes(room), partitionBytes))
		if bytes < min(fewBytes, int64(fetchBytes(room)/2)) {
			select {
			case <-ctx.Done():
			case <-time.After(pollInterval):
			}
		}
		for ; s.Rate != nil && bytes > 0; bytes -= int64(s.Rate.Burst()) {
			_ = s.Rate.WaitN(ctx, min(int(bytes), s.Rate.Burst())) // fails only when ctx ends
		}
	}
}

func (s *session) dispatch(ctx context.Context, p kgo.FetchTopicPartition) (bytes int64) {
	place := source.Partition{Topic: p.Topic, Number: p.Partition}
	f := fetched{records: make([]source.Record, 0, len(p.Records))}
	end := s.endOf(place)
	for _, r := range p.Records {
		if r.Offset >= end {
			s.client.PauseFetchPartitions(map[string][]int32{p.Topic: {p.Partition}})
			break
		}
		f.records = append(f.records, source.Record{Offset: r.Offset, Epoch: r.LeaderEpoch, Key: r.Key, Value: r.Value, Skip: r.Attrs.IsControl()})
		f.bytes += int64(len(r.Key) + len(r.Value) + recordOverhead)
	}
	if tooLarge, ok := errors.AsType[*kgo.ErrDecompressTooLarge](p.Err); ok {
		f.records = append(f.records, s.skipBatch(ctx, tooLarge)...)
	} else if ctx.Err() == nil {
		s.report(place, p.Err)
	}
	if w := s.worker(place); w != nil && len(f.records) > 0 {
		w.give(f)
	}
	return f.bytes
}

func (s *session) report(place source.Partition, err error) {
	_, lostData := errors.AsType[*kgo.ErrDataLoss](err)
	_, lostGroup := errors.AsType[*kgo.ErrGroupSession](err)
	switch {
	case err == nil || errors.Is(err, errBudgetSpent):
		s.outages.Clear("Kafka topic " + place.Topic)
	case lostGroup: // groupHook has named it
	case errors.Is(err, kerr.UnknownTopicID): // watch confirms it
	case lostData:
		if w := s.worker(place); w != nil {
			signal(w.doubted) // it finds the cut, and reports it
		}
	case place.Topic == "":
		s.log.Warn("a fetch failed, retrying", zap.Error(err))
	default:
		s.outages.Fail("Kafka topic "+place.Topic, err)
	}
}

func (s *session) groupSubject() string { return "Kafka consumer group " + s.Group }
