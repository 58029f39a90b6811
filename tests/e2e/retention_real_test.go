//go:build real

package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/tests/harness"
)

func TestRetentionKnowsPromotedAliasesAndIsNotUndoneByAReplay(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	old := shipAged(rig, "shop")
	indexer := rig.Indexer("only", "pipelines: ["+dailyPipeline("shop", "{source}", "")+"]")
	indexer.Once()
	indexer.Configure("pipelines: [" + dailyPipeline("shop", "{source}", ", retention: 30 days") + "]")
	indexer.Succeeds("replay", "-c", "$CONFIG", "--prefix", "v2-")
	indexer.Succeeds("promote", "-c", "$CONFIG", "--prefix", "v2-")
	wantLines(t, indexer.Succeeds("expire", "-c", "$CONFIG"), rig, "Deleted the index $PREFIX-shop-"+old+" (an alias of v2-$PREFIX-shop-"+old+"), with 1 document.")
	rig.WaitForMessages("recent shop")

	indexer.Succeeds("replay", "-c", "$CONFIG", "--prefix", "back-")
	wantLines(t, indexer.Succeeds("expire", "-c", "$CONFIG"), rig, "Nothing is past its retention.")
	var back map[string]any
	rig.Request("GET", "/back-"+rig.Prefix+"-shop-"+old, "", &back)
	if len(back) != 1 {
		t.Errorf("a replay with a prefix has not brought the day back: %v", back)
	}
	if slices.ContainsFunc(indicesOf(rig), func(name string) bool { return strings.HasSuffix(name, old) }) {
		t.Errorf("the live indices are %v", indicesOf(rig))
	}
}

func TestVerifyLeavesOutWhatHasExpired(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.CreateTopic(1)
	stream := rig.Stream("web", "/var/log/app.log", 0)
	sendLate(rig, stream, 50, 50, "expired")
	sendLate(rig, stream, 2, 2, "kept")
	indexer := rig.Indexer("only", "pipelines: ["+dailyPipeline("app", "app", "")+"]")
	indexer.Once()
	indexer.Configure("pipelines: [" + dailyPipeline("app", "app", ", retention: 30 days") + "]")
	sendLate(rig, stream, 1, 1, "kept too")
	indexer.Once()
	sendLate(rig, stream, 60, 60, "refiled")
	sendLate(rig, stream, 60, 1, "late")
	indexer.Once()
	indexer.Succeeds("verify", "-c", "$CONFIG")
	rig.WaitForMessages("kept", "kept too", "refiled", "late")
}
