package bulk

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

// sizeTuner keeps no more bytes in the engine's own queue than its throughput needs. It doubles
// the size of requests while they are answered promptly, or while that hardly slows them:
// then the time goes to distance or to disks, and smaller requests would only carry less.
type sizeTuner struct {
	steps []step // the last is the configured ceiling, and each is half of the next
	at    int

	// The round that is being measured.
	began   time.Time
	largest int
	took    []time.Duration
}

// step is a request size, with the median latency last measured at it.
type step struct {
	bytes    int
	took     time.Duration
	measured time.Time
}

func newSizeTuner(ceiling int) sizeTuner {
	steps := []step{{bytes: ceiling}}
	for bytes := ceiling / 2; bytes >= lowestStep; bytes /= 2 {
		steps = slices.Insert(steps, 0, step{bytes: bytes})
	}
	return sizeTuner{steps: steps}
}

func (t *sizeTuner) bytes() int { return t.steps[t.at].bytes }

// learn takes a request that succeeded.
func (t *sizeTuner) learn(r *request, now time.Time) {
	if r.bytes < lowestStep/2 || r.started.Before(t.began) {
		return
	}
	t.largest = max(t.largest, r.bytes)
	t.took = append(t.took, now.Sub(r.started))
	if len(t.took) < roundLength {
		return
	}
	// Requests that were never full have shown nothing of their limit.
	for t.at > 0 && t.largest <= t.steps[t.at-1].bytes {
		t.at--
	}
	slices.Sort(t.took)
	t.steps[t.at].took = t.took[roundLength/2]
	t.steps[t.at].measured = now
	t.at += t.direction(now)
	t.began = now
	t.largest = 0
	t.took = t.took[:0]
}

// direction gives 1 to double the size, -1 to halve it, or 0. It also tries
// a neighbouring size whose latency is not known, since the engine's load changes.
func (t *sizeTuner) direction(now time.Time) int {
	known := func(i int) bool { return now.Sub(t.steps[i].measured) < measuredFor }
	pays := func(i int) bool { return t.steps[i].took <= max(promptAnswer, t.steps[i-1].took*7/5) }
	took, mayGrow := t.steps[t.at].took, t.at+1 < len(t.steps)
	switch {
	case mayGrow && known(t.at+1) && pays(t.at+1):
		return 1
	case t.at > 0 && took > promptAnswer && (!known(t.at-1) || !pays(t.at)):
		return -1
	case mayGrow && (2*took <= promptAnswer || !known(t.at+1)):
		return 1
	}
	return 0
}
