package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/follow"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/settings"
	"github.com/tailrace-logs/tailrace/internal/checkup"
	"github.com/tailrace-logs/tailrace/internal/format/heartbeat"
	"github.com/tailrace-logs/tailrace/internal/kafkaclient"
)

type checkCommand struct {
	Config  string `short:"c" required:"" placeholder:"FILE" help:"The config file."`
	Connect bool   `help:"Also try the state folder, every broker and every permission. It changes nothing."`
}

func (c *checkCommand) Run(ctx context.Context) error {
	config, err := settings.Load(c.Config)
	if err != nil {
		return err
	}
	fmt.Println(c.Config, "is valid.")
	failing, err := printMatches(*config)
	if err != nil || !c.Connect {
		return err
	}
	report := &checkup.Report{Out: os.Stdout}
	if failing > 0 {
		err = errors.New("see the lines above; give this user a group that may read them, or exclude them")
	}
	report.Add("Read the files that match", err)
	report.Folder("state_dir", config.StateDir)
	config.Kafka.Probe(ctx, report, needsOf(config))
	return report.Err()
}

// printMatches counts the files and folders that cannot be read.
func printMatches(config settings.Config) (failing int, err error) {
	config.StateDir = "" // what matches does not depend on the state, which may be another user's
	err = withState(&config, true, func(input *follow.Input) error {
		files := map[string]int{}
		for _, entry := range input.Status().Entries {
			if entry.Stream == "" {
				fmt.Println("Not read:", describe(entry))
			} else if entry.State != follow.Skipped {
				files[entry.Source]++
			}
		}
		for _, source := range config.Sources {
			fmt.Printf("Source %s matches %s.\n", source.Name, english.Plural(files[source.Name], "file", ""))
		}
		failing = input.Totals().FailingFiles
		return nil
	})
	return failing, err
}

func needsOf(config *settings.Config) kafkaclient.Needs {
	needs := kafkaclient.Needs{Fleet: &kafkaclient.Needs{}}
	for _, topic := range config.Topics() {
		needs.Write = append(needs.Write, kafkaclient.ChunkTopic(topic))
		needs.Fleet.Write = append(needs.Fleet.Write, heartbeat.Topic(topic))
	}
	needs.Skew = func(ctx context.Context, client *kgo.Client) (time.Duration, error) {
		return heartbeat.Clock(client, needs.Write[0].Name).Measure(ctx)
	}
	return needs
}
