//go:build real && linux

package e2e

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tailrace-logs/tailrace/tests/harness"
)

func mountAt(t *testing.T, rig *harness.Rig, name, kind, options string) {
	t.Helper()
	rig.Must(os.MkdirAll(rig.Path(name), 0o755))
	rig.Must(syscall.Mount(kind, rig.Path(name), kind, 0, options))
	t.Cleanup(func() { _ = syscall.Unmount(rig.Path(name), syscall.MNT_DETACH) })
}

func TestAFileThatIsCopiedUpWhileTheAgentIsStopped(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	long, want := numberedLines("long", 200)
	rig.Append("lower/long.log", long)
	rig.Append("lower/short.log", "short\n")
	rig.Append("lower/chmod.log", "chmod\n")
	rig.Must(os.Mkdir(rig.Path("upper"), 0o755))
	rig.Must(os.Mkdir(rig.Path("work"), 0o755))
	mountAt(t, rig, "logs", "overlay", fmt.Sprintf("lowerdir=%s,upperdir=%s,workdir=%s", rig.Path("lower"), rig.Path("upper"), rig.Path("work")))
	agent := rig.Agent("web-1", agentLogs)
	agent.Once()
	rig.Append("logs/long.log", "longer\n")
	rig.Append("logs/short.log", "less short\n")
	rig.Must(os.Chmod(rig.Path("logs/chmod.log"), 0o600))
	agent.Once()
	rig.Indexer("only").Once()
	rig.WaitForMessages(append(want, "longer", "short", "less short", "chmod")...)
}

func TestAMissedGenerationMustHaveTheLogsOwner(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	path := rig.Append("logs/app.log", "first\n")
	agent := rig.Agent("web-1", agentLogs)
	agent.Once()
	rig.Must(os.Rename(path, path+".3"))
	rig.Append("logs/app.log.2", "missed\n")
	rig.Must(os.Chown(rig.Append("logs/app.log.1", "another user's\n"), 12345, 12345))
	rig.Append("logs/app.log", "last\n")
	agent.Once()
	rig.Indexer("only").Once()
	rig.WaitForMessages("first", "missed", "last")
	if status := agent.Succeeds("status", "-c", "$CONFIG"); !strings.Contains(status, "app.log.1 (it is named like a rotated copy, but belongs to another user") {
		t.Errorf("status:\n%s", status)
	}
}

func TestSixtyShiftingRotationsASecond(t *testing.T) {
	const kept, generations = 200, 600
	rig := harness.New(t)
	path := rig.Append("logs/app.log", "generation 0\n")
	want := []string{"generation 0"}
	rig.Agent("web-1", agentLogs).Start()
	rig.Indexer("only").Start()
	rig.WaitForMessages(want...)
	ticker := time.NewTicker(time.Second / 60)
	defer ticker.Stop()
	for n := 1; n <= generations; n++ {
		<-ticker.C
		for i := min(n, kept) - 1; i > 0; i-- {
			rig.Must(os.Rename(fmt.Sprint(path, ".", i), fmt.Sprint(path, ".", i+1)))
		}
		rig.Must(os.Rename(path, path+".1"))
		text, lines := numberedLines(fmt.Sprint("generation ", n), 5)
		rig.Append("logs/app.log", text)
		want = append(want, lines...)
	}
	rig.WaitForMessages(want...)
}
