package kafka

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/proto/statepb"
)

const (
	// maxBatchBytes is the most that one record batch may decompress to. An agent's are about 1 MiB.
	maxBatchBytes = 16 << 20
	// smallBatchBytes is the most for a batch that counts as a quiet partition's.
	smallBatchBytes = 128 << 10
)

// maxExcuses is how many brokers' fetches may be between a refusal and its backoff at one moment.
const maxExcuses = 8

var errBudgetSpent = errors.New("this poll's share of memory is spent")

// inflater bounds what one poll decompresses. Fetch limits count compressed
// bytes, and a log that repeats itself shrinks a thousandfold. The client keeps
// the batches before a refused one, and fetches that one again.
//
// Small batches have a further quarter of the limit to themselves. Otherwise a partition
// that comes after a flood in the broker's answer would be refused time after time.
type inflater struct {
	large, small    kgo.Decompressor
	limit           atomic.Int64
	used, usedSmall atomic.Int64

	usualBackoff func(fails int) time.Duration
	excuses      chan struct{} // one for each refusal that backoff has not met yet
}

func newInflater(limit int64, maxBatch int) (*inflater, error) {
	large, errLarge := clientDefault[kgo.Decompressor](kgo.WithDecompressor, kgo.MaxDecompressBatchBytes(maxBatch))
	small, errSmall := clientDefault[kgo.Decompressor](kgo.WithDecompressor, kgo.MaxDecompressBatchBytes(min(maxBatch, smallBatchBytes)))
	backoff, errBackoff := clientDefault[func(int) time.Duration](kgo.RetryBackoffFn)
	i := &inflater{large: large, small: small, usualBackoff: backoff, excuses: make(chan struct{}, maxExcuses)}
	i.limit.Store(limit)
	return i, errors.Join(errLarge, errSmall, errBackoff)
}

// clientDefault gives the value that a client chooses for an option. That client never connects.
func clientDefault[T any](option any, given ...kgo.Opt) (value T, err error) {
	client, err := kgo.NewClient(given...)
	if err != nil {
		return value, err
	}
	defer client.Close()
	return client.OptValue(option).(T), nil
}

// backoff waives the client's wait after a refusal. The client counts a refused batch as a failed fetch,
// and would leave its partition alone for longer each time, up to five seconds. It does not say what it is
// waiting for, so each refusal excuses one wait, and a broker that really fails is still spared.
func (i *inflater) backoff(fails int) time.Duration {
	select {
	case <-i.excuses:
		return 0
	default:
		return i.usualBackoff(fails)
	}
}

func (i *inflater) refuse() error {
	signal(i.excuses)
	return errBudgetSpent
}

func (i *inflater) renew() {
	i.used.Store(0)
	i.usedSmall.Store(0)
}

func (i *inflater) Decompress(compressed []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	limit := i.limit.Load()
	if i.used.Load() < limit {
		plain, err := i.large.Decompress(compressed, codec)
		i.used.Add(int64(len(plain)))
		return plain, err
	}
	if i.usedSmall.Load() >= limit/4 {
		return nil, i.refuse()
	}
	plain, err := i.small.Decompress(compressed, codec)
	if err != nil || i.usedSmall.Load()+int64(len(plain)) > limit/4 {
		return nil, i.refuse() // if the batch is at fault, a later poll says so
	}
	i.usedSmall.Add(int64(len(plain)))
	return plain, nil
}

// skipBatch moves past a batch that is too large, and gives the record that sets it aside.
// If its bytes cannot be had just now, the next poll meets it again.
func (s *session) skipBatch(ctx context.Context, batch *kgo.ErrDecompressTooLarge) []source.Record {
	place := source.Partition{Topic: batch.Topic, Number: batch.Partition}
	if batch.Offset >= s.endOf(place) {
		return nil
	}
	raw, err := s.fetchBatch(ctx, place, batch.Offset)
	s.report(place, err)
	resume := kgo.EpochOffset{Epoch: -1, Offset: batch.NextOffset}
	if err != nil {
		resume.Offset = batch.Offset
	}
	s.client.SetOffsets(map[string]map[int32]kgo.EpochOffset{batch.Topic: {batch.Partition: resume}})
	if err != nil {
		return nil
	}
	return []source.Record{{Offset: batch.NextOffset - 1, Epoch: -1, Refused: &statepb.DeadLetter{
		Reason: fmt.Sprintf("the record batch decompresses to more than %d MiB; give other producers a topic of their own", maxBatchBytes>>20),
		Offset: batch.Offset, Content: &statepb.DeadLetter_Batch{Batch: raw},
	}}}
}

// fetchBatch reads one batch as the broker holds it.
func (s *session) fetchBatch(ctx context.Context, place source.Partition, offset int64) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	leader, _, err := s.client.PartitionLeader(place.Topic, place.Number)
	if err != nil {
		return nil, err
	}
	wanted := kmsg.NewFetchRequestTopicPartition()
	// A broker gives the first batch whole, whatever the limit.
	wanted.Partition, wanted.FetchOffset, wanted.PartitionMaxBytes = place.Number, offset, 1
	request := kmsg.NewPtrFetchRequest()
	request.Topics = []kmsg.FetchRequestTopic{{
		Topic: place.Topic, TopicID: s.topics[place.Topic].ID, Partitions: []kmsg.FetchRequestTopicPartition{wanted},
	}}
	response, err := request.RequestWith(ctx, s.plain.Broker(int(leader)))
	if err != nil {
		return nil, err
	}
	for _, topic := range response.Topics {
		for _, p := range topic.Partitions {
			const header = 12 // the first offset, and the length of the rest
			if raw := p.RecordBatches; len(raw) > header {
				return raw[:min(len(raw), header+int(binary.BigEndian.Uint32(raw[8:])))], nil
			}
			err = kerr.ErrorForCode(p.ErrorCode)
		}
	}
	return nil, errors.Join(fmt.Errorf("no batch came for offset %d", offset), err)
}
