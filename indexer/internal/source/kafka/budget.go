package kafka

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// MaxBatchBytes is the most that one record batch of chunks may decompress to. An agent's are about 1 MiB.
	MaxBatchBytes = 16 << 20
	// smallBatchBytes is the most for a batch that counts as a quiet partition's.
	smallBatchBytes = 128 << 10
	// maxExcuses is how many brokers' fetches may be between a refusal and its backoff at one moment.
	maxExcuses = 8
)

var errBudgetSpent = errors.New("this poll's share of memory is spent")

// FetchBudget bounds what one poll decompresses. Kafka's fetch limits count compressed bytes, and a log that
// repeats itself shrinks a thousandfold. The client keeps the batches before a refused one, and fetches that one again.
//
// Small batches have a further quarter of the limit to themselves. Otherwise a quiet partition
// that comes after a flood in the broker's answer would be refused time after time.
type FetchBudget struct {
	large, small    kgo.Decompressor
	limit           atomic.Int64
	used, usedSmall atomic.Int64

	usualBackoff func(fails int) time.Duration
	excuses      chan struct{} // one for each refusal that backoff has not met yet
}

// NewFetchBudget lets a poll decompress about limit bytes. A batch of more than maxBatch gives kgo.ErrDecompressTooLarge.
func NewFetchBudget(limit int64, maxBatch int) (*FetchBudget, error) {
	large, errLarge := clientDefault[kgo.Decompressor](kgo.WithDecompressor, kgo.MaxDecompressBatchBytes(maxBatch))
	small, errSmall := clientDefault[kgo.Decompressor](kgo.WithDecompressor, kgo.MaxDecompressBatchBytes(min(maxBatch, smallBatchBytes)))
	backoff, errBackoff := clientDefault[func(int) time.Duration](kgo.RetryBackoffFn)
	b := &FetchBudget{large: large, small: small, usualBackoff: backoff, excuses: make(chan struct{}, maxExcuses)}
	b.SetLimit(limit)
	return b, errors.Join(errLarge, errSmall, errBackoff)
}

// clientDefault gives the value that a client chooses for an option, since franz-go has
// no other way to make a decompressor with a size limit, or its own backoff. That client never connects.
func clientDefault[T any](option any, given ...kgo.Opt) (value T, err error) {
	client, err := kgo.NewClient(given...)
	if err != nil {
		return value, err
	}
	defer client.Close()
	return client.OptValue(option).(T), nil
}

// ClientOptions adds to the options of the one client that fetches under this budget.
func (b *FetchBudget) ClientOptions(options ...kgo.Opt) []kgo.Opt {
	return append(options, kgo.WithDecompressor(b), kgo.RetryBackoffFn(b.backoff),
		// Without transaction markers, a reader could not tell that it has reached an end offset.
		kgo.KeepControlRecords(),
		// By default an offset past the end of a log that was cut moves to that end, which would skip records.
		kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()))
}

// SetLimit changes the limit.
func (b *FetchBudget) SetLimit(limit int64) { b.limit.Store(limit) }

// Poll takes what the client has fetched, and renews the budget for the fetch that this sets off.
// A refusal is no fault, so the caller does not see it.
func (b *FetchBudget) Poll(ctx context.Context, client *kgo.Client) kgo.Fetches {
	fetches := client.PollFetches(ctx)
	b.renew()
	for _, fetch := range fetches {
		for _, topic := range fetch.Topics {
			for i := range topic.Partitions {
				if p := &topic.Partitions[i]; errors.Is(p.Err, errBudgetSpent) {
					p.Err = nil
				}
			}
		}
	}
	return fetches
}

func (b *FetchBudget) renew() {
	b.used.Store(0)
	b.usedSmall.Store(0)
}

// Decompress implements kgo.Decompressor.
func (b *FetchBudget) Decompress(compressed []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	limit := b.limit.Load()
	if b.used.Load() < limit {
		plain, err := b.large.Decompress(compressed, codec)
		b.used.Add(int64(len(plain)))
		return plain, err
	}
	if b.usedSmall.Load() >= limit/4 {
		return nil, b.refuse()
	}
	plain, err := b.small.Decompress(compressed, codec)
	if err != nil || b.usedSmall.Load()+int64(len(plain)) > limit/4 {
		return nil, b.refuse() // if the batch is at fault, a later poll says so
	}
	b.usedSmall.Add(int64(len(plain)))
	return plain, nil
}

func (b *FetchBudget) refuse() error {
	select {
	case b.excuses <- struct{}{}:
	default:
	}
	return errBudgetSpent
}

// backoff waives the client's wait after a refusal. The client counts a refused batch as a failed fetch,
// and would leave its partition alone for longer each time, up to five seconds. It does not say what it is
// waiting for, so each refusal excuses one wait, and a broker that really fails is still spared.
func (b *FetchBudget) backoff(fails int) time.Duration {
	select {
	case <-b.excuses:
		return 0
	default:
		return b.usualBackoff(fails)
	}
}
