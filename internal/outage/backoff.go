package outage

import (
	"context"
	"math/rand/v2"
	"time"
)

// Backoff waits before a retry: about 50 ms after attempt 0, doubling to 3 s.
// Jitter keeps a fleet from retrying in step.
func Backoff(ctx context.Context, attempt int) error {
	wait := min(50*time.Millisecond<<min(attempt, 8), 3*time.Second)
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(wait/2 + rand.N(wait/2)):
		return nil
	}
}
