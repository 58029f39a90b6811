package bulk

import (
	"testing"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/elastic/client"
)

// simulate sends full requests for an hour, ten a second, and counts those that the cluster turns away.
func simulate(p *backpressure, now time.Time, answer func(*request) response) (end time.Time, failed int) {
	for end = now.Add(time.Hour); now.Before(end); now = now.Add(100 * time.Millisecond) {
		r := &request{bytes: p.bytes, ops: 100, started: now}
		a := answer(r)
		p.learn(r, a, now.Add(50*time.Millisecond))
		if a.failure != nil || a.busy {
			failed++
		}
	}
	return end, failed
}

func TestAFixedSizeLimitIsRarelyHitAndItsEndIsNoticed(t *testing.T) {
	ceiling := DefaultConfig()
	p := newBackpressure(ceiling)
	now, failed := simulate(&p, time.Now(), func(r *request) response {
		if r.bytes > 1<<20 {
			return response{failure: &client.Failure{Class: client.TooLarge}}
		}
		return response{}
	})
	if failed > 25 || p.bytes < 1<<19 {
		t.Fatalf("%d requests failed, and the size is %d", failed, p.bytes)
	}
	simulate(&p, now, func(*request) response { return response{} })
	if p.bytes != int(ceiling.MaxBytes) {
		t.Fatalf("the size stays at %d", p.bytes)
	}
}

func TestLoadLowersConcurrencyFirstAndThenSize(t *testing.T) {
	ceiling := DefaultConfig()
	p, now := newBackpressure(ceiling), time.Now()
	for range 3 { // requests that flew together count once
		p.learn(&request{bytes: p.bytes, ops: 100, started: now}, response{}, now.Add(slowAnswer+time.Second))
	}
	if p.maxInFlight != 2 || p.bytes != int(ceiling.MaxBytes) {
		t.Fatalf("after slow answers: %+v", p)
	}
	now, _ = simulate(&p, now, func(*request) response { return response{busy: true} })
	if p.maxInFlight != 1 || p.bytes != smallestUnderLoad {
		t.Fatalf("under load: %+v", p)
	}
	simulate(&p, now, func(*request) response { return response{} })
	if p.maxInFlight != ceiling.MaxInFlight || p.bytes != int(ceiling.MaxBytes) {
		t.Fatalf("after the load: %+v", p)
	}
}
