package elastic

import "time"

const (
	// slowAnswer is the latency at which the cluster counts as overloaded.
	slowAnswer = 10 * time.Second
	// smallestUnderLoad: smaller requests would only add to the load.
	smallestUnderLoad = 64 << 10
	shortestHold      = time.Second
	longestHold       = 10 * time.Minute
)

// pace finds the request size and concurrency that the cluster takes, below the configured ceilings.
type pace struct {
	ceiling        Bulk
	bytes, flights int
	ramp           ramp
	// lowered is the time of the last cut. Requests from before it say nothing new.
	lowered time.Time
	// failedBytes is the size that was last too large, or 0 once one as large has passed.
	failedBytes int
	// hold is the wait before growing again. It doubles each time that growing
	// proves too much, so that a fixed size limit is rarely hit again.
	hold  time.Duration
	grown bool
}

func newPace(ceiling Bulk) pace {
	return pace{ceiling: ceiling, bytes: int(ceiling.MaxBytes), flights: ceiling.MaxInFlight, ramp: newRamp(int(ceiling.MaxBytes)), hold: shortestHold}
}

// requestBytes is the size that the cluster both accepts and answers promptly.
func (p *pace) requestBytes() int { return min(p.bytes, p.ramp.bytes()) }

func (p *pace) learn(r *request, answer reply, now time.Time) {
	f := answer.fault
	if f == nil && !r.retried && !r.state {
		p.ramp.learn(r, now)
	}
	switch {
	case f != nil && (f.verdict == tooLarge || f.verdict == cut):
		if r.ops > 1 {
			p.halve(r.bytes, now)
		}
	case r.started.Before(p.lowered):
	case answer.busy || now.Sub(r.started) > slowAnswer || f != nil && (f.verdict == busy || f.verdict == late):
		p.slowDown(r.bytes, now)
	case f == nil:
		p.grow(r.bytes, now)
	}
}

func (p *pace) halve(sent int, now time.Time) {
	if p.grown && p.failedBytes > 0 {
		p.hold = min(2*p.hold, longestHold)
	}
	p.bytes, p.failedBytes, p.lowered, p.grown = min(p.bytes, sent/2), sent, now, false
}

func (p *pace) slowDown(sent int, now time.Time) {
	if p.flights == 1 {
		p.bytes = min(p.bytes, max(sent/2, smallestUnderLoad))
	}
	p.flights, p.lowered = max(p.flights/2, 1), now
}

func (p *pace) grow(sent int, now time.Time) {
	if sent >= p.failedBytes {
		p.failedBytes, p.hold = 0, shortestHold
	}
	if now.Sub(p.lowered) >= shortestHold {
		p.flights = min(p.flights+1, p.ceiling.MaxInFlight)
	}
	if now.Sub(p.lowered) >= p.hold {
		p.bytes, p.grown = min(p.bytes+p.bytes/2+1, int(p.ceiling.MaxBytes)), true
	}
}
