//go:build real

package e2e

import (
	"maps"
	"net/http"
	"os"
	"slices"
	"testing"

	"github.com/tailrace-logs/tailrace/tests/harness"
)

// replayed has two lines of web-1 indexed apart, and joined by the replay v2-.
func replayed(t *testing.T, config ...string) (rig *harness.Rig, indexer *harness.Program, stream *harness.Stream, month string) {
	rig = harness.New(t)
	rig.CreateTopic(1)
	stream, indexer = rig.Stream("web-1", "/a.log", 0), rig.Indexer("live", append(config, quickGroup, wrongRules)...)
	stream.Send("[2026-11-30 08:00:00] a\n", "[2026-11-30 08:00:01] b\n")
	indexer.Once()
	indexer.Configure(append(config, quickGroup, rightRules)...)
	indexer.Succeeds("replay", "-c", "$CONFIG", "--prefix", "v2-")
	return rig, indexer, stream, rig.Documents()[0].Index
}

func promoteWith(args ...string) []string {
	return slices.Concat([]string{"promote", "-c", "$CONFIG", "--prefix", "v2-"}, args)
}

func TestPromoteRefusesAMonthThatItCannotReplaceBeforeItPausesAnyone(t *testing.T) {
	t.Parallel()
	rig, indexer, stream, month := replayed(t)
	rig.Request(http.MethodPost, "/"+month+"/_close", "", nil)
	indexer.Refuses(month+" is closed", promoteWith()...)
	rig.Request(http.MethodPost, "/"+month+"/_open?wait_for_active_shards=1", "", nil)
	rig.Request(http.MethodPut, "/"+month+"/_block/read_only", "", nil)
	_, refusal, _ := indexer.Command(promoteWith()...)
	rig.Request(http.MethodPut, "/"+month+"/_settings", `{"index.blocks.read_only": null}`, nil)
	wantPrinted(t, refusal, month+" cannot be replaced while index.blocks.read_only")
	stream.Send("[2026-11-30 08:00:02] c\n")
	indexer.Once()
	rig.Request(http.MethodPut, "/"+month+"/_block/write", "", nil)
	indexer.Succeeds(promoteWith()...)
	rig.WaitForMessages("a", "b", "c")
}

func TestAReplayOrWayBackThatLostAnIndexIsNotPromoted(t *testing.T) {
	t.Parallel()
	rig, indexer, _, month := replayed(t)
	replay := []string{"replay", "-c", "$CONFIG", "--prefix", "v2-"}
	rig.Request(http.MethodDelete, "/v2-"+month, "", nil)
	indexer.Refuses("v2-"+month+" was deleted", replay...)
	rig.Request(http.MethodPut, "/v2-"+month, "", nil)
	indexer.Refuses("v2-"+month+" was deleted", promoteWith()...)
	indexer.Succeeds(append(replay, "--discard")...)
	indexer.Succeeds(replay...)
	indexer.Succeeds(promoteWith()...)

	var kept map[string]any
	rig.Request(http.MethodGet, "/kept-*-"+month+"/_alias?expand_wildcards=all", "", &kept)
	for index := range kept {
		rig.Request(http.MethodDelete, "/"+index, "", nil)
	}
	indexer.Refuses("no whole way back", promoteWith("--undo")...)
	rig.WaitForMessages("a", "b")
}

func TestDocumentsThatWereNotReplayedOutliveAChangedType(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.CreateTopic(1)
	indexer := rig.Indexer("live", quickGroup, `pipelines: [{steps: [{regex: '^code=(?P<code>.*)|^user=(?P<user>.*)'}]}]`)
	rig.Stream("db-1", "/a.log", 0).Send("code=none\n", "user=ann\n")
	rig.Stream("web-1", "/a.log", 0).Send("code=200\n")
	indexer.Once()
	code, both := sourcesOf(rig, []string{"code=none"}), sourcesOf(rig, []string{"code=none", "user=ann"})

	indexer.Configure(quickGroup, `pipelines: [{steps: [{regex: '^code=(?P<code:long>.*)|^user=(?P<user.name>.*)'}]}]`)
	indexer.Succeeds("replay", "-c", "$CONFIG", "--prefix", "v2-", "--host", "web-1")
	indexer.Succeeds(promoteWith()...)
	if after := sourcesOf(rig, []string{"code=none", "user=ann"}); len(code) != 1 || !maps.Equal(after, code) || rig.Count() != 3 {
		t.Fatalf("want %v unchanged, and the user as text; have %v", code, sourcesOf(rig, nil))
	}
	indexer.Succeeds(promoteWith("--undo")...)
	if after := sourcesOf(rig, []string{"code=none", "user=ann"}); len(both) != 2 || !maps.Equal(after, both) {
		t.Fatalf("want %v back; have %v", both, sourcesOf(rig, nil))
	}
}

func TestCtrlCInTheSwitchLeavesNoIndexerPaused(t *testing.T) {
	t.Parallel()
	rig, indexer, stream, _ := replayed(t)
	k := newKiller(t, rig)
	if output, succeeded := k.signalAt(t, os.Interrupt, "/_clone/", "promote"); !succeeded {
		t.Fatalf("the switch was left unfinished:\n%s", output)
	}
	stream.Send("[2026-11-30 08:00:02] c\n")
	indexer.Once()
	rig.WaitForMessages("a", "b", "c")
}

func TestAKilledSwitchIsNamedAndAFailedOneLeavesTheMonthWritable(t *testing.T) {
	t.Parallel()
	rig, indexer, stream, month := replayed(t)
	newKiller(t, rig).killAt(t, "/_clone/", "promote")
	indexer.Refuses("`indexer promote --prefix v2-` has paused the indexers", promoteWith("--undo")...)
	rig.Request(http.MethodDelete, "/v2-"+month, "", nil)
	indexer.Refuses("nothing was changed", promoteWith()...)
	stream.Send("[2026-11-30 08:00:02] c\n")
	indexer.Once()
	rig.WaitForMessages("a", "b", "c")
}

func TestPromoteRefusesAnAliasOfSeveralIndices(t *testing.T) {
	t.Parallel()
	rig, indexer, _, month := replayed(t)
	rig.Request(http.MethodDelete, "/"+month, "", nil)
	rig.Request(http.MethodPut, "/$PREFIX-first", `{"aliases": {"`+month+`": {}}}`, nil)
	rig.Request(http.MethodPut, "/$PREFIX-second", `{"aliases": {"`+month+`": {"is_write_index": true}}}`, nil)
	indexer.Refuses("one index of its own, and "+month+" does not", promoteWith()...)
}
