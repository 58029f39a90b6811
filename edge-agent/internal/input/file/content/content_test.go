package content

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/internal/format/charset"
)

func open(t *testing.T, name, data string) *File {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(data), 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(file.Close)
	return file
}

func lines(count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintln(&text, "line", i)
	}
	return text.String()
}

func zipped(text string) string {
	var archive bytes.Buffer
	writer := gzip.NewWriter(&archive)
	_, _ = io.WriteString(writer, text) // a buffer takes everything
	_ = writer.Close()
	return archive.String()
}

func zeros(count int) string { return strings.Repeat("\x00", count) }

func TestAnArchiveReadsLikeItsText(t *testing.T) {
	text := lines(5000)
	file := open(t, "named-like-text.log", zipped(text))
	for _, offset := range []int{0, 50, 30_000, 29_990, 10, len(text) - 100, len(text) - 1, len(text) + 5} {
		got, want := make([]byte, 100), make([]byte, 100)
		n, err := file.ReadAt(got, int64(offset))
		wantN, wantErr := strings.NewReader(text).ReadAt(want, int64(offset))
		if !bytes.Equal(got[:n], want[:wantN]) || !errors.Is(err, wantErr) {
			t.Errorf("at %d: got %q, %v; want %q, %v", offset, got[:n], err, want[:wantN], wantErr)
		}
	}
	if length := int64(len(text)); !file.DeclaresLength(length) || file.DeclaresLength(length+1) {
		t.Error("the trailer's length is misread")
	}
}

func TestAnUnfinishedArchiveIsToldFromADamagedOne(t *testing.T) {
	whole := zipped(lines(1000))
	for name, c := range map[string]struct {
		data string
		want error
	}{
		"empty":        {"", ErrIncomplete},
		"half":         {whole[:len(whole)/2], ErrIncomplete},
		"bad checksum": {whole[:len(whole)-8] + zeros(8), ErrDamaged},
		"whole":        {whole, io.EOF},
	} {
		if _, err := open(t, "a.log.gz", c.data).ReadAt(make([]byte, 1<<20), 0); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

func TestAnArchiveMayHoldOnlyTheEndOfAStream(t *testing.T) {
	file := open(t, "1.gz", zipped("the end\n"))
	file.StartAt(1000)
	got := make([]byte, 3)
	if _, err := file.Fork().ReadAt(got, 1004); err != nil || string(got) != "end" {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := file.ReadAt(got, 999); !Mismatch(err) {
		t.Errorf("before its start: %v", err)
	}
}

func TestAMarkRecognisesItsBytes(t *testing.T) {
	text := lines(1000)
	mark := MarkOf([]byte(text[:5000]), 5000)
	changed := text[:4999] + "!" + text[5000:]
	for name, c := range map[string]struct {
		data string
		want error
	}{
		"grown": {text, nil}, "compressed": {zipped(text), nil}, "rewritten": {changed, ErrDiffers}, "truncated": {text[:4999], ErrShort},
	} {
		if err := open(t, "a.log", c.data).Holds(Mark{}, mark); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
	if mark.Contradicts([]byte(text[100:]), 100) || !mark.Contradicts([]byte(changed[100:]), 100) || mark.Contradicts([]byte(changed[4500:]), 4500) {
		t.Error("only data that covers the mark and differs may contradict it")
	}
}

func TestZerosAreNotTakenForText(t *testing.T) {
	for _, c := range []struct {
		data  string
		atEnd bool
		unit  int
		want  string
	}{
		{"a" + zeros(127) + "b", true, 1, "a" + zeros(127) + "b"},
		{"a" + zeros(128) + "b", false, 1, "a"},
		{"a" + zeros(3), true, 1, "a"},
		{"a" + zeros(3), false, 1, "a" + zeros(3)},
		{"\n" + zeros(3), true, 2, "\n\x00"},
	} {
		if got := Written([]byte(c.data), c.atEnd, c.unit); string(got) != c.want {
			t.Errorf("%+v gave %q", c, got)
		}
	}
	file := open(t, "a.log", zeros(100_000)+"text\n"+zeros(200))
	if head, first, err := file.Head(); err != nil || head != MarkOf([]byte("text\n"), 100_005) || first != nil {
		t.Errorf("its head: %+v, %q, %v", head, first, err)
	}
	if tail := file.Tail(); tail != (Mark{}) {
		t.Errorf("its tail: %+v", tail)
	}
}

func TestLineStartLooksBackAsFarAsTheFloor(t *testing.T) {
	file := open(t, "a.log", "one\n"+strings.Repeat("x", 10_000))
	for _, c := range []struct{ offset, floor, want int64 }{{10_000, 0, 4}, {4, 0, 4}, {3, 0, 0}, {10_000, 50, 50}} {
		if got, err := file.LineStart(c.offset, c.floor, charset.UTF8); got != c.want || err != nil {
			t.Errorf("%+v gave %d, %v", c, got, err)
		}
	}
}

func TestACopyIsKnownByItsLastBytes(t *testing.T) {
	text := lines(1000)
	original := open(t, "a.log", text)
	for name, c := range map[string]struct {
		data string
		want error
	}{
		"whole": {text, nil}, "unfinished": {text[:3000], nil}, "preallocated": {text[:3000] + zeros(100), nil}, "compressed": {zipped(text), nil},
		"longer": {text + "more\n", ErrShort}, "another": {text[:2999] + "!", ErrDiffers},
	} {
		if err := open(t, "a.log.1", c.data).IsCopyOf(original); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

func TestOnlyPlainFilesAndKnownArchivesAreReadable(t *testing.T) {
	for path, mode := range map[string]fs.FileMode{"folder": fs.ModeDir, "pipe": fs.ModeNamedPipe, "a.log.lz4": 0} {
		if Readable(path, mode) == nil {
			t.Errorf("%s is taken for readable", path)
		}
	}
	if err := Readable("a.log.gz", 0); err != nil {
		t.Error(err)
	}
}
