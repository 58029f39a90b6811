package deadletter

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/tailrace-logs/tailrace/internal/cli"
)

// particular matches what tells apart the reasons of one kind: a quoted id or value, a place in a document, a size.
var particular = regexp.MustCompile(`\B'[^']*'|\[\d+:\d+\]|\b\d+ bytes\b|For input string: ".*"`)

func kindOf(reason string) string { return particular.ReplaceAllLiteralString(reason, "…") }

// groups counts letters by the kind of their reason.
type groups map[string]*group

type group struct {
	reason      string
	count       int64
	first, last time.Time
	example     string
}

func (g groups) add(l *Letter, reason string) {
	kind := kindOf(reason)
	if g[kind] == nil {
		g[kind] = &group{reason: kind, first: l.Time, example: l.Place.String()}
	}
	g[kind].count++
	g[kind].last = l.Time
}

func (g groups) byCount() []*group {
	return slices.SortedFunc(maps.Values(g), func(a, b *group) int { return cmp.Or(cmp.Compare(b.count, a.count), cmp.Compare(a.reason, b.reason)) })
}

func (g groups) print(w io.Writer) error {
	const row = "%9s  %-20s  %-20s  %-8s  %s\n"
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, row, "LETTERS", "FIRST", "LAST", "FIRST ID", "REASON")
	for _, one := range g.byCount() {
		fmt.Fprintf(out, row, humanize.Comma(one.count), one.first.UTC().Format(time.RFC3339), one.last.UTC().Format(time.RFC3339), one.example, cli.Printable(one.reason))
	}
	return out.Flush()
}

func (b *Queue) groups(ctx context.Context) (groups, error) {
	found := groups{}
	return found, b.each(ctx, func(l *Letter) error { found.add(l, l.Reason); return nil })
}

// List prints one line for each kind of reason, the most frequent first.
func (b *Queue) List(ctx context.Context, w io.Writer) error {
	found, err := b.groups(ctx)
	if err != nil {
		return err
	}
	if len(found) == 0 {
		_, err := fmt.Fprintln(w, "No dead letters are waiting.")
		return err
	}
	return found.print(w)
}
