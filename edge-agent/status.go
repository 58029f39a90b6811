package main

import (
	"bufio"
	"bytes"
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
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input"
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
	out := bufio.NewWriter(os.Stdout)
	if c.JSON {
		err = printJSON(out, reply)
	} else {
		printSummary(out, reply.Status)
		err = printTable(out, reply)
	}
	return cmp.Or(err, out.Flush())
}

// printJSON writes one object, whose last member is the entries. An error in writing shows when out is flushed.
func printJSON(out *bufio.Writer, reply admin.Reply) error {
	summary := *reply.Status
	summary.Entries = []input.Entry{}
	text, err := json.Marshal(summary)
	if err != nil {
		return err
	}
	_, _ = out.Write(bytes.TrimSuffix(text, []byte("]}")))
	separator := ""
	err = reply.EachEntry(func(entry input.Entry) error {
		text, err := json.Marshal(entry)
		if err == nil {
			_, err = fmt.Fprintf(out, "%s%s", separator, text)
		}
		separator = ","
		return err
	})
	if err == nil {
		_, err = out.WriteString("]}\n")
	}
	return err
}

// rowsAligned is how many rows are held back to align their columns.
const rowsAligned = 10_000

func printTable(out io.Writer, reply admin.Reply) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nSOURCE\tSTATE\tOFFSET\tBEHIND\tFILE")
	rows := 0
	err := reply.EachEntry(func(entry input.Entry) error {
		fmt.Fprintf(table, "%s\t%s\t%d\t%d\t%s\n", cmp.Or(entry.Source, "-"), entry.State, entry.Offset, entry.Behind, describe(entry))
		rows++
		if rows%rowsAligned == 0 {
			return table.Flush()
		}
		return nil
	})
	return cmp.Or(err, table.Flush())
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
	for _, fault := range status.Faults {
		fmt.Fprintln(out, "Fault:", cli.Printable(fault.String()))
	}
	for _, drop := range status.Drops {
		fmt.Fprintf(out, "Lost, last at %s: %s\n", drop.Time.Format(time.RFC3339), cli.Printable(drop.String()))
	}
	for _, loss := range status.Losses {
		what := fmt.Sprint(loss.Bytes, " bytes")
		if loss.Generations > 0 {
			what = english.Plural(int(loss.Generations), "generation", "")
		}
		fmt.Fprintf(out, "Lost at %s: %s of %s\n", loss.Time.Format(time.RFC3339), what, cli.Printable(loss.Path))
	}
}

func describe(entry input.Entry) string {
	text := cli.Printable(entry.Path)
	if entry.Location != "" {
		text += " -> " + cli.Printable(entry.Location)
	}
	if entry.Reason != "" {
		text += " (" + cli.Printable(entry.Reason) + ")"
	}
	return text
}
