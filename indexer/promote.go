package main

import (
	"context"
	"os"
	"time"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/reindex"
	"github.com/tailrace-logs/tailrace/indexer/internal/settings"
	"github.com/tailrace-logs/tailrace/indexer/internal/wiring"
)

type promoteCommand struct {
	configFlag
	Prefix    string        `required:"" placeholder:"P" help:"The replay's prefix."`
	DryRun    bool          `xor:"delete" help:"Print the plan and stop."`
	Undo      bool          `xor:"undo" help:"Bring back the documents that the promote replaced, and keep what has arrived since."`
	DeleteOld bool          `xor:"undo,delete" help:"Delete the hidden indices that are the way back."`
	Pause     time.Duration `default:"2m" help:"The indexers go on by themselves if the switch is not ready after this long."`
	replayFlags
}

func (c *promoteCommand) Run(ctx context.Context, log *zap.Logger) error {
	options := reindex.PromoteOptions{Config: c.Config, Prefix: c.Prefix, DryRun: c.DryRun, Undo: c.Undo, DeleteOld: c.DeleteOld, Pause: c.Pause, Rate: c.Rate}
	return reindex.With(ctx, log, c.Config, settings.ToRun, c.Timeout, func(ctx context.Context, s *wiring.Servers) error {
		return reindex.Promote(ctx, s, os.Stdout, options)
	})
}
