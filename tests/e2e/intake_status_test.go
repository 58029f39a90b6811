package e2e

import (
	"fmt"
	"io"
	"net"
	"strings"
	"syscall"
	"testing"

	"github.com/tailrace-logs/tailrace/tests/harness"
)

func TestAFailingSourceIsShownAndItsConnectionsOutlastAReload(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	taken := harness.Listen(t)
	sources := func(team string) string {
		return fmt.Sprintf("{http: '127.0.0.1:0', sources: [{name: devices, syslog: {tcp: '%s'}, labels: {team: %s}}]}", taken.Addr(), team)
	}
	agent := rig.Agent("web-1", sources("a")).Start()
	agent.WaitForMetric("tailrace_agent_source_failing", 1)
	if status := agentSays(rig, agent, "status"); !strings.Contains(status, "Fault: source devices is failing") {
		t.Errorf("the status is %s", status)
	}
	rig.Must(taken.Close())
	rig.WaitFor("the fault to end", func() bool { return agentStatus(rig, agent).Entries[0].State == "idle" })

	sender, err := net.Dial("tcp", taken.Addr().String())
	rig.Must(err)
	defer sender.Close()
	say := func(text string) {
		_, err := io.WriteString(sender, "<14>1 - fw-1 app - - - "+text+"\n")
		rig.Must(err)
	}
	describe := func(d harness.Document) string {
		return fmt.Sprint(d.Message, " ", strings.Contains(string(d.Source), `"team":"b"`))
	}
	rig.Indexer("only").Start()
	say("one")
	rig.WaitForDocuments(describe, "one false")
	agent.Configure(sources("b"))
	agent.Signal(syscall.SIGHUP)
	agent.WaitForLog("reloaded")
	agentSays(rig, agent, "pause", "devices")
	say("two")
	rig.WaitFor("a backlog", func() bool { return agentStatus(rig, agent).Entries[0].Behind > 0 })
	agent.Stop()
	if status := agent.Succeeds("status", "--state-dir", rig.Path("state/web-1")); !strings.Contains(status, "devices  paused") {
		t.Errorf("the status is %s", status)
	}
	agentSays(rig, agent, "resume")
	agent.Once()
	rig.WaitForDocuments(describe, "one false", "two true")
}
