package ship

import (
	"time"

	"golang.org/x/time/rate"

	"github.com/tailrace-logs/tailrace/internal/config"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
)

// bucket limits a rate of bytes. It may run into debt by one chunk. The zero bucket has no limit.
type bucket struct{ limiter *rate.Limiter }

const minChunk = 4 << 10

func newBucket(limit config.Rate) bucket {
	if limit == 0 {
		return bucket{}
	}
	return bucket{rate.NewLimiter(rate.Limit(limit), max(minChunk, int(limit/2)))}
}

func (b bucket) spent(now time.Time) bool { return b.limiter != nil && b.limiter.TokensAt(now) <= 0 }

// chunkSize keeps turns short under a low limit.
func (b bucket) chunkSize() int {
	if b.limiter == nil {
		return chunk.MaxData
	}
	return min(chunk.MaxData, max(minChunk, b.limiter.Burst()/4))
}

func (b bucket) take(now time.Time, bytes int) {
	if b.limiter != nil {
		b.limiter.ReserveN(now, bytes)
	}
}
