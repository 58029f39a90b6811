package health

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/tailrace-logs/tailrace/internal/cli"
)

// maxExplained bounds the sources whose failures Print spells out.
const maxExplained = 10

// Print writes the indexers, the outputs and the pipelines, and then why sources fail. Of the sources it lists only those with a fault.
func (o Overview) Print(w io.Writer) error {
	if len(o.Indexers) == 0 {
		_, err := fmt.Fprintln(w, "No indexer is running.")
		return err
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nINDEXER\tSTATE\tPARTITIONS\tVERSION\tRULES\tPROBLEM")
	for _, x := range o.Indexers {
		fmt.Fprintf(table, "%s\t%s\t%d\t%s\t%s\t%s\n", cell(x.Name), cell(x.State), x.Partitions, cell(x.Version), cell(x.Rules), cell(x.Problem))
	}
	fmt.Fprintf(table, "\nEngine: %s.\n", verdict(o.Engine.State, o.Engine.Problem))
	if lag := o.Archive; lag != nil {
		fmt.Fprintf(table, "Archive: %s. Chunks waiting: %d, for up to %v.\n", verdict(lag.State, lag.Problem), lag.Waiting, time.Duration(lag.Seconds)*time.Second)
	}
	if lag := o.Forward; lag != nil {
		fmt.Fprintf(table, "Forward: %s. Behind by %v.\n", verdict(lag.State, lag.Problem), time.Duration(lag.Seconds)*time.Second)
	}
	o.printPipelines(table)
	if err := table.Flush(); err != nil {
		return err
	}
	explained := 0
	for _, p := range o.Pipelines {
		for _, s := range p.Sources {
			if s.faults() > 0 && explained < maxExplained {
				s.explain(w, p.Name)
				explained++
			}
		}
	}
	return nil
}

func (o Overview) printPipelines(table io.Writer) {
	if len(o.Pipelines) == 0 {
		return
	}
	fmt.Fprintf(table, "\nIn the last %d minutes:\nPIPELINE\tSOURCE\tSTATE\tEVENTS\tFAILED\tDROPPED\tMISFITS\tNO TIME\n", o.WindowSeconds/60)
	row := func(pipeline, source string, state State, c Counts) {
		fmt.Fprintf(table, "%s\t%s\t%s\t%d\t%d\t%d\t%d\t%d\n", cell(pipeline), cell(source), state, c.Events, c.Failed, c.Dropped, c.Misfits, c.Untimed)
	}
	for _, p := range o.Pipelines {
		row(p.Name, fmt.Sprintf("(all %d)", len(p.Sources)+p.MoreSources), p.State, p.Counts)
		for _, s := range p.Sources {
			if s.faults() > 0 {
				row(p.Name, s.Name, s.State, s.Counts)
			}
		}
	}
}

func (s *Source) explain(w io.Writer, pipeline string) {
	fmt.Fprintf(w, "\nPipeline %s, source %s:\n", cell(pipeline), cell(s.Name))
	if s.Quiet {
		fmt.Fprintln(w, "  It has been quiet lately, so its counts are those of its last events.")
	}
	for _, step := range slices.Sorted(maps.Keys(s.Steps)) {
		fmt.Fprintf(w, "  %d failed in %s\n", s.Steps[step], cell(step))
	}
	for _, sample := range s.Samples {
		fmt.Fprintf(w, "  %s:%s, offset %d: %s: %s\n", cell(sample.Host), cell(sample.Path), sample.Offset, cell(sample.Step), cell(sample.Error))
		for _, line := range []string{sample.Line, sample.Caret} {
			if line != "" {
				fmt.Fprintf(w, "    %s\n", cell(line))
			}
		}
	}
}

func verdict(state State, problem string) string {
	if problem == "" {
		return cell(state)
	}
	return cell(state) + " (" + cell(problem) + ")"
}

// cell keeps control characters from the terminal, since a report's texts come from other machines.
func cell[T ~string](text T) string { return cmp.Or(cli.Printable(string(text)), "-") }
