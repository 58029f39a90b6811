package inspect

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
)

// sampleRunes bounds a sample, since a document may be megabytes.
const sampleRunes = 2000

// tally counts the documents of one index.
type tally struct {
	documents, failed int64
	// sample is the first document on which no step failed, and failedSample the first on which one did.
	sample, failedSample []byte
}

// DryRun reads the whole selection, and prints the documents that each index would get, with samples.
func DryRun(ctx context.Context, w io.Writer, reader *Reader, prefix string) error {
	renderer := pipeline.NewRenderer()
	indices := map[string]*tally{}
	var dropped int64
	totals, err := reader.Read(ctx, Visitor{Event: func(e Event) error {
		index, err := renderer.Parse(ctx, e.Binding.Stream, e.Span)
		if err != nil || index == "" {
			dropped++
			return err
		}
		if indices[index] == nil {
			indices[index] = &tally{}
		}
		indices[index].add(renderer)
		return nil
	}})
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	names := slices.Sorted(maps.Keys(indices))
	if shortfall := reader.Range.Shortfall(); shortfall != "" {
		fmt.Fprintln(out, shortfall)
	}
	fmt.Fprintf(out, "Records to read: %s\nSelected: %s in %s\nEvents that are blank or that a rule drops: %s\n\n",
		humanize.Comma(reader.Range.Count()), humanize.Bytes(totals.Bytes), english.Plural(int(totals.Streams), "file", ""), humanize.Comma(dropped))
	fmt.Fprintf(out, "%13s %13s  INDEX\n", "DOCUMENTS", "STEP FAILED")
	for _, name := range names {
		fmt.Fprintf(out, "%13s %13s  %s\n", humanize.Comma(indices[name].documents), humanize.Comma(indices[name].failed), prefix+name)
	}
	for _, name := range names {
		fmt.Fprintf(out, "\nSamples of %s:\n", prefix+name)
		for _, sample := range [][]byte{indices[name].sample, indices[name].failedSample} {
			if sample != nil {
				fmt.Fprintf(out, "%s\n", sample)
			}
		}
	}
	fmt.Fprintln(out, "\nNothing was written.")
	return out.Flush()
}

func (t *tally) add(r *pipeline.Renderer) {
	sample := &t.sample
	t.documents++
	if r.Failure() != "" {
		t.failed++
		sample = &t.failedSample
	}
	if *sample != nil {
		return
	}
	document := r.AppendDocument(nil)
	*sample = fmt.Appendf(nil, "%.*s", sampleRunes, document)
	if len(*sample) < len(document) {
		*sample = append(*sample, "…"...)
	}
}
