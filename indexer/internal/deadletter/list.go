package deadletter

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"regexp"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/tailrace-logs/tailrace/indexer/internal/source/kafka"
	"github.com/tailrace-logs/tailrace/internal/cli"
)

// particular matches what tells apart the reasons of one kind: a quoted id or value, a place in a document, a size.
var particular = regexp.MustCompile(`\B'[^']*'|\[\d+:\d+\]|\b\d+ bytes\b|For input string: ".*"`)

func kindOf(reason string) string { return particular.ReplaceAllLiteralString(reason, "…") }

// Kind is the waiting letters whose reasons differ only in their particulars.
type Kind struct {
	Reason string    `json:"reason"`
	Count  int64     `json:"count"`
	Last   time.Time `json:"last"`

	first   time.Time
	firstID Place
}

// kinds counts letters by the kind of their reason.
type kinds map[string]*Kind

func (k kinds) add(l *Letter, reason string) {
	reason = kindOf(reason)
	if k[reason] == nil {
		k[reason] = &Kind{Reason: reason, first: l.Time.UTC(), firstID: l.Place}
	}
	k[reason].Count++
	k[reason].Last = l.Time.UTC()
}

func (k kinds) byCount() (sorted []Kind) {
	for _, kind := range k {
		sorted = append(sorted, *kind)
	}
	slices.SortFunc(sorted, func(a, b Kind) int { return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Reason, b.Reason)) })
	return sorted
}

func (k kinds) print(w io.Writer) error {
	const row = "%9s  %-20s  %-20s  %-8s  %s\n"
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, row, "LETTERS", "FIRST", "LAST", "FIRST ID", "REASON")
	for _, kind := range k.byCount() {
		fmt.Fprintf(out, row, humanize.Comma(kind.Count), kind.first.Format(time.RFC3339), kind.Last.Format(time.RFC3339), kind.firstID, cli.Printable(kind.Reason))
	}
	return out.Flush()
}

func (q *Queue) kinds(ctx context.Context) (kinds, error) {
	found := kinds{}
	return found, q.each(ctx, func(l *Letter) error {
		found.add(l, l.Reason)
		return nil
	})
}

// List prints one line for each kind of reason, the most frequent first.
func (q *Queue) List(ctx context.Context, w io.Writer) error {
	found, err := q.kinds(ctx)
	if err != nil {
		return err
	}
	if len(found) == 0 {
		_, err := fmt.Fprintln(w, "No dead letters are waiting.")
		return err
	}
	return found.print(w)
}

// Kinds gives what List prints, for the part of the topic that a browser reads. That part must reach to the topic's end.
func Kinds(ctx context.Context, browser kafka.Browser) ([]Kind, error) {
	browser.MaxBatch = MaxBytes
	q := &Queue{browser: browser, settled: map[Place]bool{}}
	// Receipts come after their letters, so a first pass gathers them.
	if err := q.read(ctx, func(*Letter) error { return nil }); err != nil {
		return nil, err
	}
	found, err := q.kinds(ctx)
	return found.byCount(), err
}
