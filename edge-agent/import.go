package main

import (
	"fmt"

	"github.com/dustin/go-humanize/english"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/admin"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/follow"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/settings"
	"github.com/tailrace-logs/tailrace/internal/cli"
	"github.com/tailrace-logs/tailrace/internal/config"
)

type importCommand struct {
	Config string `short:"c" required:"" placeholder:"FILE" help:"The agent's config file."`
	Dir    string `arg:"" help:"Filebeat's data or registry folder. Stop Filebeat and the agent first."`
}

func (c *importCommand) Run() error {
	agent, err := settings.Load(c.Config)
	if err != nil {
		return err
	}
	positions, err := admin.ReadFilebeatRegistry(c.Dir)
	if err != nil {
		return err
	}
	return withState(agent, false, func(files *follow.Input) error {
		skipped, unused, err := files.Import(positions)
		if err != nil {
			return err
		}
		for _, position := range unused {
			fmt.Printf("Not taken over: %s (no source matches it, it is gone or changed, or the agent has shipped from it)\n", cli.Printable(position.Path))
		}
		fmt.Printf("Took over the offsets of %s, after %s. %s are left to ship.\n",
			english.Plural(skipped.Files, "file", ""), config.Size(skipped.Bytes), config.Size(files.Totals().BehindBytes))
		return nil
	})
}
