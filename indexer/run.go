package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/wiring"
)

type runCommand struct {
	configFlag
	Once    bool          `help:"Stop at the end offsets seen at the start."`
	Timeout time.Duration `default:"30s" help:"With --once, fail after this long without progress."`
}

func (c *runCommand) Run(ctx context.Context, log *zap.Logger) error {
	reloads := make(chan os.Signal, 1)
	signal.Notify(reloads, syscall.SIGHUP)
	return wiring.Run(ctx, log, wiring.RunOptions{Config: c.Config, Once: c.Once, Timeout: c.Timeout, Reloads: reloads})
}
