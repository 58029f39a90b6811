package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/tests/harness"
)

func TestAgentLendsItsRightsToNoLink(t *testing.T) {
	t.Parallel()
	const stranger = 54321
	rig := harness.New(t)
	rig.Must(os.Chmod(filepath.Dir(rig.Dir), 0o755))
	rig.Append("logs/a.log", "plain\n")
	rig.Append("elsewhere/public.log", "public\n")
	rig.Must(os.Chmod(rig.Append("elsewhere/private", "private\n"), 0o600))
	rig.Append("closed/inside.log", "inside\n")
	rig.Must(os.Chmod(rig.Path("closed"), 0o700))
	links := map[string]string{"public.log": "elsewhere/public.log", "private.log": "elsewhere/private", "folder": "closed"}
	for name, target := range links {
		rig.Must(os.Symlink("../"+target, rig.Path("logs/"+name)))
	}
	agent := rig.Agent("web-1", `sources: [{name: app, paths: ["$DIR/logs/**/*.log"]}]`)
	rig.Indexer("only").Start()
	if os.Geteuid() != 0 { // only root can give a link away, and the agent's own user is trusted
		agent.Once()
		rig.WaitForMessages("plain", "public", "private", "inside")
		return
	}
	for name := range links {
		rig.Must(os.Lchown(rig.Path("logs/"+name), stranger, stranger))
	}
	agent.Start().WaitForLog("may not read")
	rig.Must(os.Chmod(rig.Append("elsewhere/hidden", "a private copy\n"), 0o600))
	rig.Must(os.Rename(rig.Path("elsewhere/hidden"), rig.Path("elsewhere/public.log.1")))
	rig.WaitFor("three refusals", func() bool { return strings.Count(agent.Log(), "may not read") == 3 })
	rig.WaitForMessages("plain", "public")
	if sent := agentStatus(rig, agent).SentBytes; sent > int64(len("plain\npublic\n")) {
		t.Errorf("it sent %d bytes", sent)
	}
}
