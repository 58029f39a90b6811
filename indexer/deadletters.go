package main

import (
	"context"
	"errors"
	"io"
	"os"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/deadletter"
	"github.com/tailrace-logs/tailrace/indexer/internal/wiring"
)

type deadLettersCommand struct {
	List    listLettersCommand    `cmd:"" help:"Count the letters by reason."`
	Show    showLettersCommand    `cmd:"" help:"Print each letter as a line of JSON."`
	Retry   retryLettersCommand   `cmd:"" help:"Index the letters under the config's rules."`
	Discard discardLettersCommand `cmd:"" help:"Stop listing letters, without indexing them."`
}

type letterFlags struct {
	timeoutFlags
	deadletter.Choice
}

func (f *letterFlags) run(ctx context.Context, log *zap.Logger, command func(wiring.DeadLetters, context.Context, io.Writer) error) error {
	return wiring.With(ctx, log, f.Config, f.Timeout, func(ctx context.Context, s *wiring.Servers) error {
		letters, err := s.DeadLetters(ctx, f.Choice)
		if err != nil {
			return err
		}
		return command(letters, ctx, os.Stdout)
	})
}

type listLettersCommand struct{ letterFlags }

func (c *listLettersCommand) Run(ctx context.Context, log *zap.Logger) error {
	return c.run(ctx, log, wiring.DeadLetters.List)
}

type showLettersCommand struct{ letterFlags }

func (c *showLettersCommand) Run(ctx context.Context, log *zap.Logger) error {
	return c.run(ctx, log, wiring.DeadLetters.Show)
}

type retryLettersCommand struct{ letterFlags }

func (c *retryLettersCommand) Run(ctx context.Context, log *zap.Logger) error {
	return c.run(ctx, log, wiring.DeadLetters.Retry)
}

type discardLettersCommand struct{ letterFlags }

func (c *discardLettersCommand) Run(ctx context.Context, log *zap.Logger) error {
	if len(c.IDs) == 0 && c.Reason == "" {
		return errors.New("say which letters to discard, by their ids or with --reason")
	}
	return c.run(ctx, log, wiring.DeadLetters.Discard)
}
