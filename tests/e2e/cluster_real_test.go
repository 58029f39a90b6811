//go:build real

package e2e

import (
	"testing"

	"github.com/tailrace-logs/tailrace/tests/harness"
)

func TestLinesOutliveTheFirstOfThreeBrokers(t *testing.T) {
	t.Parallel()
	rig := harness.NewCluster(t)
	rig.CreateTopic(3)
	rig.Append("a.log", "one\n")
	agent := rig.Agent("web-1", `sources: [{name: app, paths: [$DIR/*.log]}]`).Start()
	rig.Indexer("only").Start()
	rig.WaitForMessages("one")
	for i, link := range rig.BrokerLinks {
		rig.WaitFor("traffic to "+rig.Brokers[i], func() bool { return link.Sent.Load() > 0 })
	}

	rig.KillBroker(1)
	agent.Kill()
	rig.Append("a.log", "two\n")
	agent.Start()
	rig.WaitForMessages("one", "two")

	rig.StartBroker(1)
	rig.Append("a.log", "three\n")
	rig.WaitForMessages("one", "two", "three")
}
