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

// pace spreads events evenly over a duration. If the faults take longer, it goes on
// at a tenth of that rate until calm is closed, so that none of them meets an idle pipeline.
type pace struct {
	*clock
	events   int
	duration time.Duration
	calm     <-chan struct{}
}

// due is how many events should have been written by now.
func (p pace) due() int {
	part := float64(p.now()) / float64(p.duration)
	return int(float64(p.events) * min(part, 1+(part-1)/10))
}

func (p pace) over(written int) bool { return written >= p.events && closed(p.calm) }

func (w *writer) write(ctx context.Context, pace pace) {
	rotation := w.untilRotation()
	for !pace.over(w.Events) {
		w.Write(pace.due() - w.Events)
		pause := between(w.random, 20*time.Millisecond, 300*time.Millisecond)
		if w.random.IntN(60) == 0 {
			pause = between(w.random, time.Second, 7*time.Second) // long enough for half a line to be shipped
		}
		if !sleep(ctx, pause) {
			return
		}
		if pace.now() > rotation {
			w.Rotate()
			rotation = pace.now() + w.untilRotation()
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
