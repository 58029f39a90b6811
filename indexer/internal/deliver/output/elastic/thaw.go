package elastic

import (
	"fmt"
	"sync"
	"time"
)

const (
	// longFreeze is half the life of a tombstone.
	longFreeze = 30 * time.Minute
	// thawPause is far longer than a member takes to find that it has lost its partitions, which ends their writes.
	thawPause = time.Minute
)

// pulse notices that the process has stood still, as under SIGSTOP or on a suspended machine. Another replica
// may have deleted the documents that it was about to write, and their tombstones may be gone by now.
type pulse struct {
	// woke, if set, hears of each long freeze.
	woke func(frozen time.Duration)

	mu         sync.Mutex
	last       time.Time
	frozen     time.Duration
	pauseUntil time.Time
}

// beat must be called much more often than longFreeze. It gives a fault while no write may be sent.
func (p *pulse) beat(now time.Time) *fault {
	p.mu.Lock()
	defer p.mu.Unlock()
	// Only the wall clock runs on while a machine is suspended.
	gap := max(now.Sub(p.last), now.Round(0).Sub(p.last))
	if gap > longFreeze {
		p.frozen, p.pauseUntil = gap, now.Add(thawPause)
		if p.woke != nil {
			p.woke(gap)
		}
	}
	p.last = now
	if !now.Before(p.pauseUntil) {
		return nil
	}
	return &fault{subject: "Writing", cause: fmt.Sprintf("this process stood still for %v, so what it holds may be stale", p.frozen.Round(time.Minute)),
		remedy: "it goes on by itself in a minute, with the partitions that are still its own"}
}

func (o *Engine) reportFreeze(frozen time.Duration) {
	o.metrics.freezes.Inc()
	o.log.Warn(fmt.Sprintf("This process stood still for %v, or its clock jumped. A request that was half sent may have brought back a half-written line: "+
		"`indexer verify` finds it, and `indexer replay --prefix v2-` and then `indexer promote --prefix v2-` remove it", frozen.Round(time.Minute)))
}
