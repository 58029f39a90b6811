package outage

import (
	"context"
	"fmt"
	"time"
)

// UntilStuck gives a context that ends when GiveUp does, since a command must not retry for ever.
func (t *Tracker) UntilStuck(ctx context.Context, patience time.Duration, progress func() uint64) (context.Context, context.CancelFunc) {
	ctx, end := context.WithCancelCause(ctx)
	go func() { end(t.GiveUp(ctx, patience, progress)) }()
	return ctx, func() { end(nil) }
}

// GiveUp waits until progress, a count of work done, has stood still for
// patience, and gives the reason. It gives nil when ctx ends first.
func (t *Tracker) GiveUp(ctx context.Context, patience time.Duration, progress func() uint64) error {
	ticker := time.NewTicker(max(patience/20, time.Millisecond))
	defer ticker.Stop()
	last, since := progress(), time.Now()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
		if now := progress(); now != last {
			last, since = now, time.Now()
		} else if time.Since(since) >= patience {
			if err := t.Err(); err != nil {
				return fmt.Errorf("gave up after %v: %w", patience, err)
			}
			return fmt.Errorf("gave up after %v without progress; check the servers, or raise --timeout", patience)
		}
	}
}
