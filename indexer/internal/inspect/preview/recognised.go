package preview

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/recognise"
)

// recognised counts what the auto step made of a file's events, in the order that each finding first occurred.
type recognised []finding

type finding struct {
	description string
	count       int
	firstOffset uint64
}

func (all *recognised) add(r *pipeline.Renderer) {
	description := describe(r)
	i := slices.IndexFunc(*all, func(f finding) bool { return f.description == description })
	if i < 0 {
		i = len(*all)
		*all = append(*all, finding{description: description, firstOffset: r.Address().Offset})
	}
	(*all)[i].count++
}

func describe(r *pipeline.Renderer) string {
	e := r.Parsed()
	var header recognise.Header
	header.ReadEvent(recognise.AppendWithoutColours(nil, e.Text))
	what := header.Kind.String()
	if header.Preset != "" {
		what += " like " + header.Preset
	}
	level := "no level"
	if _, found := e.Value(document.LogLevel); found {
		level = "a level"
	}
	var when string
	switch {
	case e.Unwrapped:
		when = "the record's time, unless its text has one with a zone"
	case !e.Time.Equal(cmp.Or(r.Event().ContainerTime, e.ReadTime)):
		when = "a time"
	case !r.Event().ContainerTime.IsZero():
		when = "the container runtime's time"
	case header.Stamp.Certainty == recognise.Doubtful:
		when = "the read time, since its own reads in two ways"
	case header.Stamp.Certainty == recognise.IfRecent:
		when = "the read time, since its own is no full date and is not recent"
	case header.Stamp.Certainty == recognise.Sure:
		when = "the read time, since its own cannot be or has an unclear zone"
	default:
		when = "the read time"
	}
	return fmt.Sprintf("%s, with %s and %s", what, level, when)
}

func (all recognised) print(w io.Writer) {
	if len(all) == 0 {
		return
	}
	fmt.Fprintln(w, "The auto step recognised:")
	for _, f := range all {
		fmt.Fprintf(w, "%9d  %s; the first at offset %d\n", f.count, f.description, f.firstOffset)
	}
	fmt.Fprintln(w)
}
