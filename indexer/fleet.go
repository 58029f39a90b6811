package main

import (
	"bufio"
	"context"
	"os"
	"time"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/fleet"
	"github.com/tailrace-logs/tailrace/indexer/internal/wiring"
)

// fleetCommand holds the flags, so that one which comes before "forget" does not make it a word to search for.
type fleetCommand struct {
	configFlag
	JSON    bool          `name:"json" help:"Print JSON."`
	Timeout time.Duration `default:"30s" help:"Fail after this long without progress."`

	List   listHostsCommand   `cmd:"" default:"withargs" help:"List the hosts, those of most concern first, and the health of the indexers, the engine and the pipelines. This is the default."`
	Files  hostFilesCommand   `cmd:"" help:"List a host's files."`
	Forget forgetHostsCommand `cmd:"" help:"Remove retired hosts from the list."`
}

func (f *fleetCommand) run(ctx context.Context, log *zap.Logger, command func(context.Context, fleet.Commands) error) error {
	return wiring.WithFleet(ctx, log, f.Config, f.Timeout, func(ctx context.Context, hosts *fleet.Fleet) error {
		out := bufio.NewWriter(os.Stdout)
		if err := command(ctx, fleet.Commands{Fleet: hosts, Out: out, JSON: f.JSON}); err != nil {
			return err
		}
		return out.Flush()
	})
}

type listHostsCommand struct {
	Words []string `arg:"" optional:"" name:"word" help:"Only the hosts in this state, with this name=value label, or with this in their name, labels, version, config or problem."`
}

func (c *listHostsCommand) Run(ctx context.Context, log *zap.Logger, flags *fleetCommand) error {
	return flags.run(ctx, log, func(_ context.Context, hosts fleet.Commands) error { return hosts.List(c.Words) })
}

type hostFilesCommand struct {
	Host string `arg:"" help:"The host's name."`
}

func (c *hostFilesCommand) Run(ctx context.Context, log *zap.Logger, flags *fleetCommand) error {
	return flags.run(ctx, log, func(ctx context.Context, hosts fleet.Commands) error { return hosts.Files(ctx, c.Host) })
}

type forgetHostsCommand struct {
	Hosts []string `arg:"" name:"host" help:"The hosts' whole names."`
}

func (c *forgetHostsCommand) Run(ctx context.Context, log *zap.Logger, flags *fleetCommand) error {
	return flags.run(ctx, log, func(ctx context.Context, hosts fleet.Commands) error { return hosts.Forget(ctx, c.Hosts) })
}
