package main

import (
	"errors"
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
	return takeOver(agent, positions)
}

func takeOver(agent *settings.Config, positions []follow.Position) error {
	// Opening the state for writing would settle start_at, so a trial that writes nothing comes first.
	err := withState(agent, true, func(files *follow.Input) error {
		skipped, misses, err := files.Import(positions)
		if err != nil || skipped.Files > 0 {
			return err
		}
		printMisses(misses)
		return totalMiss(misses)
	})
	if err != nil {
		return err
	}
	return withState(agent, false, func(files *follow.Input) error {
		skipped, misses, err := files.Import(positions)
		if err != nil {
			return err
		}
		printMisses(misses)
		fmt.Printf("Took over the offsets of %s, after %s. %s are left to ship.\n",
			english.Plural(skipped.Files, "file", ""), config.Size(skipped.Bytes), config.Size(files.Totals().BehindBytes))
		return nil
	})
}

func printMisses(misses []follow.Miss) {
	for _, miss := range misses {
		fmt.Printf("Not taken over: %s (%s)\n", cli.Printable(miss.Path), miss.Cause)
	}
}

// totalMiss names the most common cause.
func totalMiss(misses []follow.Miss) error {
	if len(misses) == 0 {
		return errors.New("the registry holds no file's offset, so nothing was changed; name the folder that path.data is set to in the Filebeat that shipped these files")
	}
	counts := map[follow.Cause]int{}
	example := misses[0]
	for _, miss := range misses {
		counts[miss.Cause]++
		if counts[miss.Cause] > counts[example.Cause] {
			example = miss
		}
	}
	return fmt.Errorf("no offset in the registry fits a file of the agent's, so nothing was changed, and the agent may repeat what Filebeat has shipped. For %d of %d, such as %s: %s",
		counts[example.Cause], len(misses), cli.Printable(example.Path), example.Cause)
}
