package kafka

import (
	"bytes"
	"errors"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/twmb/franz-go/pkg/kgo"
)

func TestSmallBatchesAreDecompressedAfterAFloodHasSpentThePoll(t *testing.T) {
	const limit = 1 << 20
	b, err := NewFetchBudget(limit, MaxBatchBytes)
	encoder, errEncoder := zstd.NewWriter(nil)
	if err := errors.Join(err, errEncoder); err != nil {
		t.Fatal(err)
	}
	decompressed := func(size int) (total int) {
		batch := encoder.EncodeAll(bytes.Repeat([]byte("x"), size), nil)
		for total < 10*limit {
			plain, err := b.Decompress(batch, kgo.CodecZstd)
			if errors.Is(err, errBudgetSpent) {
				break
			} else if err != nil {
				t.Fatal(err)
			}
			total += len(plain)
		}
		return total
	}
	for range 2 {
		if large, small := decompressed(limit/2), decompressed(1<<10); large != limit || small != limit/4 {
			t.Fatalf("one poll decompressed %d bytes of large batches and %d of small ones", large, small)
		}
		b.renew()
	}
}

func TestEachRefusalExcusesOneBackoff(t *testing.T) {
	b, err := NewFetchBudget(0, MaxBatchBytes)
	must(t, err)
	for _, refusals := range []int{0, 1, 100} {
		for range refusals {
			if _, err := b.Decompress(nil, kgo.CodecZstd); !errors.Is(err, errBudgetSpent) {
				t.Fatal(err)
			}
		}
		excused := 0
		for excused <= refusals && b.backoff(3) == 0 {
			excused++
		}
		if excused != min(refusals, maxExcuses) {
			t.Errorf("%d refusals excused %d waits", refusals, excused)
		}
	}
}
