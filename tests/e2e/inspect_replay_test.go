package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/tests/harness"
)

func TestDryRunCountsAndWritesNothing(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.CreateTopic(1)
	rig.Stream("web-1", "/a.log", 0).Send(`{"team":"pay"}` + "\n" + `{"team":"pay"}` + "\n" + `{"team":"ops"}` + "\nno JSON\nnoise\n")
	indexer := rig.Indexer("only", "pipelines: [{steps: [{json: {}}], drop: {contains: [noise]}, index: '$PREFIX-{team}'}]")
	wantPrinted(t, inspect(t, indexer, true, "replay", "--prefix=v2-", "--dry-run"),
		"Records to read: 1\nSelected: 59 B in 1 file\nEvents that are blank or that a rule drops: 1\n",
		"2             0  v2-"+rig.Prefix+"-pay\n", "1             0  v2-"+rig.Prefix+"-ops\n", "1             1  v2-"+rig.Prefix+"-other\n",
		`"team":"ops"`, `"message":"no JSON"`)
	var indices map[string]any
	rig.Request(http.MethodGet, "/*$PREFIX*?expand_wildcards=all", "", &indices)
	delete(indices, rig.Prefix+"_state") // any command that looks for a replay makes it
	var state struct{ Hits struct{ Hits []any } }
	rig.Request(http.MethodPost, "/$PREFIX_state/_refresh", "", nil)
	rig.Request(http.MethodPost, "/$PREFIX_state/_search", "{}", &state)
	if len(indices)+len(state.Hits.Hits) > 0 {
		t.Errorf("it made the indices %v and the state %v", indices, state.Hits.Hits)
	}
}

func TestRateHoldsFromTheFirstFetch(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.CreateTopic(1)
	const linesPerChunk = 100
	stream := rig.Stream("web-1", "/a.log", 0)
	for range 5 {
		stream.Send(strings.Repeat(strings.Repeat("x", 999)+"\n", linesPerChunk))
	}
	indexer := rig.Indexer("live")
	indexer.Once()
	rig.Request(http.MethodDelete, "/"+rig.Documents()[0].Index, "", nil)
	indexer.Launch("replay", "-c", "$CONFIG", "--in-place", "--rate=1KB/s")
	rig.WaitFor("the first documents", func() bool { return rig.Count() >= linesPerChunk })
	indexer.Kill()
	if written := rig.Count(); written != linesPerChunk {
		t.Errorf("it wrote %d documents at once, and one chunk has %d", written, linesPerChunk)
	}
}
