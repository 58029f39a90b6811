package main

import (
	"context"
	"os"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/wiring"
)

type expireCommand struct {
	timeoutFlags
	DryRun bool `help:"Only show what would be deleted, and why anything as old is kept."`
}

func (c *expireCommand) Run(ctx context.Context, log *zap.Logger) error {
	return wiring.With(ctx, log, c.Config, c.Timeout, func(ctx context.Context, s *wiring.Servers) error {
		return s.Expire(ctx, os.Stdout, c.DryRun)
	})
}
