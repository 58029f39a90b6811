package wiring

import (
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/settings"
)

// Job is the work of a command that asks the servers and then ends.
type Job func(context.Context, *Servers) error

// With opens the config's servers for one job, whose context ends on a signal or when a server
// has been away for the timeout. A job that fails after that gives an *InterruptedError.
func With(signalled context.Context, log *zap.Logger, config string, timeout time.Duration, job Job) error {
	return WithPurpose(signalled, log, config, settings.ToRun, timeout, job)
}

// WithPurpose is With for a job that may need less of the config.
func WithPurpose(signalled context.Context, log *zap.Logger, config string, purpose settings.Purpose, timeout time.Duration, job Job) error {
	s, err := open(config, purpose, log)
	if err != nil {
		return err
	}
	defer s.Close()
	ctx, end := s.untilAway(signalled, timeout)
	defer end()
	return blameContext(ctx, job(ctx, s))
}

// untilAway ends the context when a server has been away for so long.
func (s *Servers) untilAway(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	var healthy uint64
	return s.Outages.UntilStuck(ctx, timeout, func() uint64 {
		if s.Outages.Err() == nil {
			healthy++
		}
		return healthy
	})
}

// InterruptedError is the failure of a job whose context had ended. Its text is the Cause of that
// end, since the job's own Failure usually says no more than "context canceled".
type InterruptedError struct{ Cause, Failure error }

func (e *InterruptedError) Error() string { return e.Cause.Error() }

func (e *InterruptedError) Unwrap() error { return e.Cause }

// blameContext turns a failure into an *InterruptedError if ctx has ended.
func blameContext(ctx context.Context, err error) error {
	if err == nil || ctx.Err() == nil {
		return err
	}
	return &InterruptedError{Cause: context.Cause(ctx), Failure: err}
}
