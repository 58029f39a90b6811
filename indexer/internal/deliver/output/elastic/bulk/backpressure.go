package bulk

import (
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/elastic/client"
)

const (
	// slowAnswer is the latency at which the cluster counts as overloaded.
	slowAnswer = 10 * time.Second
	// smallestUnderLoad is as far as overload shrinks requests, since smaller ones would only add to the load.
	smallestUnderLoad = 64 << 10
	minGrowthDelay    = time.Second
	maxGrowthDelay    = 10 * time.Minute
)

// backpressure finds the request size and concurrency that the cluster takes, below the configured ceilings.
type backpressure struct {
	ceiling            Config
	bytes, maxInFlight int
	tuner              sizeTuner
	// lowered is when a limit was last lowered. Requests from before it say nothing new.
	lowered time.Time
	// failedBytes is the size that was last too large, or 0 once one as large has passed.
	failedBytes int
	// growthDelay is the wait before growing again. It doubles each time that growing
	// proves too much, so that a fixed size limit is rarely hit again.
	growthDelay time.Duration
	grown       bool
}

func newBackpressure(ceiling Config) backpressure {
	return backpressure{ceiling: ceiling, bytes: int(ceiling.MaxBytes), maxInFlight: ceiling.MaxInFlight, tuner: newSizeTuner(int(ceiling.MaxBytes)), growthDelay: minGrowthDelay}
}

// requestBytes is the size that the cluster both accepts and answers promptly.
func (b *backpressure) requestBytes() int { return min(b.bytes, b.tuner.bytes()) }

// learn adjusts the limits to how a request has ended.
func (b *backpressure) learn(r *request, answer response, now time.Time) {
	f := answer.failure
	if f == nil && !r.retried && !r.state {
		b.tuner.learn(r, now)
	}
	switch {
	case f != nil && (f.Class == client.TooLarge || f.Class == client.Disconnected):
		if r.ops > 1 {
			b.halve(r.bytes, now)
		}
	case r.started.Before(b.lowered):
	case answer.busy || now.Sub(r.started) > slowAnswer || f != nil && (f.Class == client.Busy || f.Class == client.TimedOut):
		b.slowDown(r.bytes, now)
	case f == nil:
		b.grow(r.bytes, now)
	}
}

func (b *backpressure) halve(sent int, now time.Time) {
	if b.grown && b.failedBytes > 0 {
		b.growthDelay = min(2*b.growthDelay, maxGrowthDelay)
	}
	b.bytes = min(b.bytes, sent/2)
	b.failedBytes = sent
	b.lowered = now
	b.grown = false
}

func (b *backpressure) slowDown(sent int, now time.Time) {
	if b.maxInFlight == 1 {
		b.bytes = min(b.bytes, max(sent/2, smallestUnderLoad))
	}
	b.maxInFlight = max(b.maxInFlight/2, 1)
	b.lowered = now
}

func (b *backpressure) grow(sent int, now time.Time) {
	if sent >= b.failedBytes {
		b.failedBytes = 0
		b.growthDelay = minGrowthDelay
	}
	if now.Sub(b.lowered) >= minGrowthDelay {
		b.maxInFlight = min(b.maxInFlight+1, b.ceiling.MaxInFlight)
	}
	if now.Sub(b.lowered) >= b.growthDelay {
		b.bytes = min(b.bytes+b.bytes/2+1, int(b.ceiling.MaxBytes))
		b.grown = true
	}
}
