package main

import (
	"fmt"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/settings"
)

type checkCommand struct {
	Config string `short:"c" required:"" placeholder:"FILE" help:"The config file."`
}

func (c *checkCommand) Run(log *zap.Logger) error {
	s, err := settings.Load(c.Config, settings.ToRun, pipeline.Options{Log: log})
	if err != nil {
		return err
	}
	fmt.Printf("%s is valid; its rules are %s\n", c.Config, s.Rules.Schema().Rules)
	return nil
}
