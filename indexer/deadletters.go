package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/dustin/go-humanize/english"
	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/deadletter"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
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

func (f *letterFlags) with(ctx context.Context, log *zap.Logger, do func(context.Context, *servers, *deadletter.Queue) error) error {
	return f.withServers(ctx, log, func(ctx context.Context, s *servers) error {
		box, err := deadletter.OpenQueue(ctx, &s.Kafka.Connection, s.outages, s.kafka.Admin, s.Kafka.DeadLetterTopic, f.Choice)
		if err != nil {
			return err
		}
		return do(ctx, s, box)
	})
}

type listLettersCommand struct{ letterFlags }

func (c *listLettersCommand) Run(ctx context.Context, log *zap.Logger) error {
	return c.with(ctx, log, func(ctx context.Context, _ *servers, box *deadletter.Queue) error { return box.List(ctx, os.Stdout) })
}

type showLettersCommand struct{ letterFlags }

func (c *showLettersCommand) Run(ctx context.Context, log *zap.Logger) error {
	return c.with(ctx, log, func(ctx context.Context, s *servers, box *deadletter.Queue) error {
		s.claimNothing()
		return box.Show(ctx, os.Stdout, s.Rules)
	})
}

type retryLettersCommand struct{ letterFlags }

func (c *retryLettersCommand) Run(ctx context.Context, log *zap.Logger) error {
	return c.with(ctx, log, func(ctx context.Context, s *servers, box *deadletter.Queue) (err error) {
		target := deadletter.Target{Rules: s.Rules}
		if target.Engine, err = s.engine(); err != nil {
			return err
		}
		if target.Prefixes, err = state.LivePrefixes(ctx, s.output, s.Kafka.Group, s.Rules); err != nil {
			return err
		}
		// Later commands must look for documents wherever this one puts them.
		if err = state.NotePrefixes(ctx, s.output, s.Kafka.Group, s.Rules); err != nil {
			return err
		}
		if target.Topic, err = s.openDeadLetters(); err != nil {
			return err
		}
		defer target.Topic.Close()
		return box.Retry(ctx, os.Stdout, target)
	})
}

type discardLettersCommand struct{ letterFlags }

func (c *discardLettersCommand) Run(ctx context.Context, log *zap.Logger) error {
	if len(c.IDs) == 0 && c.Reason == "" {
		return errors.New("say which letters to discard, by their ids or with --reason")
	}
	return c.with(ctx, log, func(ctx context.Context, s *servers, box *deadletter.Queue) error {
		topic, err := s.openDeadLetters()
		if err != nil {
			return err
		}
		defer topic.Close()
		n, err := box.Discard(ctx, topic)
		if err == nil {
			fmt.Printf("Discarded %s.\n", english.Plural(n, "letter", ""))
		}
		return err
	})
}
