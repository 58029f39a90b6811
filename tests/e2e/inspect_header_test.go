package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/tests/harness"
)

func TestAReplayFromAFilesMiddleRecoversItsHeader(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.CreateTopic(1)
	stream := rig.Stream("web-1", "/a.csv", 0)
	sendAged(rig, stream, 30, "message,level\nold,INFO\n")
	sendAged(rig, stream, 10, "new,WARN\n")
	indexer := rig.Indexer("live", "pipelines: [{steps: [csv: {columns: [log.level, message], header: true}]}]")
	indexer.Once()
	index := rig.WaitForMessages("old", "new")[0].Index
	wantPrinted(t, inspect(t, indexer, true, "verify", "--from=20m"), "whose header it lacks", agrees)
	rig.Request(http.MethodDelete, "/"+index, "", nil)
	inspect(t, indexer, true, "replay", "--in-place", "--from=20m")
	if d := rig.WaitForMessages("new")[0]; d.Log.Level != "WARN" || strings.Contains(string(d.Source), "error") {
		t.Errorf("got %s", d.Source)
	}
}
