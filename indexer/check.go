package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/cases"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/rules"
	"github.com/tailrace-logs/tailrace/indexer/internal/settings"
)

type checkCommand struct {
	Config string `short:"c" required:"" placeholder:"FILE" help:"The config file."`
	Cases  string `placeholder:"DIR" help:"Check only the rules, by comparing what each NAME.log here becomes with NAME.expected.json."`
	Update bool   `help:"With --cases, write the expected files."`
}

func (c *checkCommand) Run(ctx context.Context, log *zap.Logger) error {
	purpose := settings.ToRun
	if c.Cases != "" {
		purpose = settings.ForRules
	} else if c.Update {
		return errors.New("--update needs --cases")
	}
	s, err := settings.Load(c.Config, purpose, pipeline.Options{Log: log, Admit: new(rules.Admission).Admit})
	if err != nil {
		return err
	}
	if c.Cases != "" {
		return cases.Suite{Dir: c.Cases, Rules: s.Rules, Update: c.Update}.Run(ctx, os.Stdout)
	}
	fmt.Printf("%s is valid; its rules are %s\n", c.Config, s.Rules.Schema().Rules)
	return nil
}
