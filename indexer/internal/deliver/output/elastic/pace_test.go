package elastic

import (
	"testing"
	"time"
)

// simulate sends full requests for an hour, ten a second, and counts those that the cluster turns away.
func simulate(p *pace, now time.Time, answer func(*request) reply) (end time.Time, failed int) {
	for end = now.Add(time.Hour); now.Before(end); now = now.Add(100 * time.Millisecond) {
		r := &request{bytes: p.bytes, ops: 100, started: now}
		a := answer(r)
		if p.learn(r, a, now.Add(50*time.Millisecond)); a.fault != nil || a.busy {
			failed++
		}
	}
	return end, failed
}

func TestAFixedSizeLimitIsRarelyHitAndItsEndIsNoticed(t *testing.T) {
	ceiling := DefaultConfig().Bulk
	p := newPace(ceiling)
	now, failed := simulate(&p, time.Now(), func(r *request) reply {
		if r.bytes > 1<<20 {
			return reply{fault: &fault{verdict: tooLarge}}
		}
		return reply{}
	})
	if failed > 25 || p.bytes < 1<<19 {
		t.Fatalf("%d requests failed, and the size is %d", failed, p.bytes)
	}
	if simulate(&p, now, func(*request) reply { return reply{} }); p.bytes != int(ceiling.MaxBytes) {
		t.Fatalf("the size stays at %d", p.bytes)
	}
}

func TestLoadLowersConcurrencyFirstAndThenSize(t *testing.T) {
	ceiling := DefaultConfig().Bulk
	p, now := newPace(ceiling), time.Now()
	for range 3 { // requests that flew together count once
		p.learn(&request{bytes: p.bytes, ops: 100, started: now}, reply{}, now.Add(slowAnswer+time.Second))
	}
	if p.flights != 2 || p.bytes != int(ceiling.MaxBytes) {
		t.Fatalf("after slow answers: %+v", p)
	}
	now, _ = simulate(&p, now, func(*request) reply { return reply{busy: true} })
	if p.flights != 1 || p.bytes != smallestUnderLoad {
		t.Fatalf("under load: %+v", p)
	}
	if simulate(&p, now, func(*request) reply { return reply{} }); p.flights != ceiling.MaxInFlight || p.bytes != int(ceiling.MaxBytes) {
		t.Fatalf("after the load: %+v", p)
	}
}
