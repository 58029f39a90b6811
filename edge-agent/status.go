package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/admin"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/follow"
	"github.com/tailrace-logs/tailrace/internal/cli"
	"github.com/tailrace-logs/tailrace/internal/config"
)

type statusCommand struct {
	target
	JSON bool `name:"json" help:"Print one JSON object."`
}

func (c *statusCommand) Run() error {
	reply, err := c.ask(admin.Request{Command: "status"})
	if err != nil {
		return err
	}
	if c.JSON {
		return json.NewEncoder(os.Stdout).Encode(reply.Status)
	}
	out := bufio.NewWriter(os.Stdout)
	printSummary(out, reply.Status)
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nSOURCE\tSTATE\tOFFSET\tBEHIND\tFILE")
	for _, entry := range reply.Status.Entries {
		fmt.Fprintf(table, "%s\t%s\t%d\t%d\t%s\n", cmp.Or(entry.Source, "-"), entry.State, entry.Offset, entry.Behind, describe(entry))
	}
	return cmp.Or(table.Flush(), out.Flush())
}

func printSummary(out io.Writer, status *admin.Status) {
	fmt.Fprintf(out, "The agent is %s. %s, %s behind, %s in the spool, %s lost.\n", map[bool]string{true: "running", false: "stopped"}[status.Running],
		english.Plural(status.Files, "file", ""), config.Size(status.BehindBytes), config.Size(status.SpoolBytes), config.Size(status.LostBytes))
	if status.MissingGenerations > 0 {
		fmt.Fprintf(out, "%s could not be found, so more may be lost.\n", english.Plural(int(status.MissingGenerations), "rotated file", ""))
	}
	if status.AnyPaused() {
		fmt.Fprintf(out, "Paused: %s.\n", cmp.Or(strings.Join(status.PausedSources, ", "), "all sources"))
	}
	for _, fault := range []string{status.KafkaError, status.StateError} {
		if fault != "" {
			fmt.Fprintln(out, "Fault:", fault)
		}
	}
	for _, stall := range status.Stalls {
		fmt.Fprintln(out, "Fault:", cli.Printable(stall))
	}
	for _, loss := range status.Losses {
		what := fmt.Sprint(loss.Bytes, " bytes")
		if loss.Generations > 0 {
			what = english.Plural(int(loss.Generations), "generation", "")
		}
		fmt.Fprintf(out, "Lost at %s: %s of %s\n", loss.Time.Format(time.RFC3339), what, cli.Printable(loss.Path))
	}
}

func describe(entry follow.Entry) string {
	text := cli.Printable(entry.Path)
	if entry.Location != "" {
		text += " -> " + cli.Printable(entry.Location)
	}
	if entry.Reason != "" {
		text += " (" + cli.Printable(entry.Reason) + ")"
	}
	return text
}
