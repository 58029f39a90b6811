package main

import (
	"context"
	"os"
	"time"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/reindex"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/indexer/internal/wiring"
)

type replayCommand struct {
	configFlag
	Prefix  string `xor:"target" required:"" placeholder:"P" help:"Write to indices named P and then the usual name."`
	InPlace bool   `xor:"target" required:"" help:"Refill the live indices, under the rules that wrote them."`
	source.SelectionFlags
	KeepAll bool `help:"Also index what keep and drop leave out. Needs --prefix."`
	replayFlags
	DryRun  bool `xor:"mode" help:"Show what would be read and written, with sample documents."`
	Discard bool `xor:"mode" help:"Delete the replay with this prefix, and its indices."`
}

func (c *replayCommand) Run(ctx context.Context, log *zap.Logger) error {
	chosen, err := c.Resolve(time.Now())
	if err != nil {
		return err
	}
	options := reindex.ReplayOptions{Config: c.Config, Prefix: c.Prefix, InPlace: c.InPlace, Selection: chosen, KeepAll: c.KeepAll, Rate: c.Rate, DryRun: c.DryRun}
	return reindex.With(ctx, log, c.Config, purposeOf(c.Archive && !c.InPlace), c.Timeout, func(ctx context.Context, s *wiring.Servers) error {
		if c.Discard {
			return reindex.Discard(ctx, s, os.Stdout, options)
		}
		return reindex.Replay(ctx, s, os.Stdout, options)
	})
}
