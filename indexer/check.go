package main

import (
	"context"
	"errors"
	"os"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/wiring"
)

type checkCommand struct {
	Config  string `short:"c" required:"" placeholder:"FILE" help:"The config file."`
	Connect bool   `xor:"mode" help:"Also try every broker, the output and every permission. It changes nothing."`
	Cases   string `xor:"mode" placeholder:"DIR" help:"Check only the rules, by comparing what each NAME.log here becomes with NAME.expected.json."`
	Update  bool   `help:"With --cases, write the expected files."`
}

func (c *checkCommand) Run(ctx context.Context, log *zap.Logger) error {
	switch {
	case c.Cases != "":
		return wiring.CheckCases(ctx, log, os.Stdout, c.Config, c.Cases, c.Update)
	case c.Update:
		return errors.New("--update needs --cases")
	}
	return wiring.Check(ctx, log, os.Stdout, c.Config, c.Connect)
}
