package queue

import (
	"context"
	"time"

	"github.com/tailrace-logs/tailrace/internal/outage"
)

// healthyAfter is how long an intake must run again for its last failure to be over.
const healthyAfter = 5 * time.Second

// runner runs a queue's intake. It outlasts a reload that leaves the intake's settings alone, so that no connection is dropped.
type runner struct {
	intake   Intake
	settings string
	ctx      context.Context
	cancel   context.CancelFunc
	done     chan struct{}
	err      error // with which the intake ended; read it only after done
}

// startIntake does nothing if the intake has been started. With retry it runs one that fails again.
func (q *queue) startIntake(retry bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.runner != nil || q.source == nil {
		return
	}
	r := &runner{settings: q.source.intakeSettings(), done: make(chan struct{})}
	r.ctx, r.cancel = context.WithCancel(context.Background())
	q.runner = r
	configured := q.source.Source
	run := func() (err error) {
		r.intake, err = q.options.NewIntake(configured)
		if err != nil {
			return err
		}
		return r.intake.Run(r.ctx, q)
	}
	go func() {
		defer q.kick()
		defer close(r.done)
		r.err = run()
		if retry {
			q.retry(r, run)
		}
		q.mu.Lock()
		defer q.mu.Unlock()
		if s := q.last(); s != nil && configured.Stdin {
			s.complete()
		}
	}()
}

func (q *queue) retry(r *runner, run func() error) {
	for attempt := 0; r.err != nil && !r.isStopping(); attempt++ {
		failure := r.err
		q.SetFault(failure)
		if outage.Backoff(r.ctx, attempt) != nil {
			return
		}
		recovery := time.AfterFunc(healthyAfter, func() {
			q.mu.Lock()
			defer q.mu.Unlock()
			if q.intakeFault != nil && q.intakeFault.Error() == failure.Error() {
				q.setFault(&q.intakeFault, nil)
			}
		})
		r.err = run()
		if stillPending := recovery.Stop(); !stillPending {
			attempt = 0
		}
	}
}

func (r *runner) isStopping() bool { return r.ctx.Err() != nil }

// isRunning is false for nil.
func (r *runner) isRunning() bool {
	if r == nil {
		return false
	}
	select {
	case <-r.done:
		return false
	default:
		return true
	}
}

// stopIntake waits until the intake has appended all that it holds, and gives the error with which it ended.
func (q *queue) stopIntake() error {
	q.mu.Lock()
	r := q.runner
	q.mu.Unlock()
	if r == nil {
		return nil
	}
	r.cancel()
	<-r.done
	q.mu.Lock()
	defer q.mu.Unlock()
	q.runner = nil
	q.intakeFault, q.appendFault = nil, nil
	q.noteRoom()
	return r.err
}
