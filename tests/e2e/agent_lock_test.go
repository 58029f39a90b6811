package e2e

import (
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/tests/harness"
)

// Either may get the state folder's lock first.
func TestAgentStartsBesideACommandOnItsState(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.Append("a.log", "one\n")
	agent := rig.Agent("web-1", fleetSources)
	agent.Once()
	for range 10 {
		agent.Succeeds("pause", "-c", "$CONFIG")
		agent.Start().Succeeds("resume", "-c", "$CONFIG")
		rig.WaitFor("the agent to answer", func() bool {
			return strings.Contains(agent.Succeeds("status", "-c", "$CONFIG", "--json"), `"running":true`)
		})
		agent.Stop()
	}
}
