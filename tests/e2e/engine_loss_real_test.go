//go:build real

package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/tests/harness"
)

func TestAPromoteAndItsUndoAreNotTakenForALoss(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.CreateTopic(1)
	stream, indexer := rig.Stream("web-1", "/a.log", 0), rig.Indexer("live", quickGroup)
	var lines []string
	index := func(line string) {
		lines = append(lines, line)
		stream.Send(line + "\n")
		indexer.Once()
	}
	index("first")
	indexer.Succeeds("replay", "-c", "$CONFIG", "--prefix", "v2-")
	for _, flags := range [][]string{nil, {"--undo"}, nil, {"--delete-old"}} {
		indexer.Succeeds(promoteWith(flags...)...)
		index("after promote " + strings.Join(flags, ""))
	}
	if refillCommand.MatchString(indexer.Log()) {
		t.Fatal("a loss was reported")
	}
	rig.Request(http.MethodDelete, "/"+rig.WaitForMessages(lines...)[0].Index, "", nil)
	indexer.Once()
	indexer.WaitForLog("was deleted")
	indexer.Succeeds(strings.Fields(refillCommand.FindStringSubmatch(indexer.Log())[1])...)
	rig.WaitForMessages(lines...)
}
