package main

import (
	"context"
	"os"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/wiring"
)

type catCommand struct{ wiring.CatOptions }

func (c *catCommand) Run(ctx context.Context, log *zap.Logger) error {
	return wiring.Cat(ctx, log, os.Stdout, c.CatOptions)
}
