package fleet

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/tailrace-logs/tailrace/internal/cli"
)

// Print writes the hosts as a table, the partitions that need a look, and the health of the indexers and their rules.
func (r Report) Print(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if len(r.Hosts) > 0 {
		fmt.Fprintln(table, "HOST\tSTATE\tSEEN\tFILES\tRATE\tBEHIND\tLOST\tVERSION\tCONFIG\tPROBLEM")
	}
	for _, h := range r.Hosts {
		fmt.Fprintf(table, "%s\t%s\t%s ago\t%d\t%s/s\t%s\t%s\t%s\t%s\t%s\n", cli.Printable(h.Name), h.State, max(0, r.AsOf.Sub(h.Seen)).Round(time.Second), h.Files,
			humanize.Bytes(h.Rate), humanize.Bytes(h.BehindBytes), h.lost(), cli.Printable(h.Version), cli.Printable(h.Config), cmp.Or(cli.Printable(h.Problem), "-"))
	}
	var counts []string
	for state := range states {
		if count := r.Totals.Hosts[state]; count > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", count, state))
		}
	}
	if len(counts) > 0 && r.Matches == 0 {
		fmt.Fprintln(table, "No host matches.")
	}
	if len(counts) > 0 {
		fmt.Fprintf(table, "\nAll hosts: %s. %s/s, %s behind.\n", strings.Join(counts, ", "), humanize.Bytes(r.Totals.Rate), humanize.Bytes(r.Totals.BehindBytes))
	}
	var unowned int
	for _, p := range r.Partitions {
		if p.Owner == "" {
			unowned++
		}
		if p.Hot {
			fmt.Fprintf(table, "Partition %s/%d is hot: %s/s, %s/s of it from %s.\n", p.Topic, p.Number, humanize.Bytes(p.Rate), humanize.Bytes(p.BusiestRate), cli.Printable(p.Busiest))
		}
	}
	if len(r.Partitions) > 0 {
		fmt.Fprintf(table, "Partitions: %d, %d without an indexer. Chunks after the last checkpoint: %s.\n", len(r.Partitions), unowned, humanize.Comma(r.Totals.WaitingChunks))
	}
	for _, notice := range r.Notices {
		fmt.Fprintln(table, cli.Printable(notice))
	}
	if err := table.Flush(); err != nil {
		return err
	}
	return r.Overview.Print(w)
}

func (h Host) lost() string {
	if h.LostRecords == 0 {
		return humanize.Bytes(h.LostBytes)
	}
	records := english.Plural(int(h.LostRecords), "record", "")
	if h.LostBytes == 0 {
		return records
	}
	return humanize.Bytes(h.LostBytes) + ", " + records
}

// Print writes the host's files as a table.
func (d *Details) Print(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "%s is %s, with its state in %s. Files: %d, of which %d are listed.\n",
		cli.Printable(d.Name), d.State, cli.Printable(d.StateDir), max(int(d.Files), len(d.FileList)), len(d.FileList))
	fmt.Fprintln(table, "SOURCE\tSTATE\tOFFSET\tBEHIND\tFILE")
	for _, file := range d.FileList {
		name := cli.Printable(file.Path)
		if file.Reason != "" {
			name += " (" + cli.Printable(file.Reason) + ")"
		}
		fmt.Fprintf(table, "%s\t%s\t%d\t%d\t%s\n", cli.Printable(cmp.Or(file.Source, "-")), cli.Printable(file.State), file.Offset, file.Behind, name)
	}
	return table.Flush()
}
