package fleet

import (
	"context"
	"encoding/json"
	"fmt"
	"io"

	"github.com/tailrace-logs/tailrace/internal/cli"
)

// Commands are those of `indexer fleet`, on a fleet that has been refreshed.
type Commands struct {
	Fleet *Fleet
	Out   io.Writer
	JSON  bool
}

// List prints the hosts that match all the words.
// It shows failing lines, since whoever has the config can read the logs in Kafka anyway.
func (c Commands) List(words []string) error {
	return c.print(c.Fleet.Report(Query{Words: words, LogText: true}))
}

// Files prints the files of each agent on a host.
func (c Commands) Files(ctx context.Context, host string) error {
	agents, err := c.Fleet.Named(host)
	if err != nil {
		return err
	}
	for _, agent := range agents {
		details, err := c.Fleet.Details(ctx, agent.ID)
		if err != nil {
			return err
		}
		if err := c.print(details); err != nil {
			return err
		}
	}
	return nil
}

// Forget removes the hosts with these whole names, and prints which they were.
func (c Commands) Forget(ctx context.Context, hosts []string) error {
	agents, err := c.Fleet.Named(hosts...)
	if err != nil {
		return err
	}
	if err := c.Fleet.Forget(ctx, agents); err != nil {
		return err
	}
	return c.print(forgotten(agents))
}

func (c Commands) print(table interface{ Print(io.Writer) error }) error {
	if c.JSON {
		return json.NewEncoder(c.Out).Encode(table)
	}
	return table.Print(c.Out)
}

type forgotten []Host

func (agents forgotten) Print(out io.Writer) error {
	for _, agent := range agents {
		if agent.State == Silent || agent.State == Stopped {
			fmt.Fprintf(out, "Forgot %s, which was %s.\n", cli.Printable(agent.Name), agent.State)
		} else {
			fmt.Fprintf(out, "Forgot %s. If its agent still runs, its next heartbeat brings it back.\n", cli.Printable(agent.Name))
		}
	}
	return nil
}
