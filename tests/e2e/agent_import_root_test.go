//go:build real

package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/tailrace-logs/tailrace/tests/harness"
)

const agentUID = 65534

var asAgentUser = []string{"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"}

// packagedHost has a registry that only root may read, and a state folder that is the agent user's.
func packagedHost(t *testing.T) (*harness.Rig, *harness.Program) {
	if os.Geteuid() != 0 {
		t.Fatal("only root can act as two users; run the tests as root, or leave these out with ARGS='-skip ByRoot'")
	}
	t.Parallel()
	rig := harness.New(t)
	log := rig.Append("logs/a.log", "old\nnew\n")
	(&registry{rig: rig}).filestream(nativeIdentity(rig, log), log, 4)
	rig.Must(os.MkdirAll(rig.Path("state/web-1"), 0o755))
	rig.Must(os.Chown(rig.Path("state/web-1"), agentUID, agentUID))
	agent := rig.Agent("web-1", agentLogs)
	for name, mode := range map[string]os.FileMode{
		filepath.Dir(rig.Dir): 0o755, rig.Dir: 0o755, agent.Config: 0o644, "filebeat": 0o750, registryLog: 0o600, "state/web-1": 0o700,
	} {
		rig.Must(os.Chmod(rig.Path(name), mode))
	}
	return rig, agent
}

func TestImportByRootLeavesTheStateToTheAgentsUser(t *testing.T) {
	rig, agent := packagedHost(t)
	agent.Wrapper = asAgentUser
	importFails(t, agent, "permission denied", "sudo")

	agent.Wrapper = nil
	rig.Must(os.Chmod(rig.Path("logs/a.log"), 0o600))
	importFails(t, agent, "the agent's user cannot read it")
	rig.Must(os.Chmod(rig.Path("logs/a.log"), 0o644))
	wantPrinted(t, agentSays(rig, agent, "import-filebeat", "filebeat"), "1 file")
	made, _ := filepath.Glob(rig.Path("state/web-1/*"))
	for _, path := range made {
		if stat := statOf(rig, path); stat.Uid != agentUID || stat.Gid == 0 {
			t.Errorf("%s belongs to %d:%d", path, stat.Uid, stat.Gid)
		}
	}

	agent.Wrapper = asAgentUser
	agent.Once()
	rig.Indexer("only").Once()
	rig.WaitForMessages("new")
}

func TestImportByRootFollowsNoLinkInTheStateFolder(t *testing.T) {
	rig, agent := packagedHost(t)
	rig.Must(os.Mkdir(rig.Path("roots"), 0o755))
	link := func(name, target string) {
		rig.Must(os.Symlink(rig.Path(target), rig.Path("state/web-1/"+name)))
		rig.Must(os.Lchown(rig.Path("state/web-1/"+name), agentUID, agentUID))
	}
	link("lock", "roots/lock")
	importFails(t, agent, "permission denied")

	link("below", "roots")
	agent.Configure(agentLogs, "state_dir: $DIR/state/web-1/below")
	importFails(t, agent, "permission denied")

	link("ca.pem", registryLog)
	agent.Configure(agentLogs, "kafka: {tls: {ca_file: $DIR/state/web-1/ca.pem}}")
	importFails(t, agent, "cannot read ca_file: permission denied")

	link("registry", "filebeat")
	agent.Configure(agentLogs)
	_, stderr, _ := agent.Command("import-filebeat", "-c", "$CONFIG", "state/web-1/registry")
	wantPrinted(t, stderr, "log.json: permission denied")

	rig.Must(os.Chmod(rig.Path("roots"), 0o775))
	agent.Configure(agentLogs, "state_dir: $DIR/roots")
	importFails(t, agent, "others may write to it")

	if made, _ := filepath.Glob(rig.Path("roots/*")); len(made) > 0 {
		t.Errorf("root wrote %v", made)
	}
}
