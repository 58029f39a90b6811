package table

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"strings"
	"testing"
	"testing/iotest"
	"time"
	"weak"

	"go.uber.org/zap"
	"golang.org/x/text/encoding/unicode"
)

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func byFirstColumn(path string) (*Table[Sheet, Index], error) {
	return Open(path, CSV(','), func(s *Sheet) (*Index, error) { return s.Index(0), nil }, zap.NewNop())
}

func mustOpen(t *testing.T, path string) *Table[Sheet, Index] {
	t.Helper()
	opened, err := byFirstColumn(path)
	if err != nil {
		t.Fatal(err)
	}
	return opened
}

func find(x *Index, key string) string { return fmt.Sprintf("%s", x.Find([]byte(key), new(Scratch))) }

func manyRows(count int) string {
	var text strings.Builder
	text.WriteString("host,team,site\n")
	for i := range count {
		fmt.Fprintf(&text, "Web-%d.example.com,team-%d,site-%d\n", i, i%500, i%20)
	}
	return text.String()
}

func waitFor(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}

func TestEveryRowOfALargeTableIsFound(t *testing.T) {
	const rows = 100_000
	x := mustOpen(t, write(t, filepath.Join(t.TempDir(), "t.csv"), manyRows(rows)+"ÄRZTE,é\n,nobody\n")).Get()
	for i := range rows {
		if got, want := find(x, fmt.Sprintf("wEB-%d.example.com", i)), fmt.Sprintf("[Web-%d.example.com team-%d site-%d]", i, i%500, i%20); got != want {
			t.Fatalf("got %s; want %s", got, want)
		}
	}
	for key, want := range map[string]string{"ärzte": "[ÄRZTE é]", "": "[]", "web-": "[]", "host": "[]"} {
		if got := find(x, key); got != want {
			t.Errorf("%q gave %s; want %s", key, got, want)
		}
	}
}

func TestATableTakesAboutItsSizeOnceAndBesideTheMemoryLimit(t *testing.T) {
	t.Setenv("GOMEMLIMIT", "")
	text := manyRows(300_000)
	path, size := write(t, filepath.Join(t.TempDir(), "t.csv"), text), int64(len(text))
	measure := func() (live, scanned int64) {
		runtime.GC()
		samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
		metrics.Read(samples)
		return int64(samples[0].Value.Uint64()), int64(samples[1].Value.Uint64())
	}
	const ceiling = 192 << 20
	mustOpen(t, write(t, filepath.Join(t.TempDir(), "small.csv"), "a,b\n"))
	freed := func() bool {
		runtime.GC()
		return debug.SetMemoryLimit(-1) == ceiling
	}
	waitFor(t, "earlier tables to be freed", freed)
	liveBefore, scannedBefore := measure()
	tables := []*Table[Sheet, Index]{mustOpen(t, path), mustOpen(t, path), mustOpen(t, path)}
	live, scanned := measure()
	if held := live - liveBefore; held < size || held > size*3/2 || scanned-scannedBefore > size/100 {
		t.Errorf("a file of %d bytes takes %d, of which the collector scans %d", size, held, scanned-scannedBefore)
	}
	if raised := debug.SetMemoryLimit(-1) - ceiling; raised < size || raised > size*3/2 {
		t.Errorf("a file of %d bytes raised the collector's ceiling by %d", size, raised)
	}
	runtime.KeepAlive(tables)
	waitFor(t, "the ceiling to fall once no rules use the table", freed)
}

func TestAnIdleTableLetsGoOfTheFormerContent(t *testing.T) {
	path := write(t, filepath.Join(t.TempDir(), "t.csv"), "host,team\na,old\n")
	busy, idle := mustOpen(t, path), mustOpen(t, path)
	former := weak.Make(busy.Get().sheet)
	write(t, path, "host,team\na,newer\n")
	waitFor(t, "the new content", func() bool { return find(busy.Get(), "a") == "[a newer]" })
	runtime.GC()
	if former.Value() != nil || idle.Get() != busy.Get() {
		t.Error("the table is held twice")
	}
}

func TestNewRulesReadATableAgainOnlyIfItsBytesHaveChanged(t *testing.T) {
	path := filepath.Join(t.TempDir(), "t.csv")
	replace := func(text string, modified int64) *Table[Sheet, Index] {
		if err := os.Chtimes(write(t, path, text), time.Time{}, time.Unix(modified, 0)); err != nil {
			t.Fatal(err)
		}
		return mustOpen(t, path)
	}
	first := replace("host,team\na,one\n", 1)
	before := first.Get()
	if replace("host,team\na,one\n", 2).Get() != before {
		t.Error("the same bytes were read into a second table")
	}
	if got := find(replace("host,team\na,two\n", 2).Get(), "a"); got != "[a two]" {
		t.Errorf("a change that kept the file's size and time gave %s", got)
	}
	runtime.KeepAlive(first)
}

func TestLineEndsAndEncodingsChangeNothing(t *testing.T) {
	const text = "host,team\n\na,\"é\nb\"\nc,d\n"
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	for _, saved := range []string{text, "\ufeff" + text, wide, strings.ReplaceAll(text, "\n", "\r\n"), strings.ReplaceAll(text, "\n", "\r")} {
		sheet, err := readCSV(iotest.OneByteReader(strings.NewReader(saved)), ',')
		if err != nil {
			t.Fatalf("%q: %v", saved, err)
		}
		got := fmt.Sprint(sheet.Header)
		for place, row := range sheet.Rows() {
			got += fmt.Sprintf(" %d%s", place.Line, row)
		}
		if got != "[host team] 3[a é\nb] 5[c d]" {
			t.Errorf("%q gave %q", saved, got)
		}
	}
}

func TestAnUnusableFileIsRefused(t *testing.T) {
	dir := t.TempDir()
	huge := write(t, filepath.Join(dir, "huge.csv"), "host,team\n")
	if err := os.Truncate(huge, 1e9); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{
		huge:                             "it has 954 MiB and the limit is 512 MiB",
		dir:                              "not a regular file",
		filepath.Join(dir, "absent.csv"): "cannot read it",
		write(t, filepath.Join(dir, "empty.csv"), "\n"):                                  "the file is empty",
		write(t, filepath.Join(dir, "latin.csv"), "host,team\na,caf\xe9\n"):              "not in UTF-8",
		write(t, filepath.Join(dir, "nul.csv"), "h\x00,\x00t\x00"):                       "not in UTF-8",
		write(t, filepath.Join(dir, "quote.csv"), "host,team\na,b\n\""+manyRows(50_000)): "the row after line 2 is longer than the limit of 1 MiB",
	} {
		if _, err := byFirstColumn(path); !strings.Contains(fmt.Sprint(err), want) || !strings.Contains(err.Error(), path) {
			t.Errorf("%s gave %v; want %s", path, err, want)
		}
	}
}
