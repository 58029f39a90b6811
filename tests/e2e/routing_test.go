package e2e

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/tailrace-logs/tailrace/testdoubles/fakeengine"
	"github.com/tailrace-logs/tailrace/tests/harness"
)

const divertedEvents = "tailrace_indexer_diverted_events_total"

// monthlyLines has a JSON line of the app in each of count months, going back from first months ago.
func monthlyLines(app string, first, count int) string {
	var text strings.Builder
	year, month, _ := time.Now().UTC().Date()
	for i := range count {
		at := time.Date(year, month-time.Month(first+i), 15, 0, 0, 0, 0, time.UTC)
		fmt.Fprintf(&text, `{"time":%q,"app":%q,"msg":"month %d"}`+"\n", at.Format(time.RFC3339), app, first+i)
	}
	return text.String()
}

// waitForPlaces gives the index of each document by its id, once there are so many. No id may be in two indices.
func waitForPlaces(rig *harness.Rig, count int) map[string]string {
	rig.T.Helper()
	places := map[string]string{}
	rig.WaitFor(fmt.Sprint(count, " documents"), func() bool {
		for _, d := range rig.Documents() {
			if other, seen := places[d.ID]; seen && other != d.Index {
				rig.T.Fatalf("%q is in %s and in %s", d.Message, other, d.Index)
			}
			places[d.ID] = d.Index
		}
		return len(places) == count
	})
	return places
}

func TestAFileOfManyMonthsLeavesShardsForOthers(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	if rig.FakeEngine != nil {
		rig.FakeEngine.LimitShards(90)
	}
	rig.CreateTopic(2)
	rig.Patience *= 3 // a real engine makes only a few indices a second
	indexer := rig.Indexer("only", briefSessions, "checkpoint: 1h", harness.WithHTTP, "pipelines: [{steps: [json]}]").Start()
	rig.Stream("web-1", "/logs/odd.log", 0).Send(monthlyLines("a", 2, 300))
	waitForPlaces(rig, 300)
	indexer.WaitForLog("raise max_backfill_indices")
	rig.WaitFor("the metric", func() bool { return indexer.Metric(divertedEvents) >= 260 })

	rig.Stream("web-1", "/logs/archive.log", 1).Send(monthlyLines("a", 100, 36))
	rig.Stream("web-2", "/logs/live.log", 0).Send(`{"msg":"now"}` + "\n")
	before := waitForPlaces(rig, 337)
	indices, flagged := map[string]map[string]bool{}, 0
	for _, d := range rig.Documents() {
		if indices[d.Log.File.Path] == nil {
			indices[d.Log.File.Path] = map[string]bool{}
		}
		indices[d.Log.File.Path][d.Index] = true
		flagged += strings.Count(string(d.Source), "filed by its read time")
	}
	if odd, archive := len(indices["/logs/odd.log"]), len(indices["/logs/archive.log"]); odd != 41 || archive != 36 || flagged != 260 {
		t.Errorf("the odd file is in %d indices and the archive in %d; %d documents are flagged", odd, archive, flagged)
	}

	// Nothing was committed, so all is read again, now that the archive has opened months that the odd file was refused.
	indexer.Kill()
	indexer.Once()
	indexer.Succeeds("replay", "-c", "$CONFIG", "--in-place")
	indexer.Succeeds("verify", "-c", "$CONFIG")
	if after := waitForPlaces(rig, 337); !maps.Equal(before, after) {
		t.Error("documents have moved")
	}
}

func TestValuesPastTheLimitAreReportedAndEachMonthHasItsOwn(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.CreateTopic(1)
	indexer := rig.Indexer("only", harness.WithHTTP, "pipelines: [{steps: [json], index: '$PREFIX-{app}-{yyyy.MM}', max_index_values: 1}]").Start()
	rig.Stream("web-1", "/logs/a.log", 0).Send(monthlyLines("a", 1, 1), monthlyLines("b", 1, 1), monthlyLines("b", 0, 1))
	waitForPlaces(rig, 3)
	for i, d := range rig.Documents() {
		if want := rig.Prefix + []string{"-a-", "-other-", "-b-"}[i]; !strings.HasPrefix(d.Index, want) {
			t.Errorf("line %d is in %s", i, d.Index)
		}
	}
	indexer.WaitForLog("raise max_index_values")
	if _, page := indexer.Get("/metrics"); !strings.Contains(page, divertedEvents+`{reason="max_index_values"} 1`) {
		t.Errorf("the metric is %v", indexer.Metric(divertedEvents))
	}
}

func TestPartitionsAreHandedOverWhileValuesWaitForTheStore(t *testing.T) {
	t.Parallel()
	const partitions = 8
	rig := harness.On(t, harness.FakeServers(t, false))
	rig.CreateTopic(partitions)
	rig.FakeEngine.OnItem(func(item fakeengine.Item) *fakeengine.Failure {
		if strings.HasPrefix(item.ID, "route/") {
			return fakeengine.ShardInactive
		}
		return nil
	})
	first := rig.Indexer("first").Start()
	for partition := range partitions {
		rig.Stream("web-1", fmt.Sprintf("/logs/%d.log", partition), partition).Send("line\n")
	}
	first.WaitForLog(fakeengine.ShardInactive.Reason)
	rig.Indexer("second").Start().WaitForLog(rig.Topic + "/")
	rig.FakeEngine.OnItem(nil)
	waitForPlaces(rig, partitions)
}
