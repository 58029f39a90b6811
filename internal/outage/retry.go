package outage

import (
	"context"
	"iter"
	"math/rand/v2"
	"sync"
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

// Attempts counts from 0, with a Backoff after each attempt. It always yields once, and stops only when ctx ends.
func Attempts(ctx context.Context) iter.Seq[int] {
	return func(yield func(int) bool) {
		for attempt := 0; yield(attempt); attempt++ {
			if Backoff(ctx, attempt) != nil {
				return
			}
		}
	}
}

// Failure is one reason why an attempt failed.
type Failure struct {
	Subject string
	Cause   error
	// Grace is how many attempts may fail before this counts as an outage.
	Grace int
}

// Retrier retries the calls to one service. A subject stays reported for as long as any
// call is stuck on it, so that other calls' successes do not make it come and go in the log.
type Retrier struct {
	Tracker *Tracker

	mu sync.Mutex
	// stuck counts the calls that wait for each subject. One that they have all left stays at 0 until a call succeeds.
	stuck map[string]int
}

// Retry calls try until it gives no failures or ctx ends.
func (r *Retrier) Retry(ctx context.Context, try func() []Failure) error {
	var reported map[string]error
	for attempt := range Attempts(ctx) {
		failures := try()
		if len(failures) == 0 {
			r.move(reported, nil)
			r.clearUnused()
			return nil
		}
		if ctx.Err() != nil {
			break
		}
		due := map[string]error{}
		for _, f := range failures {
			if due[f.Subject] == nil && (attempt >= f.Grace || reported[f.Subject] != nil) {
				due[f.Subject] = f.Cause
			}
		}
		r.move(reported, due)
		reported = due
	}
	r.move(reported, nil)
	return context.Cause(ctx)
}

// move counts one call as stuck on the subjects in to, and no longer on those in from.
func (r *Retrier) move(from, to map[string]error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for subject := range from {
		r.stuck[subject]--
	}
	for subject, cause := range to {
		if r.stuck == nil {
			r.stuck = map[string]int{}
		}
		r.stuck[subject]++
		r.Tracker.Fail(subject, cause)
	}
}

// clearUnused ends the outage of each subject that no call is stuck on.
func (r *Retrier) clearUnused() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for subject, calls := range r.stuck {
		if calls == 0 {
			delete(r.stuck, subject)
			r.Tracker.Clear(subject)
		}
	}
}

// Retry calls try until it succeeds or ctx ends, and tracks its failures under subject.
func (t *Tracker) Retry(ctx context.Context, subject string, try func() error) error {
	return t.RetryWithGrace(ctx, subject, 0, try)
}

// RetryWithGrace is Retry for a call that fails a few times by design. It does not report the first grace failures.
func (t *Tracker) RetryWithGrace(ctx context.Context, subject string, grace int, try func() error) error {
	retrier := Retrier{Tracker: t}
	return retrier.Retry(ctx, func() []Failure {
		if err := try(); err != nil {
			return []Failure{{subject, err, grace}}
		}
		t.Clear(subject) // another caller may have reported it
		return nil
	})
}
