//go:build real

package e2e

import (
	"testing"

	"github.com/tailrace-logs/tailrace/tests/harness"
)

func TestVerifyFollowsAReplayThroughItsPromote(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.CreateTopic(1)
	s, indexer := rig.Stream("web-1", "/a.log", 0), rig.Indexer("only", eachLine)
	s.Send("Old\nCut\n at a\n")
	indexer.Once()
	trimTopic(t, rig)
	s.Send(" at b\nNew\n at c\nOpen\n")
	indexer.Once()
	indexer.Configure(traceRules)
	wantPrinted(t, inspect(t, indexer, false, "verify"), "0 missing, 1 extra, 1 different", "other rules")
	inspect(t, indexer, true, "replay", "--prefix=v2-")
	s.Send(" at d\nAfter\n")
	wantPrinted(t, inspect(t, indexer, true, "verify", "--prefix=v2-"), "yet to read 1 record,", "Compared 2 documents", agrees)

	indexer.Start()
	rig.WaitForCheckpoint()
	inspect(t, indexer, true, "promote", "--prefix=v2-")
	wantPrinted(t, inspect(t, indexer, true, "verify"), "Compared 3 documents", agrees)
}
