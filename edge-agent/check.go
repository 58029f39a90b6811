package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/admin"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/journal"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/pods"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/syslog"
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
	if err != nil {
		return err
	}
	faults := printIntakes(config)
	if !c.Connect {
		return nil
	}
	report := &checkup.Report{Out: os.Stdout}
	if failing > 0 {
		err = errors.New("see the lines above; give this user a group that may read them, or exclude them")
	}
	report.Add("Read the files that match", err)
	for _, source := range config.Sources {
		if fault, tried := faults[source.Name]; tried {
			report.Add("Open source "+source.Name, fault)
		}
		if source.Kubernetes.On() {
			report.Add("List and watch this node's pods for source "+source.Name, pods.Check(ctx, config, source))
		}
	}
	report.Folder("state_dir", config.StateDir)
	config.Kafka.Probe(ctx, report, needsOf(config))
	return report.Err()
}

// printMatches counts the files and folders that cannot be read.
func printMatches(config settings.Config) (failing int, err error) {
	config.StateDir = "" // what matches does not depend on the state, which may be another user's
	config.Sources = slices.DeleteFunc(slices.Clone(config.Sources), func(s settings.Source) bool { return s.Kind() != settings.KindFiles })
	err = withState(&config, true, func(inputs *admin.Inputs) error {
		files := map[string]int{}
		for _, entry := range inputs.Status().Entries {
			if entry.Stream == "" {
				fmt.Println("Not read:", describe(entry))
			} else if entry.State != input.Skipped {
				files[entry.Source]++
			}
		}
		for _, source := range config.Sources {
			fmt.Printf("Source %s matches %s.\n", source.Name, english.Plural(files[source.Name], "file", ""))
		}
		failing = inputs.Totals().FailingFiles
		return nil
	})
	return failing, err
}

// printIntakes tries each source that is not a file, and gives the outcomes by name.
func printIntakes(config *settings.Config) map[string]error {
	faults := map[string]error{}
	for _, source := range config.Sources {
		var err error
		switch source.Kind() {
		case settings.KindFiles:
			continue
		case settings.KindStdin:
			fmt.Printf("Source %s reads standard input.\n", source.Name)
			continue
		case settings.KindJournal:
			fmt.Printf("Source %s reads the journal.\n", source.Name)
			err = journal.Check(&source)
		case settings.KindSyslog:
			fmt.Printf("Source %s listens for syslog.\n", source.Name)
			err = syslog.Check(&source)
		}
		if errors.Is(err, syslog.ErrTaken) && isRunning(config.StateDir) {
			fmt.Println("Its port is taken, which is right if the running agent listens there.")
			err = nil
		}
		if err != nil {
			fmt.Println("Not read:", err)
		}
		faults[source.Name] = err
	}
	return faults
}

func isRunning(stateDir string) bool {
	_, err := admin.Call(stateDir, admin.Request{}) // any answer will do
	return !errors.Is(err, admin.ErrNotRunning)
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
