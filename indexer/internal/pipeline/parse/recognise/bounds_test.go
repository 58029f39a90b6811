package recognise

import (
	"slices"
	"strings"
	"testing"
)

// regroup gives the lines with a tilde between events, as testdata/events.txt has them.
func regroup(lines []string) (marked []string) {
	var event [][]byte
	previous := func() []byte { return event[len(event)-1] }
	open := func() ([]byte, int) { return event[0], len(event) }
	for _, line := range lines {
		if len(event) > 0 && Starts([]byte(line), previous, open) {
			marked = append(marked, "~")
			event = nil
		}
		event = append(event, []byte(line))
		marked = append(marked, line)
	}
	return marked
}

func TestEventsWithColoursOrTrailingSpaces(t *testing.T) {
	for _, colour := range [][2]string{{"", ""}, {"", " \t"}, {"\x1b[1;31m", "\x1b[0m\x1b[K"}} {
		var lines, want []string
		for _, line := range linesOf(t, "testdata/events.txt") {
			if line != "~" {
				line = colour[0] + line + colour[1]
				lines = append(lines, line)
			}
			want = append(want, line)
		}
		got := regroup(lines)
		for i := range min(len(got), len(want)) {
			if got[i] != want[i] {
				t.Fatalf("line %d: got %q, want %q, after %q", i+1, got[i], want[i], got[i-1])
			}
		}
	}
}

func TestARecordTakesOnlySoManyPlainLines(t *testing.T) {
	got := regroup(append([]string{"2026-12-01 08:00:00 starting"}, slices.Repeat([]string{"copied a file"}, maxMessageLines+9)...))
	if first, events := slices.Index(got, "~"), 1+strings.Count(strings.Join(got, ""), "~"); first != maxMessageLines || events != 11 {
		t.Errorf("got %d events, the first of %d lines", events, first)
	}
}

func TestATraceOfAnyLengthStaysWhole(t *testing.T) {
	frames := slices.Repeat([]string{"\tat a.B.c(B.java:1)", "Caused by: a.BException: no"}, maxMessageLines)
	if got := regroup(append([]string{"2026-12-01 08:00:00 ERROR failed"}, frames...)); slices.Contains(got, "~") {
		t.Errorf("it is cut after %d lines", slices.Index(got, "~"))
	}
}

func judge(line []byte, last func() []byte, open Open) (h Header) {
	Starts(line, last, open)
	Interrupts(line, last, open)
	anyLanguage.Starts(line, last, open)
	h.ReadEvent(line)
	if h.Stamp.Certainty == Sure {
		h.Stamp.Standard(make([]byte, 0, maxHeader))
	}
	return h
}

func sampleLines(tb testing.TB) []string {
	lines := linesOf(tb, "testdata/events.txt")
	for _, row := range linesOf(tb, "testdata/headers.txt") {
		if _, line, isCase := strings.Cut(row, " ← "); isCase {
			lines = append(lines, line)
		}
	}
	return lines
}

func TestNothingIsAllocated(t *testing.T) {
	var previous []byte
	last := func() []byte { return previous }
	open := func() ([]byte, int) { return previous, 1 }
	for _, text := range sampleLines(t) {
		line := []byte(text)
		if count := testing.AllocsPerRun(10, func() { judge(line, last, open) }); count > 0 {
			t.Errorf("%s allocates %v times", text, count)
		}
		previous = line
	}
}

func FuzzLines(f *testing.F) {
	previous := ""
	for _, line := range sampleLines(f) {
		f.Add([]byte(line), []byte(previous))
		previous = line
	}
	f.Fuzz(func(t *testing.T, line, previous []byte) {
		h := judge(line, func() []byte { return previous }, func() ([]byte, int) { return previous, 1 })
		if h.Stamp.Certainty == ifLevel || (h.Kind == Plain && (h.Level != nil || h.Stamp.Certainty != Absent)) {
			t.Errorf("%q gives %+v", line, h)
		}
		if !HasColours(line) && !BeginsRecord(line) && Read(line).Kind != Plain && !Read(line).sequel {
			t.Errorf("only Read finds a record in %q", line)
		}
	})
}
