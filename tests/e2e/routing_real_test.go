//go:build real

package e2e

import (
	"maps"
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/tests/harness"
)

// Each release reads again what the other has filed, with more values and months than the monthly limits allow.
func TestBothReleasesFileEventsAlikeDuringAnUpgrade(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.CreateTopic(1)
	rig.Patience *= 3 // the engine makes only a few indices a second
	indexer := rig.Indexer("only", briefSessions, "checkpoint: 1h", "pipelines: [{steps: [json], index: '$PREFIX-{app}-{yyyy.MM}', max_index_values: 1}]")
	indexer.Downgrade().Start()
	rig.Stream("web-1", "/logs/old.log", 0).Send(monthlyLines("a", 2, 44), monthlyLines("b", 0, 1))
	waitForPlaces(rig, 45)
	indexer.Kill()

	indexer.Upgrade().Start()
	indexer.WaitForLog("the monthly limits on index names begin later")
	rig.Stream("web-1", "/logs/new.log", 0).Send(monthlyLines("c", 1, 1), monthlyLines("a", 3, 44))
	before := waitForPlaces(rig, 90)
	indexer.Kill()

	indexer.Once() // The release cannot finish records under later built-in rules, so this one must.
	indexer.Downgrade().Once()
	indexer.Succeeds("verify", "-c", "$CONFIG")
	indexer.Upgrade().Refuses("written under other rules", "replay", "-c", "$CONFIG", "--in-place")
	indexer.Succeeds("verify", "-c", "$CONFIG")
	if after := waitForPlaces(rig, 90); !maps.Equal(before, after) {
		t.Error("documents have moved")
	}
	for _, d := range rig.Documents() {
		if strings.Contains(string(d.Source), `"app":"a"`) != strings.HasPrefix(d.Index, rig.Prefix+"-a-") {
			t.Errorf("%s is in %s", d.Source, d.Index)
		}
	}
}
