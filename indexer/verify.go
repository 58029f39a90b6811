package main

import (
	"context"
	"os"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/inspect/verify"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/indexer/internal/wiring"
)

type verifyCommand struct {
	timeoutFlags
	source.SelectionFlags
	Prefix string `placeholder:"P" help:"Compare with the indices of the replay that has this prefix, not the live ones."`
	Places int    `default:"10" help:"The most places to list for one file."`
}

func (c *verifyCommand) Run(ctx context.Context, log *zap.Logger) error {
	return wiring.WithPurpose(ctx, log, c.Config, purposeOf(c.Archive), c.Timeout, func(ctx context.Context, s *wiring.Servers) error {
		return verify.Run(ctx, s, os.Stdout, verify.Options{Selection: c.SelectionFlags, Prefix: c.Prefix, Places: c.Places, Timeout: c.Timeout})
	})
}
