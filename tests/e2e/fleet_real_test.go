//go:build real

package e2e

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/tests/harness"
)

func TestAKilledAgentTurnsSilentAndItsNeighbourDoesNot(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.Append("a.log", "")
	rig.Agent("alive", fleetSources).Start()
	victim, indexer := rig.Agent("killed", fleetSources).Start(), rig.Indexer("only", harness.WithHTTP).Start()
	indexer.WaitForHosts(2, "ok")
	victim.Kill()
	rig.Append("a.log", strings.Repeat("line\n", 1000))
	indexer.WaitForHosts(1, "silent")
	if view := indexer.Fleet(""); hostStates(view) != "killed silent, alive ok" || len(view.Notices) > 0 {
		t.Errorf("the view is %+v", view)
	}
}

func TestAlertRules(t *testing.T) {
	t.Parallel()
	for _, args := range [][]string{{"check", "rules", monitoringDir + "alerts.yaml"}, {"test", "rules", "testdata/alerts_test.yaml"}} {
		if output, err := exec.CommandContext(t.Context(), "promtool", args...).CombinedOutput(); err != nil {
			t.Errorf("promtool %v: %v\n%s", args, err, output)
		}
	}
}
