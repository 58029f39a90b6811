package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"time"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/fleet"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/settings"
	"github.com/tailrace-logs/tailrace/internal/cli"
)

// fleetCommand holds the flags, so that one which comes before "forget" does not make it a word to search for.
type fleetCommand struct {
	configFlag
	JSON    bool          `name:"json" help:"Print JSON."`
	Timeout time.Duration `default:"30s" help:"Fail after this long without progress."`

	List   listHostsCommand   `cmd:"" default:"withargs" help:"List the hosts, those of most concern first. This is the default."`
	Files  hostFilesCommand   `cmd:"" help:"List a host's files."`
	Forget forgetHostsCommand `cmd:"" help:"Remove retired hosts from the list."`
}

func newFleet(s *settings.Settings) (*fleet.Fleet, error) {
	return fleet.New(fleet.Options{
		Connection: &s.Kafka.Connection, Topics: s.Kafka.Topics, Group: s.Kafka.Group, Checkpoint: s.Checkpoint, Memory: int64(s.Limits.Memory),
	})
}

func (f *fleetCommand) with(signalled context.Context, log *zap.Logger, do func(context.Context, *fleet.Fleet, io.Writer) error) error {
	// The output stays closed: a running indexer may have locked it.
	s, err := settings.Load(f.Config, settings.ToRun, pipeline.Options{Log: log})
	if err != nil {
		return err
	}
	hosts, err := newFleet(s)
	if err != nil {
		return err
	}
	defer hosts.Close()
	ctx, end := hosts.Outages.UntilStuck(signalled, f.Timeout, hosts.Progress)
	defer end()
	out := bufio.NewWriter(os.Stdout)
	if err = hosts.Refresh(ctx); err == nil {
		err = do(ctx, hosts, out)
	}
	if err != nil {
		return rootCause(ctx, err)
	}
	return out.Flush()
}

func (f *fleetCommand) print(out io.Writer, table interface{ Print(io.Writer) error }) error {
	if f.JSON {
		return json.NewEncoder(out).Encode(table)
	}
	return table.Print(out)
}

type listHostsCommand struct {
	Words []string `arg:"" optional:"" name:"word" help:"Only the hosts in this state, or with this in their name, labels, version, config or problem."`
}

func (c *listHostsCommand) Run(ctx context.Context, log *zap.Logger, flags *fleetCommand) error {
	return flags.with(ctx, log, func(_ context.Context, hosts *fleet.Fleet, out io.Writer) error {
		return flags.print(out, hosts.Report(fleet.Query{Words: c.Words}))
	})
}

type hostFilesCommand struct {
	Host string `arg:"" help:"The host's name."`
}

func (c *hostFilesCommand) Run(ctx context.Context, log *zap.Logger, flags *fleetCommand) error {
	return flags.with(ctx, log, func(ctx context.Context, hosts *fleet.Fleet, out io.Writer) error {
		agents, err := hosts.Named(c.Host)
		for _, agent := range agents {
			details, err := hosts.Details(ctx, agent.ID)
			if err == nil {
				err = flags.print(out, details)
			}
			if err != nil {
				return err
			}
		}
		return err
	})
}

type forgetHostsCommand struct {
	Hosts []string `arg:"" name:"host" help:"The hosts' whole names."`
}

func (c *forgetHostsCommand) Run(ctx context.Context, log *zap.Logger, flags *fleetCommand) error {
	return flags.with(ctx, log, func(ctx context.Context, hosts *fleet.Fleet, out io.Writer) error {
		agents, err := hosts.Named(c.Hosts...)
		if err == nil {
			err = hosts.Forget(ctx, agents)
		}
		if err != nil {
			return err
		}
		if flags.JSON {
			return json.NewEncoder(out).Encode(agents)
		}
		for _, agent := range agents {
			if agent.State == fleet.Silent || agent.State == fleet.Stopped {
				fmt.Fprintf(out, "Forgot %s, which was %s.\n", cli.Printable(agent.Name), agent.State)
			} else {
				fmt.Fprintf(out, "Forgot %s. If its agent still runs, its next heartbeat brings it back.\n", cli.Printable(agent.Name))
			}
		}
		return nil
	})
}
