package bulk

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestAProcessThatWakesFromALongFreezeSendsNothingAtFirst(t *testing.T) {
	r := newRig(t, DefaultConfig(), false)
	r.store("{}")
	r.freezes.mu.Lock()
	r.freezes.last = time.Now().Add(-2 * time.Hour)
	r.freezes.mu.Unlock()
	ctx, losePartition := context.WithCancel(t.Context())
	wait := r.begin(ctx, "{}")
	r.waitFor("the alert", func() bool { return strings.Contains(fmt.Sprint(r.outages.Err()), "stood still for 2h0m") })
	losePartition()
	if _, err := wait(); !errors.Is(err, context.Canceled) || r.engine.Counts().Bulks != 1 {
		t.Fatalf("the write gave %v, and the engine was sent %+v", err, r.engine.Counts())
	}
}

func TestWritesGoOnAMinuteAfterALongFreezeAndAtOnceAfterAShortOne(t *testing.T) {
	now := time.Now()
	p := &freezeDetector{last: now}
	for _, step := range []struct {
		after  time.Duration
		paused bool
	}{{29 * time.Minute, false}, {29 * time.Minute, false}, {31 * time.Minute, true}, {59 * time.Second, true}, {time.Second, false}} {
		now = now.Add(step.after)
		if f := p.check(now); (f != nil) != step.paused {
			t.Errorf("after %v more it gives %v", step.after, f)
		}
	}
}
