package verify

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/tailrace-logs/tailrace/indexer/internal/inspect"
	"github.com/tailrace-logs/tailrace/internal/cli"
)

type kind int

const (
	missing kind = iota
	extra
	different
)

func (k kind) String() string { return [...]string{"missing", "extra", "different"}[k] }

// finding is one document on which Kafka and the indices disagree.
type finding struct {
	kind              kind
	file              inspect.File
	offset            uint64
	index, id, detail string
}

type counts [3]int64

func (c *counts) add(more counts) {
	for k, n := range more {
		c[k] += n
	}
}

func (c counts) String() string {
	return fmt.Sprintf("%s missing, %s extra, %s different", humanize.Comma(c[missing]), humanize.Comma(c[extra]), humanize.Comma(c[different]))
}

// findings counts all, and keeps for each file those with the lowest offsets.
type findings struct {
	limit  int
	byFile map[inspect.File]*fileFindings
}

type fileFindings struct {
	counts
	places []finding
}

func newFindings(limit int) *findings { return &findings{limit, map[inspect.File]*fileFindings{}} }

func (f *findings) add(one finding) {
	var c counts
	c[one.kind] = 1
	f.addTo(one.file, c, one)
}

func (f *findings) merge(more *findings) {
	for file, found := range more.byFile {
		f.addTo(file, found.counts, found.places...)
	}
}

func (f *findings) addTo(file inspect.File, c counts, places ...finding) {
	if f.byFile[file] == nil {
		f.byFile[file] = &fileFindings{}
	}
	found := f.byFile[file]
	found.add(c)
	for _, place := range places {
		at, _ := slices.BinarySearchFunc(found.places, place, func(a, b finding) int {
			return cmp.Or(cmp.Compare(a.offset, b.offset), cmp.Compare(a.kind, b.kind), cmp.Compare(a.id, b.id))
		})
		if at < f.limit {
			found.places = slices.Insert(found.places[:min(len(found.places), f.limit-1)], at, place)
		}
	}
}

// Report is the result of a Check.
type Report struct {
	*findings
	documents, files int64
	// unjudged counts the documents that are not this group's, or not of the files in the range.
	unjudged int64
	hints    []string
	// ofArchive says that the archive was read in place of Kafka.
	ofArchive bool
}

// Print writes the report, and fails unless Kafka and the indices agree.
func (r *Report) Print(w io.Writer) error {
	out := bufio.NewWriter(w)
	var total counts
	for _, file := range slices.SortedFunc(maps.Keys(r.byFile), func(a, b inspect.File) int {
		return cmp.Or(cmp.Compare(a.Source, b.Source), cmp.Compare(a.Host, b.Host), cmp.Compare(a.Path, b.Path))
	}) {
		found := r.byFile[file]
		total.add(found.counts)
		fmt.Fprintf(out, "source %s, %s:%s: %v\n", shown(file.Source), shown(file.Host), shown(file.Path), found.counts)
		for _, f := range found.places {
			fmt.Fprintln(out, strings.TrimRight(fmt.Sprintf("  %-9s  offset %d  %s/_doc/%s  %s", f.kind, f.offset, f.index, shown(f.id), cli.Printable(f.detail)), " "))
		}
	}
	if r.unjudged > 0 {
		fmt.Fprintf(out, "Not judged: %s %s of other groups or programs, or of files that this range does not hold, or whose header it lacks.\n",
			humanize.Comma(r.unjudged), english.PluralWord(int(r.unjudged), "document", ""))
	}
	fmt.Fprintf(out, "Compared %s %s of %s: %v.\n", humanize.Comma(r.documents), english.PluralWord(int(r.documents), "document", ""), english.Plural(int(r.files), "file", ""), total)
	if err := out.Flush(); err != nil || len(r.byFile) == 0 {
		return err
	}
	verdict := "Kafka and the indices disagree."
	if r.ofArchive {
		verdict = "The archive and the indices disagree."
	}
	return errors.New(strings.Join(append([]string{verdict}, r.hints...), " "))
}

func shown(name string) string { return cli.Printable(cmp.Or(name, "?")) }
