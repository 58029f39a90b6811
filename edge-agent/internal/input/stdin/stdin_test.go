package stdin

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/queue"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/settings"
)

// fussyWriter refuses every other append.
type fussyWriter struct {
	queue.Writer
	appends []string
	full    bool
}

func (w *fussyWriter) Append(lines, _ []byte) error {
	w.full = !w.full
	if w.full {
		return queue.ErrFull
	}
	w.appends = append(w.appends, string(lines))
	return nil
}

func (*fussyWriter) AwaitRoom(ctx context.Context) error { return ctx.Err() }

func TestWholeLinesAreAppendedInTheEncodingThatTheyShow(t *testing.T) {
	long := strings.Repeat("x", bufferSize)
	for _, c := range []struct {
		encoding string
		appends  []string
	}{
		{"utf-8", nil},
		{"utf-8", []string{"one\r\n", "no newline"}},
		{"utf-16le", []string{"\xff\xfea\x00\n\x00", "\n\x01\n\x00"}},
		{"utf-16be", []string{"\xfe\xff\x00a\x00\n"}},
		{"utf-8+cr", []string{"one\rtwo\rthree\r", "four\r"}},
		{"utf-8", []string{"short\n", long, "its end\n"}},
	} {
		text := strings.Join(c.appends, "")
		from := iotest.OneByteReader(strings.NewReader(text))
		if len(text) > bufferSize {
			from = strings.NewReader(text)
		}
		var w fussyWriter
		in := New(&settings.Source{}, from)
		if err := in.Run(t.Context(), &w); err != nil || !slices.Equal(w.appends, c.appends) || in.Encoding() != c.encoding {
			t.Errorf("%.40q gave %.40q in %s: %v", text, w.appends, in.Encoding(), err)
		}
	}
}

func TestWhatIsNotTextIsRefused(t *testing.T) {
	for text, want := range map[string]string{"\x1f\x8b\x08\x00\n": "zcat", "\x7fELF\n": "binary data"} {
		var w fussyWriter
		if err := New(&settings.Source{}, strings.NewReader(text)).Run(t.Context(), &w); err == nil || !strings.Contains(err.Error(), want) || len(w.appends) > 0 {
			t.Errorf("%q gave %q: %v", text, w.appends, err)
		}
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return copy(p, strings.Repeat("line\n", 10_000)), nil }

func TestASignalFailsOnlyAnInputThatHasNotEnded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, signal := context.WithCancel(t.Context())
		signal()
		quiet, end := io.Pipe()
		defer end.Close()
		var w fussyWriter
		err := New(&settings.Source{}, io.MultiReader(strings.NewReader("one\nlast words"), quiet)).Run(ctx, &w)
		if !errors.Is(err, errInterrupted) || strings.Join(w.appends, "") != "one\nlast words" {
			t.Errorf("a quiet input gave %q: %v", w.appends, err)
		}
		if err := New(&settings.Source{}, strings.NewReader("all\n")).Run(ctx, &w); err != nil {
			t.Errorf("an input that ended: %v", err)
		}
		if err := New(&settings.Source{}, endless{}).Run(ctx, &w); !errors.Is(err, errInterrupted) {
			t.Errorf("an endless input: %v", err)
		}
	})
}

func TestARunAdoptsTheStreamsOfEndedRunsOnly(t *testing.T) {
	parent := t.TempDir()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	var runs []*Folder
	for _, stream := range []string{"ended", "running", "also ended"} {
		folder, err := Claim(parent)
		must(err)
		must(os.Mkdir(filepath.Join(folder.Path, queue.Folder, stream), 0o700))
		runs = append(runs, folder)
	}
	must(errors.Join(runs[0].Release(), runs[2].Release()))
	next, err := Claim(parent)
	must(err)
	if len(next.streams()) != 2 || len(runs[1].streams()) != 1 || len(Folders(parent)) != 2 {
		t.Errorf("it has %v, among %v", next.streams(), Folders(parent))
	}
	for _, folder := range []*Folder{next, runs[1]} {
		for _, stream := range folder.streams() {
			must(os.Remove(stream))
		}
		must(folder.Release())
	}
	if left := Folders(parent); len(left) > 0 {
		t.Errorf("%v are left", left)
	}
}
