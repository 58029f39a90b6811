package bulk

import (
	"testing"
	"time"
)

// One backpressure meets each engine in turn, so each case also shows that it follows a change.
func TestRequestsAreAsLargeAsIsPromptOrAsPays(t *testing.T) {
	ceiling := DefaultConfig()
	p, now := newBackpressure(ceiling), time.Now()
	for _, engine := range []struct {
		name     string
		distance time.Duration
		rate     float64 // bytes a second, shared by the requests in flight
		want     int
	}{
		{"fast", time.Millisecond, 500e6, 5 << 20},
		{"saturated", time.Millisecond, 20e6, 5 << 20 / 4},
		{"fast and far away", 700 * time.Millisecond, 500e6, 5 << 20},
		{"very slow", time.Millisecond, 1e6, 5 << 20 / 16},
		{"recovered", time.Millisecond, 40e6, 5 << 20 / 2},
	} {
		spent := map[int]time.Duration{}
		for end := now.Add(time.Hour); now.Before(end); {
			r := &request{bytes: p.requestBytes(), ops: 100, started: now}
			took := engine.distance + time.Duration(float64(r.bytes*p.maxInFlight)/engine.rate*float64(time.Second))
			now = now.Add(took)
			p.learn(r, response{}, now)
			spent[r.bytes] += took
		}
		if spent[engine.want] < 30*time.Minute {
			t.Errorf("%s: the time spent at each size is %v, and most should be at %d", engine.name, spent, engine.want)
		}
	}
}

func TestAFloodAfterALightLoadBeginsWithSmallRequests(t *testing.T) {
	p, now := newSizeTuner(5<<20), time.Now()
	for range 1000 {
		p.learn(&request{bytes: 200 << 10, started: now}, now.Add(time.Millisecond))
		now = now.Add(time.Second)
	}
	if p.bytes() > 1<<20 {
		t.Fatalf("requests may have %d bytes, though none of that size was tried", p.bytes())
	}
}
