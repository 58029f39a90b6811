package recognise

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/timestamp"
)

var readTime = time.Date(2026, 12, 20, 0, 0, 0, 0, time.UTC)

// describe gives a header as testdata/headers.txt has it.
func describe(line string) string {
	h := Read([]byte(line))
	words := []string{[...]string{"plain", "text", "crash", "access", "json", "logfmt"}[h.Kind], "-", "-"}
	if h.Stamp.Certainty == Sure {
		text, formats := h.Stamp.Standard(nil)
		if at, err := new(timestamp.Reader).ParseAny(formats, text, time.UTC, readTime); err == nil {
			words[1] = at.UTC().Format("2006-01-02T15:04:05.999999999")
		}
	}
	if h.Level != nil {
		words[2] = string(h.Level)
	}
	return strings.TrimSpace(strings.Join(append(words, h.Preset), " "))
}

func linesOf(tb testing.TB, path string) []string {
	tb.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		tb.Fatal(err)
	}
	return strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")
}

func TestHeaders(t *testing.T) {
	for _, row := range linesOf(t, "testdata/headers.txt") {
		want, line, isCase := strings.Cut(row, " ← ")
		if !isCase {
			continue
		}
		if got := describe(line); got != want {
			t.Errorf("%s\n got %s\nwant %s", line, got, want)
		}
		if begins := BeginsRecord([]byte(line)); begins == strings.HasPrefix(want, "plain") {
			t.Errorf("%s: BeginsRecord gives %v", line, begins)
		}
	}
}
