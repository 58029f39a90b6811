package elastic

import (
	"slices"
	"time"
)

const (
	// promptAnswer is the longest that a request should take. Whatever else is sent to a
	// saturated engine waits about as long, behind the requests that are already there. A lower
	// figure makes more and smaller requests, which cost both sides more CPU.
	promptAnswer = 400 * time.Millisecond
	// lowestStep keeps requests large enough to be worth their fixed cost.
	lowestStep = 256 << 10
	// roundLength is how many answers are heard before the size is judged.
	roundLength = 8
	// measuredFor is how long a size's latency is believed before it is tried again.
	measuredFor = 30 * time.Second
)

// ramp keeps no more bytes in the engine's own queue than its throughput needs. It doubles
// the size of requests while they are answered promptly, or while that hardly slows them:
// then the time goes to distance or to disks, and smaller requests would only carry less.
type ramp struct {
	steps []step // the last is the configured ceiling, and each is half of the next
	at    int

	// The round that is being measured.
	began   time.Time
	largest int
	took    []time.Duration
}

type step struct {
	bytes    int
	took     time.Duration
	measured time.Time
}

func newRamp(ceiling int) ramp {
	steps := []step{{bytes: ceiling}}
	for bytes := ceiling / 2; bytes >= lowestStep; bytes /= 2 {
		steps = slices.Insert(steps, 0, step{bytes: bytes})
	}
	return ramp{steps: steps}
}

func (p *ramp) bytes() int { return p.steps[p.at].bytes }

// learn takes a request that succeeded.
func (p *ramp) learn(r *request, now time.Time) {
	if r.bytes < lowestStep/2 || r.started.Before(p.began) {
		return
	}
	p.largest, p.took = max(p.largest, r.bytes), append(p.took, now.Sub(r.started))
	if len(p.took) < roundLength {
		return
	}
	// Requests that were never full have shown nothing of their limit.
	for p.at > 0 && p.largest <= p.steps[p.at-1].bytes {
		p.at--
	}
	slices.Sort(p.took)
	p.steps[p.at].took, p.steps[p.at].measured = p.took[roundLength/2], now
	p.at += p.direction(now)
	p.began, p.largest, p.took = now, 0, p.took[:0]
}

// direction also tries a neighbouring size whose latency is not known, since the engine's load changes.
func (p *ramp) direction(now time.Time) int {
	known := func(i int) bool { return now.Sub(p.steps[i].measured) < measuredFor }
	pays := func(i int) bool { return p.steps[i].took <= max(promptAnswer, p.steps[i-1].took*7/5) }
	took, mayGrow := p.steps[p.at].took, p.at+1 < len(p.steps)
	switch {
	case mayGrow && known(p.at+1) && pays(p.at+1):
		return 1
	case p.at > 0 && took > promptAnswer && (!known(p.at-1) || !pays(p.at)):
		return -1
	case mayGrow && (2*took <= promptAnswer || !known(p.at+1)):
		return 1
	}
	return 0
}
