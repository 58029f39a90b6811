package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"time"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/fleet"
	"github.com/tailrace-logs/tailrace/internal/cli"
)

type fleetCommand struct {
	List   listHostsCommand   `cmd:"" default:"withargs" help:"List the hosts, those of most concern first. This is the default."`
	Files  hostFilesCommand   `cmd:"" help:"List a host's files."`
	Forget forgetHostsCommand `cmd:"" help:"Remove retired hosts from the list."`
}

type fleetFlags struct {
	configFlag
	Timeout time.Duration `default:"30s" help:"Fail after this long without progress."`
}

func (s *servers) newFleet() (*fleet.Fleet, error) {
	return fleet.New(fleet.Options{
		Connection: &s.Kafka.Connection, Topics: s.Kafka.Topics, Group: s.Kafka.Group, Checkpoint: s.Checkpoint, Memory: int64(s.Limits.Memory),
	})
}

func (f *fleetFlags) with(signalled context.Context, log *zap.Logger, do func(context.Context, *fleet.Fleet, *bufio.Writer) error) error {
	s, err := f.open(log)
	if err != nil {
		return err
	}
	defer s.close()
	hosts, err := s.newFleet()
	if err != nil {
		return err
	}
	defer hosts.Close()
	ctx, end := context.WithCancelCause(signalled)
	defer end(nil)
	go func() { end(hosts.Outages.GiveUp(ctx, f.Timeout, hosts.Progress)) }()
	out := bufio.NewWriter(os.Stdout)
	if err = hosts.Refresh(ctx); err == nil {
		err = do(ctx, hosts, out)
	}
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return out.Flush()
}

type listHostsCommand struct {
	fleetFlags
	JSON  bool     `name:"json" help:"Print one JSON object."`
	Words []string `arg:"" optional:"" name:"word" help:"Only the hosts in this state, or with this in their name, labels, version, config or problem."`
}

func (c *listHostsCommand) Run(ctx context.Context, log *zap.Logger) error {
	return c.with(ctx, log, func(_ context.Context, hosts *fleet.Fleet, out *bufio.Writer) error {
		report := hosts.Report(fleet.Query{Words: c.Words})
		if c.JSON {
			return json.NewEncoder(out).Encode(report)
		}
		return report.Print(out)
	})
}

type hostFilesCommand struct {
	fleetFlags
	JSON bool   `name:"json" help:"Print a line of JSON for each agent of the host."`
	Host string `arg:"" help:"The host's name."`
}

func (c *hostFilesCommand) Run(ctx context.Context, log *zap.Logger) error {
	return c.with(ctx, log, func(ctx context.Context, hosts *fleet.Fleet, out *bufio.Writer) error {
		agents, err := hosts.Named(c.Host)
		for i := 0; i < len(agents) && err == nil; i++ {
			var details *fleet.Details
			if details, err = hosts.Details(ctx, agents[i].ID); err == nil && c.JSON {
				err = json.NewEncoder(out).Encode(details)
			} else if err == nil {
				err = details.Print(out)
			}
		}
		return err
	})
}

type forgetHostsCommand struct {
	fleetFlags
	Hosts []string `arg:"" name:"host" help:"The hosts' whole names."`
}

func (c *forgetHostsCommand) Run(ctx context.Context, log *zap.Logger) error {
	return c.with(ctx, log, func(ctx context.Context, hosts *fleet.Fleet, out *bufio.Writer) error {
		agents, err := hosts.Named(c.Hosts...)
		if err != nil {
			return err
		}
		for _, agent := range agents {
			if agent.State == fleet.Silent || agent.State == fleet.Stopped {
				fmt.Fprintf(out, "Forgot %s, which was %s.\n", cli.Printable(agent.Name), agent.State)
			} else {
				fmt.Fprintf(out, "Forgot %s. If its agent still runs, its next heartbeat brings it back.\n", cli.Printable(agent.Name))
			}
		}
		return hosts.Forget(ctx, agents)
	})
}
