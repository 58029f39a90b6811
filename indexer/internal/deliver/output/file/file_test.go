package file

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/ndjson"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/internal/outage"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func tryOpen(dir string) (*Output, error) {
	return Open(Config{Dir: dir}, zap.NewNop(), outage.NewTracker(zap.NewNop()))
}

func open(t *testing.T, dir string) *Output {
	t.Helper()
	o, err := tryOpen(dir)
	must(t, err)
	t.Cleanup(func() { _ = o.Close() })
	return o
}

// batchOf has one document for each of the indices.
func batchOf(message string, indices ...string) *output.Batch {
	b := output.Batch{Encoding: ndjson.Encoding{}}
	for i, index := range indices {
		b.Write(&document.Address{Index: index, Offset: uint64(i), Version: 2}, func(dst []byte) []byte { return fmt.Appendf(dst, `{"message":%q}`, message) })
	}
	return &b
}

func write(t *testing.T, o *Output, b *output.Batch) {
	t.Helper()
	_, err := o.Write(t.Context(), nil, b)
	must(t, err)
}

func expectFile(t *testing.T, path string, parts ...[]byte) {
	t.Helper()
	got, err := os.ReadFile(path)
	must(t, err)
	if want := bytes.Join(parts, nil); !bytes.Equal(got, want) {
		t.Fatalf("%s has %d bytes, not %d:\n%.500q", path, len(got), len(want), got)
	}
}

func TestEachIndexHasItsOwnFile(t *testing.T) {
	t.Parallel()
	dir, long := filepath.Join(t.TempDir(), "new", "folder"), strings.Repeat("日", 84)
	b := batchOf("m", "a", "b", "a", "a", long+"1", long+"2")
	b.Delete(&document.Address{Index: "b", Version: 3})
	write(t, open(t, dir), b)
	expectFile(t, filepath.Join(dir, "a.ndjson"), b.Encoded(0, 1), b.Encoded(2, 4))
	expectFile(t, filepath.Join(dir, "b.ndjson"), b.Encoded(1, 2), b.Encoded(6, 7))
	if shortened, _ := filepath.Glob(filepath.Join(dir, "日*.ndjson")); len(shortened) != 2 {
		t.Fatalf("the long names have the files %q", shortened)
	}
}

func TestWritersNeverMixTheirLines(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	o, b := open(t, dir), batchOf(strings.Repeat("m", unsynced), "a", "b", "a")
	var writers sync.WaitGroup
	for range 3 {
		writers.Go(func() { _, _ = o.Write(t.Context(), nil, b) })
	}
	writers.Wait()
	expectFile(t, filepath.Join(dir, "a.ndjson"), bytes.Repeat(bytes.Join([][]byte{b.Encoded(0, 1), b.Encoded(2, 3)}, nil), 3))
}

func TestACrashAtAnyByteLeavesWholeOperations(t *testing.T) {
	t.Parallel()
	dir, b := t.TempDir(), batchOf("m", "a")
	b.Delete(&document.Address{Index: "a", Version: 3})
	b.Write(&document.Address{Index: "a"}, func(dst []byte) []byte { return append(dst, `{"index":{"_index":"a"}}`...) })
	want := map[string][]byte{}
	for cut := range len(b.Body) + 1 {
		whole := 0
		for _, op := range b.Ops {
			if op.Encoded.End <= cut {
				whole = op.Encoded.End
			}
		}
		// A host crash can also leave zeros where a block was not written.
		for name, rest := range map[string][]byte{"cut": nil, "hole": append(make([]byte, 20), b.Body[cut:]...)} {
			path := filepath.Join(dir, fmt.Sprint(name, cut, extension))
			must(t, os.WriteFile(path, append(b.Body[:cut:cut], rest...), 0o600))
			want[path] = b.Body[:whole]
		}
	}
	open(t, dir)
	for path, whole := range want {
		expectFile(t, path, whole)
	}
}

func TestALongTornDocumentIsCutAndOtherFilesAreLeftAlone(t *testing.T) {
	t.Parallel()
	dir, b := t.TempDir(), batchOf(strings.Repeat("m", 2*unsynced), "a", "a")
	must(t, os.WriteFile(filepath.Join(dir, "a.ndjson"), b.Body[:len(b.Body)-1], 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "theirs.ndjson"), []byte("{}\n{}"), 0o600))
	open(t, dir)
	expectFile(t, filepath.Join(dir, "a.ndjson"), b.Encoded(0, 1))
	expectFile(t, filepath.Join(dir, "theirs.ndjson"), []byte("{}\n{}"))
}

func TestAFileThatIsMovedAwayBeginsAnew(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	o, first, second := open(t, dir), batchOf("first", "a"), batchOf("second", "a")
	write(t, o, first)
	must(t, os.Rename(filepath.Join(dir, "a.ndjson"), filepath.Join(dir, "carried")))
	write(t, o, second)
	expectFile(t, filepath.Join(dir, "carried"), first.Body)
	expectFile(t, filepath.Join(dir, "a.ndjson"), second.Body)
}

func TestAFailedWriteIsReportedAndRetried(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	o, b, path := open(t, dir), batchOf("m", "a"), filepath.Join(dir, "a.ndjson")
	must(t, os.Mkdir(path, 0o700))
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	done := make(chan error, 1)
	go func() {
		_, err := o.Write(ctx, nil, b)
		done <- err
	}()
	for o.Sink.outages.Err() == nil && ctx.Err() == nil {
		time.Sleep(time.Millisecond)
	}
	must(t, errors.Join(os.Remove(path), <-done, o.Sink.outages.Err()))
	expectFile(t, path, b.Body)
}
