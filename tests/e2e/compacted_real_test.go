//go:build real

package e2e

import (
	"testing"

	"github.com/tailrace-logs/tailrace/tests/harness"
)

func TestACompactedTopicIsNamedAndHoldsItsLinesBack(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	_, err := rig.Admin().CreateTopic(t.Context(), 1, 1, map[string]*string{"cleanup.policy": new("compact,delete")}, rig.Topic)
	rig.Must(err)
	rig.WaitForPartitions(1)
	rig.Append("logs/a.log", "waited\n")
	agent, indexer := rig.Agent("web-1", agentLogs), rig.Indexer("only")
	const remedy = "give it cleanup.policy=delete"
	checkConnect(t, agent, false, "FAIL  Settings of Kafka topic "+rig.Topic, remedy)
	checkConnect(t, indexer, false, remedy)
	agent.Start()
	agent.WaitForLog(remedy)

	rig.DeleteTopic()
	indexer.Start()
	rig.WaitForMessages("waited")
}
