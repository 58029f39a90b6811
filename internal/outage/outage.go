// Package outage retries what fails, and reports each outage once when it begins and once when it ends,
// however many tries and callers it affects.
package outage

import (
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

// FailDial is Fail for an attempt to connect, which took the given time. An attempt that began before the
// subject last recovered is ignored. The fault lapses unless it is repeated, since a broker may have left its cluster.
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
	f.until = until
	f.err = fmt.Errorf("%s is not available: %w", subject, cause)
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

// Warn logs a refusal that is not retried, because the program makes do without what it asked for.
func (t *Tracker) Warn(text string) { t.log.Warn(text) }
