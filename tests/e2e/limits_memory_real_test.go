//go:build real

package e2e

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/tests/harness"
)

// promisedMiB is twice the default limits.memory.
const promisedMiB = 256

func numberedText(count int, format string) []byte {
	var text []byte
	for i := range count {
		text = fmt.Appendf(text, format, i)
	}
	return text
}

func memoryRig(t *testing.T, partitions int) *harness.Rig {
	t.Helper()
	t.Parallel()
	rig := harness.New(t)
	rig.Patience *= 2 // these tests take many seconds of CPU
	rig.CreateTopic(partitions)
	return rig
}

func indexWithinPromise(t *testing.T, indexer *harness.Program, besideMiB int) {
	t.Helper()
	usage := indexer.CapMemory(promisedMiB+besideMiB).MeasureOnce("--timeout", "5m")
	t.Logf("a peak of %.0f MiB, in %v of CPU", usage.PeakMiB, usage.CPU)
	if usage.PeakMiB >= float64(promisedMiB+besideMiB) {
		t.Errorf("the indexer took %.0f MiB", usage.PeakMiB)
	}
}

func TestEventsWithVeryManyKeysAreFlaggedWithinTheMemoryLimit(t *testing.T) {
	dotted := fmt.Appendf(nil, `{%s"msg":"short"}`, numberedText(38_000, `"%x.b.c.d.e.f.g.h.i":1,`))
	for name, c := range map[string]struct {
		step         string
		files, lines int
		line         []byte
	}{
		"dotted JSON keys":   {"json", 1, 24, dotted},
		"in many partitions": {"json", 48, 1, dotted},
		"array elements":     {"json", 1, 24, fmt.Appendf(nil, `{"a":[%s1]}`, bytes.Repeat([]byte("1,"), 500_000))},
		"logfmt":             {"logfmt", 1, 24, numberedText(38_000, ` %x.b.c.d.e.f.g.h.i=1`)[1:]},
		"structured data":    {"syslog", 1, 24, fmt.Appendf(nil, `<13>1 - h app - - [id%s] short`, numberedText(38_000, ` %x.b.c.d.e.f=""`))},
	} {
		t.Run(name, func(t *testing.T) {
			rig := memoryRig(t, c.files)
			sendToEach(rig, manyStreams(rig, c.files, c.files), bytes.Repeat(slices.Concat(c.line, []byte("\n")), c.lines))
			indexWithinPromise(t, rig.Indexer("only", "pipelines: [{steps: ["+c.step+"]}]"), 0)
			documents := rig.Documents()
			if len(documents) != c.files*c.lines {
				t.Errorf("got %d documents for %d lines", len(documents), c.files*c.lines)
			}
			for _, d := range documents {
				if d.Message != string(c.line) || !bytes.Contains(d.Source, []byte("field limit: the event has more than")) {
					t.Fatalf("a document lacks its text or its flag: …%s", d.Source[max(0, len(d.Source)-500):])
				}
			}
		})
	}
}

// Each file fills its 4 MiB of waiting groups. The second run must load every state again, to close a group in each.
func TestOpenGroupsOfManyFilesStayWithinTheMemoryLimit(t *testing.T) {
	const files, keys = 96, 40_000
	for _, partitions := range []int{1, files} {
		t.Run(fmt.Sprint(partitions, " partitions"), func(t *testing.T) {
			rig := memoryRig(t, partitions)
			// All groups are held and saved alike, and the filter spares the test an index of four million documents.
			indexer := rig.Indexer("only", `pipelines: [{correlate: {key: 'order=(?P<order.id>\w+)', timeout: 1h}, keep: {contains: "9999 "}}]`)
			streams := manyStreams(rig, files, partitions)
			sendToEach(rig, streams, numberedText(keys, "order=%d placed\n"))
			indexWithinPromise(t, indexer, 0)
			sendToEach(rig, streams, []byte("order=39999 paid\norder=9999 paid\n"))
			indexWithinPromise(t, indexer, 0)
			// The limit for one file has closed the older group, however much memory there is.
			want := []string{"order=9999 placed", "order=19999 placed", "order=29999 placed", "order=39999 placed\norder=39999 paid", "order=9999 paid"}
			rig.WaitForMessages(slices.Repeat(want, files)...)
		})
	}
}

func TestLongOpenEventsOfManyFilesStayWithinTheMemoryLimit(t *testing.T) {
	const files = 128
	rig := memoryRig(t, 4)
	indexer := rig.Indexer("only", `pipelines: [{multiline: {start: '^\S'}, keep: {contains: " last"}, steps: [remove: message]}]`)
	streams := manyStreams(rig, files, 4)
	sendToEach(rig, streams, []byte("failed\n"+strings.Repeat(" at "+strings.Repeat("x", 1000)+"\n", 1000)))
	indexWithinPromise(t, indexer, 0)
	sendToEach(rig, streams, []byte(" last\n"))
	indexWithinPromise(t, indexer, 0)
	documents := rig.Documents()
	if len(documents) != files || slices.ContainsFunc(documents, func(d harness.Document) bool { return d.Log.Offset != 0 }) {
		t.Errorf("got %d documents; want one from the start of each of %d files", len(documents), files)
	}
}

func TestALargeTableIsHeldOnceForAllPipelines(t *testing.T) {
	rig := memoryRig(t, 1)
	text := slices.Concat([]byte("host,team,site,owner\n"), numberedText(2_000_000, "host-%07d.example.com,payments,oslo,kim.bergström\n"))
	rig.Append("teams.csv", string(text))
	const lookup = "lookup: {file: $DIR/teams.csv, field: message, key: host"
	indexer := rig.Indexer("only", fmt.Sprintf(`pipelines:
  - {match: {source: a}, steps: [%[1]s}]}
  - {match: {source: b}, steps: [%[1]s, columns: {site: city}}]}
  - {steps: [%[1]s, columns: {team: service.team}}]}`, lookup))
	rig.Stream("web-1", "/logs/a.log", 0).Send("HOST-1999999.example.com\n")
	indexWithinPromise(t, indexer, len(text)>>20)
	if d := rig.Documents(); len(d) != 1 || !bytes.Contains(d[0].Source, []byte(`"service":{"team":"payments"}`)) {
		t.Errorf("got %v", d)
	}
}
