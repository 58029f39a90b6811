package consumer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/zap"
	"golang.org/x/time/rate"

	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/kafka"
	"github.com/tailrace-logs/tailrace/internal/outage"
	"github.com/tailrace-logs/tailrace/proto/statepb"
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

// fetchBytes and decompressedBytes bound one poll, before and after decompression, by the backlog's room.
func fetchBytes(room int64) int32        { return int32(min(room/32, 16<<20)) }
func decompressedBytes(room int64) int64 { return room * 3 / 8 }

// fetcher polls the group's client, and hands the records to the partitions' workers.
type fetcher struct {
	client     *kgo.Client
	brokers    *brokers
	budget     *kafka.FetchBudget
	backlog    *backlog
	assignment *assignment
	ends       endOffsets
	rate       *rate.Limiter // may be nil
	log        *zap.Logger
	outages    *outage.Tracker
	// corrupt has the partitions that stand at a batch which cannot be decoded.
	corrupt []source.Partition
}

func (f *fetcher) run(ctx context.Context) {
	for f.backlog.wait(ctx) {
		fetches := f.budget.Poll(ctx, f.client)
		f.backlog.pauseSlow(f.client)
		var bytes int64
		fetches.EachPartition(func(p kgo.FetchTopicPartition) { bytes += f.dispatch(ctx, p) })
		f.client.AllowRebalance()

		room := f.backlog.room()
		f.budget.SetLimit(decompressedBytes(room))
		f.client.UpdateFetchMaxBytes(fetchBytes(room), min(fetchBytes(room), partitionBytes))
		if bytes < min(fewBytes, int64(fetchBytes(room)/2)) {
			select {
			case <-ctx.Done():
			case <-time.After(pollInterval):
			}
		}
		f.throttle(ctx, bytes)
	}
}

// throttle waits until the rate allows for bytes that have been read.
func (f *fetcher) throttle(ctx context.Context, bytes int64) {
	for ; f.rate != nil && bytes > 0; bytes -= int64(f.rate.Burst()) {
		_ = f.rate.WaitN(ctx, min(int(bytes), f.rate.Burst())) // fails only when ctx ends
	}
}

// dispatch queues one partition's records for its worker, and gives their size.
func (f *fetcher) dispatch(ctx context.Context, p kgo.FetchTopicPartition) (bytes int64) {
	id := source.Partition{Topic: p.Topic, Number: p.Partition}
	polled := fetched{records: make([]source.Record, 0, len(p.Records))}
	end := f.ends.of(id)
	for _, r := range p.Records {
		if r.Offset >= end {
			f.client.PauseFetchPartitions(map[string][]int32{p.Topic: {p.Partition}})
			break
		}
		polled.records = append(polled.records, source.Record{Offset: r.Offset, Epoch: r.LeaderEpoch, Key: r.Key, Value: r.Value, Skip: r.Attrs.IsControl()})
		polled.bytes += int64(len(r.Key) + len(r.Value) + recordOverhead)
	}
	if tooLarge, ok := errors.AsType[*kgo.ErrDecompressTooLarge](p.Err); ok {
		polled.records = append(polled.records, f.skipBatch(ctx, tooLarge)...)
	} else if ctx.Err() == nil {
		f.report(id, p.Err)
	}
	if w := f.assignment.worker(id); w != nil && len(polled.records) > 0 {
		w.give(polled)
	}
	return polled.bytes
}

// report acts on a partition's fetch error. The client stays at a corrupt batch, so that is named and never skipped.
func (f *fetcher) report(id source.Partition, err error) {
	_, lostData := errors.AsType[*kgo.ErrDataLoss](err)
	_, lostGroup := errors.AsType[*kgo.ErrGroupSession](err)
	switch {
	case err == nil:
		f.recovered(id)
	case lostGroup: // groupHook has named it
	case errors.Is(err, kerr.UnknownTopicID): // the monitor confirms it
	case lostData:
		if w := f.assignment.worker(id); w != nil {
			signal(w.doubted) // its owner finds the cut, and reports it
		}
	case id.Topic == "":
		f.log.Warn("a fetch failed, retrying", zap.Error(err))
	default:
		_, fromBroker := errors.AsType[*kerr.Error](err)
		if !fromBroker && id.Number >= 0 && !slices.Contains(f.corrupt, id) {
			f.corrupt = append(f.corrupt, id)
		}
		f.outages.Fail("Kafka topic "+id.Topic, err)
	}
}

// recovered ends a topic's outage, unless another of its partitions is still held up by a corrupt batch.
func (f *fetcher) recovered(id source.Partition) {
	f.corrupt = slices.DeleteFunc(f.corrupt, func(p source.Partition) bool { return p == id || f.assignment.worker(p) == nil })
	if !slices.ContainsFunc(f.corrupt, func(p source.Partition) bool { return p.Topic == id.Topic }) {
		f.outages.Clear("Kafka topic " + id.Topic)
	}
}

// skipBatch moves past a batch that is too large, and gives the record that sets it aside.
// If its bytes cannot be had just now, the next poll meets it again.
func (f *fetcher) skipBatch(ctx context.Context, batch *kgo.ErrDecompressTooLarge) []source.Record {
	id := source.Partition{Topic: batch.Topic, Number: batch.Partition}
	if batch.Offset >= f.ends.of(id) {
		return nil
	}
	raw, err := f.fetchBatch(ctx, id, batch.Offset)
	f.report(id, err)
	resume := kgo.EpochOffset{Epoch: -1, Offset: batch.NextOffset}
	if err != nil {
		resume.Offset = batch.Offset
	}
	f.client.SetOffsets(map[string]map[int32]kgo.EpochOffset{batch.Topic: {batch.Partition: resume}})
	if err != nil {
		return nil
	}
	return []source.Record{{Offset: batch.NextOffset - 1, Epoch: -1, Refused: &statepb.DeadLetter{
		Reason: fmt.Sprintf("the record batch decompresses to more than %d MiB; give other producers a topic of their own", kafka.MaxBatchBytes>>20),
		Offset: batch.Offset, Content: &statepb.DeadLetter_Batch{Batch: raw},
	}}}
}

func (f *fetcher) fetchBatch(ctx context.Context, id source.Partition, offset int64) ([]byte, error) {
	leader, _, err := f.client.PartitionLeader(id.Topic, id.Number)
	if err != nil {
		return nil, err
	}
	return f.brokers.fetchBatch(ctx, leader, id, offset)
}
