//go:build real

package e2e

import (
	"testing"

	"github.com/tailrace-logs/tailrace/tests/harness"
)

func TestABlockedIndexHoldsUpNoOtherAndVerifyMissesNoExpiredBackfill(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	old := shipAged(rig, "audit", "shop")
	config := func(keys string) string {
		return "pipelines: [" + dailyPipeline("audit", "{source}", keys) + ", " + dailyPipeline("shop", "{source}", keys) + "]"
	}
	indexer := rig.Indexer("only", config(""))
	indexer.Once()
	indexer.Configure(config(", retention: 30 days"))
	settings := "/" + rig.Prefix + "-audit-" + old + "/_settings"
	rig.Request("PUT", settings, `{"index.blocks.read_only": true}`, nil)
	indexer.Refuses("lift the index's block", "expire", "-c", "$CONFIG")
	rig.Request("PUT", settings, `{"index.blocks.read_only": null}`, nil)
	rig.WaitForMessages("old audit", "recent audit", "recent shop")

	indexer.Succeeds("expire", "-c", "$CONFIG")
	indexer.Succeeds("verify", "-c", "$CONFIG")

	late, _ := daysAgo(40, "late shop")
	rig.Agent("db", "sources: [{name: shop, timezone: UTC, paths: ['"+rig.Append("late.log", late)+"']}]").Once()
	indexer.Refuses("Kafka and the indices disagree", "verify", "-c", "$CONFIG")
}
