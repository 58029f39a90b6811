package bulk

import (
	"fmt"
	"sync"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/elastic/client"
)

const (
	// longFreeze is half the life of a tombstone.
	longFreeze = 30 * time.Minute
	// pauseAfterFreeze is far longer than a member takes to find that it has lost its partitions, which ends their writes.
	pauseAfterFreeze = time.Minute
)

// freezeDetector notices that the process has stood still, as under SIGSTOP or on a suspended machine. Another replica
// may have deleted the documents that it was about to write, and their tombstones may be gone by now.
type freezeDetector struct {
	// woke, if set, hears of each long freeze.
	onFreeze func(frozen time.Duration)

	mu         sync.Mutex
	last       time.Time
	frozen     time.Duration
	pauseUntil time.Time
}

// check must be called much more often than longFreeze. It gives a failure while no write may be sent.
func (d *freezeDetector) check(now time.Time) *client.Failure {
	d.mu.Lock()
	defer d.mu.Unlock()
	// Only the wall clock runs on while a machine is suspended.
	gap := max(now.Sub(d.last), now.Round(0).Sub(d.last))
	if gap > longFreeze {
		d.frozen = gap
		d.pauseUntil = now.Add(pauseAfterFreeze)
		if d.onFreeze != nil {
			d.onFreeze(gap)
		}
	}
	d.last = now
	if !now.Before(d.pauseUntil) {
		return nil
	}
	return &client.Failure{Subject: "Writing", Reason: fmt.Sprintf("this process stood still for %v, so what it holds may be stale", d.frozen.Round(time.Minute)),
		Remedy: "it goes on by itself in a minute, with the partitions that are still its own"}
}
