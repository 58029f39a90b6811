// Package outage names a fault that is being retried once, not once a try.
package outage

import (
	"context"
	"fmt"
	"sync"
	"time"

	"go.uber.org/zap"
)

// dialedFor is how long a failed connection counts when nobody tries it again.
const dialedFor = 2 * time.Minute

// Tracker holds the faults that have not cleared yet. It is safe to share.
type Tracker struct {
	log *zap.Logger

	mu     sync.Mutex
	faults map[string]fault
	ended  map[string]time.Time // when each subject's last fault cleared
}

type fault struct {
	since time.Time
	until time.Time // zero if it lasts until it is cleared
	err   error
}

// NewTracker reports to log.
func NewTracker(log *zap.Logger) *Tracker {
	return &Tracker{log: log, faults: map[string]fault{}, ended: map[string]time.Time{}}
}

// Fail records that subject, such as "Kafka at 127.0.0.1:9092", does not work.
// Only the first failure since it last worked is logged.
func (t *Tracker) Fail(subject string, cause error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.fail(subject, cause, time.Time{})
}

// FailDial is Fail for a connection whose try took so long. One that began before the last fault
// cleared is old news. It lapses unless it is repeated, since a broker may have left its cluster.
func (t *Tracker) FailDial(took time.Duration, subject string, cause error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if time.Since(t.ended[subject]) >= took {
		t.fail(subject, cause, time.Now().Add(dialedFor))
	}
}

func (t *Tracker) fail(subject string, cause error, until time.Time) {
	f, known := t.faults[subject]
	if !known {
		f.since = time.Now()
		t.log.Warn(fmt.Sprintf("%s is not available, retrying: %v", subject, cause))
	}
	f.until, f.err = until, fmt.Errorf("%s is not available: %w", subject, cause)
	t.faults[subject] = f
}

// Clear records that subject works.
func (t *Tracker) Clear(subject string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if f, known := t.faults[subject]; known {
		delete(t.faults, subject)
		t.ended[subject] = time.Now()
		t.log.Info(subject+" is available again", zap.Duration("after", time.Since(f.since).Round(time.Millisecond)))
	}
}

// Err gives the oldest fault that has neither cleared nor lapsed, or nil.
func (t *Tracker) Err() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	var oldest fault
	for _, f := range t.faults {
		lapsed := !f.until.IsZero() && time.Now().After(f.until)
		if !lapsed && (oldest.err == nil || f.since.Before(oldest.since)) {
			oldest = f
		}
	}
	return oldest.err
}

// Retry calls try until it succeeds or ctx ends, and tracks its failures under subject.
func (t *Tracker) Retry(ctx context.Context, subject string, try func() error) error {
	for attempt := 0; ; attempt++ {
		err := try()
		if err == nil {
			t.Clear(subject)
			return nil
		}
		if ctx.Err() == nil {
			t.Fail(subject, err)
		}
		if err := Backoff(ctx, attempt); err != nil {
			return err
		}
	}
}

// UntilStuck ends the context when progress has stood still for so long, as a command must not wait for ever.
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
