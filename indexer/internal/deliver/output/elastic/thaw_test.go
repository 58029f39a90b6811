package elastic

import (
	"context"
	"errors"
	"testing"
	"time"
)

func TestAProcessThatWakesFromALongFreezeSendsNothingAtFirst(t *testing.T) {
	r := newRig(t)
	r.expectAll(r.write("app-1", "{}"))
	r.pulse.mu.Lock()
	r.pulse.last = time.Now().Add(-2 * time.Hour)
	r.pulse.mu.Unlock()
	ctx, losePartition := context.WithCancel(r.ctx())
	stale, ended := r.add(nil, "app-1", "{}"), make(chan error)
	go func() {
		_, err := r.Write(ctx, r.schema, stale)
		ended <- err
	}()
	r.waitForAlert("stood still for 2h0m")
	losePartition()
	if err := <-ended; !errors.Is(err, context.Canceled) || r.engine.Counts().Bulks != 1 {
		t.Fatalf("the write gave %v, and the engine was sent %+v", err, r.engine.Counts())
	}
}

func TestWritesGoOnAMinuteAfterALongFreezeAndAtOnceAfterAShortOne(t *testing.T) {
	now := time.Now()
	p := &pulse{last: now}
	for _, step := range []struct {
		after  time.Duration
		paused bool
	}{{29 * time.Minute, false}, {29 * time.Minute, false}, {31 * time.Minute, true}, {59 * time.Second, true}, {time.Second, false}} {
		now = now.Add(step.after)
		if f := p.beat(now); (f != nil) != step.paused {
			t.Errorf("after %v more it gives %v", step.after, f)
		}
	}
}
