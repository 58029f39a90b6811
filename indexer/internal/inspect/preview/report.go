package preview

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/excerpt"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/step"
)

// AppendLine appends the last parsed event as one line of JSON, unless it was dropped.
func AppendLine(dst []byte, r *pipeline.Renderer) []byte {
	address := r.Address()
	if address.Index == "" {
		return dst
	}
	// An index name holds nothing that JSON escapes.
	dst = append(append(append(dst, `{"_index":"`...), address.Index...), `","_id":"`...)
	return append(r.AppendDocument(append(address.AppendID(dst), `","_source":`...)), "}\n"...)
}

// Report tells a person what rules did to a file.
type Report struct {
	// Rows and Explanations are the most to show of each.
	Rows, Explanations int

	rows, explanations      []string
	events, failed, dropped int
	pipeline                string // "" if none matches
	hint                    string
	indices, failures       map[string]int
	recognised              recognised
}

// Add takes the last parsed event.
func (p *Report) Add(r *pipeline.Renderer) {
	index, offset := r.Address().Index, r.Address().Offset
	p.events++
	if p.events == 1 {
		p.indices, p.failures = map[string]int{}, map[string]int{}
		if r.Stream().Number() > 0 {
			p.pipeline = r.Stream().Label()
		}
		p.hint = hint(r.Event().Text)
	}
	if index == "" {
		p.dropped++
		return
	}
	p.indices[index]++
	if p.Explanations > 0 && r.Stream().Recognises() {
		p.recognised.add(r)
	}
	e := r.Parsed()
	result := "ok"
	if e.Failure.Err != nil {
		result = "FAILED"
		p.failed++
		p.failures[r.Failure()]++
		if len(p.explanations) < p.Explanations {
			p.explanations = append(p.explanations, explain(offset, &e.Failure))
		}
	}
	if len(p.rows) < p.Rows {
		level, _ := e.Value(document.LogLevel)
		message, _ := e.Value(document.Message)
		p.rows = append(p.rows, fmt.Sprintf("%d\t%s\t%s\t%s\t%s\t%s",
			offset, result, e.Time.UTC().Format("2006-01-02 15:04:05.000"), excerpt.FirstLine(level, 12), index, excerpt.FirstLine(message, 70)))
	}
}

// Print writes the table, the explanations and the summary.
func (p *Report) Print(out io.Writer) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	if len(p.rows) > 0 {
		fmt.Fprintf(w, "OFFSET\tRESULT\tTIME (UTC)\tLEVEL\tINDEX\tMESSAGE\n%s\n", strings.Join(p.rows, "\n"))
		if more := p.events - p.dropped - len(p.rows); more > 0 {
			fmt.Fprintf(w, "and %d more; --rows shows them\n", more)
		}
		fmt.Fprintln(w)
	}
	for _, text := range p.explanations {
		fmt.Fprintln(w, text)
	}
	p.recognised.print(w)
	if p.pipeline != "" {
		fmt.Fprintf(w, "Pipeline %s. ", p.pipeline)
	} else if p.events > 0 {
		fmt.Fprint(w, "No pipeline matches (see --source, --topic, --path, --host and --label), so the auto step reads it. ")
	}
	fmt.Fprintf(w, "Events: %d, parsed: %d, failed: %d, dropped: %d\n", p.events, p.events-p.failed-p.dropped, p.failed, p.dropped)
	for _, counts := range []map[string]int{p.indices, p.failures} {
		for _, name := range slices.Sorted(maps.Keys(counts)) {
			fmt.Fprintf(w, "%9d  %s\n", counts[name], name)
		}
	}
	if p.hint != "" {
		fmt.Fprintln(w, p.hint)
	}
	if p.failed > 0 && p.Explanations == 0 {
		fmt.Fprintln(w, "--explain shows where the failed events stopped matching.")
	}
	return w.Flush()
}

// hint names what makes a file's first event look unlike a log's.
func hint(text []byte) string {
	switch {
	case bytes.Count(text, []byte{0}) > len(text)/3:
		return "The text is full of NUL bytes, as UTF-16 without a BOM is. If it is that, set the source's encoding (here --encoding) to utf-16le or utf-16be. If its records end in NUL, set line_ending (here --line-ending) to nul."
	case bytes.Count(text, []byte("\r")) > bytes.Count(text, []byte("\n")):
		return "The text has CR without LF, which ends no line. If it should, set the source's line_ending (here --line-ending) to cr."
	}
	return ""
}

// explain shows the line on which a step failed, and points at where it stopped matching.
func explain(offset uint64, f *step.Failure) string {
	heading := fmt.Sprintf("Offset %d: %s\n", offset, f)
	mismatch, ok := errors.AsType[*step.Mismatch](f.Err)
	if !ok {
		return heading + "    " + excerpt.FirstLine(f.Input, 110) + "\n"
	}
	line, caret := excerpt.Around(mismatch.Explain(f.Input), 70, 40)
	return fmt.Sprintf("%s    %s\n    %s\n", heading, line, caret)
}
