package outage

import (
	"maps"
	"slices"
	"time"
)

// All gives the faults that have neither cleared nor lapsed, the oldest first. The text of each begins with its subject.
func (t *Tracker) All() (errs []error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, f := range slices.SortedFunc(maps.Values(t.faults), func(a, b fault) int { return a.since.Compare(b.since) }) {
		if f.until.IsZero() || time.Now().Before(f.until) {
			errs = append(errs, f.err)
		}
	}
	return errs
}
