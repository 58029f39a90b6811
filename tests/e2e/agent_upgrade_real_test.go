//go:build real

package e2e

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/tests/harness"
)

// The servers are in-process, since what must be real here is the last release.
func TestUpgradeTakesOverTheAgentsStateAndSpool(t *testing.T) {
	t.Parallel()
	rig := harness.On(t, harness.FakeServers(t, false))
	rig.Append("logs/kept.log", "kept, before\n")
	deleted := rig.Append("logs/deleted.log", "deleted, sent\n")
	agent := rig.Agent("web-1", agentLogs).Downgrade().Start()
	indexer := rig.Indexer("only").Start()
	rig.WaitForMessages("kept, before", "deleted, sent")
	agentSays(rig, agent, "pause")
	rig.Append(deleted, "deleted, spooled\n")
	rig.Must(os.Remove(deleted))
	agent.Stop()
	if spooled, err := os.ReadDir(rig.Path("state/web-1/spool")); err != nil || len(spooled) != 1 {
		t.Fatalf("the release spooled %v: %v", spooled, err)
	}
	rig.Append("logs/kept.log", "kept, after\n")

	agent.Upgrade().Start().WaitForLog("paused until")
	agent.Kill()
	agentSays(rig, agent, "resume")
	agent.Once()
	indexer.Stop()
	indexer.Once()
	rig.WaitForMessages("kept, before", "kept, after", "deleted, sent", "deleted, spooled")

	before, err := os.ReadFile(rig.Path("state/web-1/state"))
	rig.Must(err)
	_, stderr, err := agent.Downgrade().Command("run", "--once", "-c", "$CONFIG")
	if err == nil || !strings.Contains(stderr, "format version 2 and this release reads up to 1") {
		t.Errorf("the release on the new state: %v, %s", err, stderr)
	}
	if after, err := os.ReadFile(rig.Path("state/web-1/state")); err != nil || !bytes.Equal(before, after) {
		t.Errorf("the release changed the new state: %v", err)
	}
}
