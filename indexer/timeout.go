package main

import (
	"cmp"
	"context"
	"time"

	"go.uber.org/zap"
)

// unlessAway ends the context when a server has been away for so long.
func (s *servers) unlessAway(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	var healthy uint64
	return s.outages.UntilStuck(ctx, timeout, func() uint64 {
		if s.outages.Err() == nil {
			healthy++
		}
		return healthy
	})
}

// rootCause puts the reason for which ctx has ended, if it has, in the place of a failure.
func rootCause(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	return cmp.Or(context.Cause(ctx), err)
}

// timeoutFlags are those of a command that asks the servers and then ends.
type timeoutFlags struct {
	configFlag
	Timeout time.Duration `default:"30s" help:"Fail when a server has been away for this long."`
}

func (f timeoutFlags) withServers(signalled context.Context, log *zap.Logger, job func(context.Context, *servers) error) error {
	s, err := f.open(log)
	if err != nil {
		return err
	}
	defer s.close()
	ctx, end := s.unlessAway(signalled, f.Timeout)
	defer end()
	return rootCause(ctx, job(ctx, s))
}
