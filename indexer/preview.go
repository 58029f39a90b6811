package main

import (
	"context"
	"os"

	"go.uber.org/zap"
	"golang.org/x/term"

	"github.com/tailrace-logs/tailrace/indexer/internal/inspect/preview"
	"github.com/tailrace-logs/tailrace/indexer/internal/wiring"
)

type previewCommand struct{ preview.Options }

func (c *previewCommand) Run(ctx context.Context, log *zap.Logger) error {
	console := preview.Console{In: os.Stdin, Out: os.Stdout, Err: os.Stderr, Terminal: term.IsTerminal(int(os.Stdout.Fd()))}
	return wiring.Preview(ctx, log, console, c.Options)
}
