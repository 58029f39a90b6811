package main

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/tailrace-logs/tailrace/tests/harness"
	"github.com/tailrace-logs/tailrace/tests/loggen"
)

// writer paces an application and its rotations.
type writer struct {
	*harness.Application
	corpus *loggen.Corpus
	// share is its weight among the writers of the run's events.
	share  int
	random *rand.Rand
}

// write spreads the events evenly over the duration. If the faults take longer, it goes on
// at a tenth of that pace until calm is closed, so that none of them meets an idle pipeline.
func (w *writer) write(ctx context.Context, clock *clock, events int, duration time.Duration, calm <-chan struct{}) {
	rotation := w.untilRotation()
	for w.Events < events || !closed(calm) {
		part := float64(clock.now()) / float64(duration)
		w.Write(int(float64(events)*min(part, 1+(part-1)/10)) - w.Events)
		pause := between(w.random, 20*time.Millisecond, 300*time.Millisecond)
		if w.random.IntN(60) == 0 {
			pause = between(w.random, time.Second, 7*time.Second) // long enough for half a line to be shipped
		}
		if !sleep(ctx, pause) {
			return
		}
		if clock.now() > rotation {
			w.Rotate()
			rotation = clock.now() + w.untilRotation()
		}
	}
	w.Finish()
}

func (w *writer) untilRotation() time.Duration { return between(w.random, time.Second, 25*time.Second) }

func closed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
