package e2e

import (
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/tailrace-logs/tailrace/tests/audit"
	"github.com/tailrace-logs/tailrace/tests/harness"
)

const agentLogs = `sources: [{name: app, paths: [$DIR/logs/*.log]}]`

func numberedLines(tag string, count int) (text string, lines []string) {
	for i := range count {
		lines = append(lines, fmt.Sprint(tag, " ", i))
	}
	return strings.Join(lines, "\n") + "\n", lines
}

func TestAgentNeedsNoConfig(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.Append("logs/a.log", "one\nunterminated")
	agent := rig.Agent("unused")
	for range 2 {
		_, _, err := agent.Command("run", "--once", "--brokers", "$BROKER", "--topic", "$TOPIC", "--state-dir", "state", "logs/*.log")
		rig.Must(err)
	}
	rig.Indexer("only").Once()
	if d := rig.WaitForMessages("one", "unterminated")[0]; d.Log.File.Path != rig.Path("logs/a.log") || !strings.Contains(d.Index, "-default-") {
		t.Errorf("got %+v", d)
	}
	if status, _, err := agent.Command("status", "--state-dir", "state"); err != nil || !strings.Contains(status, "stopped. 1 file, 0 B behind") {
		t.Errorf("status: %v\n%s", err, status)
	}
}

func TestAgentMendsHalfALineAcrossARestartAndARotation(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	path := rig.Append("logs/a.log", "one\nhal")
	agent := rig.Agent("web-1", agentLogs).Start()
	rig.Indexer("only").Start()
	rig.WaitForMessages("one", "hal")
	agent.Kill()
	rig.Append(path, "f\n")
	var archive strings.Builder
	packer := gzip.NewWriter(&archive)
	fmt.Fprint(packer, "one\nhalf\n")
	rig.Must(packer.Close())
	rig.Append(path+".1.gz", archive.String())
	rig.Must(os.Remove(path))
	rig.Append(path, "new\n")
	agent.Start()
	rig.WaitForMessages("one", "half", "new")
	rig.Append(path, "written just before the signal\n")
	agent.Stop()
	rig.WaitForMessages("one", "half", "new", "written just before the signal")
}

func TestAgentShipsAHugeLineInFlatMemory(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.Append("logs/a.log", "first\n")
	for range 20 {
		rig.Append("logs/a.log", strings.Repeat("中", 10<<20/3))
	}
	rig.Append("logs/a.log", "\nlast\n")
	agent := rig.Agent("web-1", agentLogs)
	if usage := agent.MeasureOnce(); usage.PeakMiB > 48 {
		t.Errorf("a line of 200 MiB took %.0f MiB", usage.PeakMiB)
	}
	if status := agentStatus(rig, agent); status.Entries[0].Offset != 11+20*(10<<20/3*3)+1 {
		t.Errorf("%+v", status)
	}
}

func TestAgentShipsThousandsOfFilesUnderALowLimitOfDescriptors(t *testing.T) {
	t.Parallel()
	rig := harness.NewWithLinks(t)
	agent := rig.Agent("web-1", agentLogs)
	agent.Wrapper = []string{"sh", "-c", `ulimit -n 256; exec "$@"`, "sh"}
	rig.KafkaLink.Down()
	var files []audit.File
	for i := range 5000 {
		files = append(files, audit.File{Host: "web-1", Path: rig.Append(fmt.Sprint("logs/f", i, ".log"), fmt.Sprintln("line of", i))})
	}
	agent.Start().WaitForLog("not available")
	rig.KafkaLink.Up()
	rig.Indexer("only").Start()
	rig.Verify(files...)
	if strings.Contains(agent.Log(), "too many open files") {
		t.Error("it ran out of descriptors")
	}
}

func TestAgentDoesNotShipItsOwnLog(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.Append("logs/a.log", "one\n")
	agent := rig.Agent("web-1", agentLogs)
	agent.Wrapper = []string{"sh", "-c", `echo earlier >>logs/agent.log; exec "$@" 2>>logs/agent.log`, "sh"}
	agent.Once()
	rig.Indexer("only").Once()
	rig.WaitForMessages("one")
}

func TestAgentShipsAnUnreadableFileOnceItIsReadable(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	closed := rig.Append("logs/closed.log", "later\n")
	rig.Append("logs/a.log", "one\n")
	rig.Must(os.Chmod(closed, 0))
	rig.Must(syscall.Mkfifo(rig.Path("logs/pipe.log"), 0o644))
	agent := rig.Agent("web-1", agentLogs)
	if os.Geteuid() == 0 {
		agent.Wrapper = []string{"setpriv", "--bounding-set=-dac_override,-dac_read_search"}
	}
	if agent.Start("--once").Wait() == nil {
		t.Error("--once succeeded with a file that it could not read")
	}
	agent.Start().WaitForLog("permission denied")
	rig.Indexer("only").Start()
	rig.WaitForMessages("one")
	status, _, err := agent.Command("status", "-c", "$CONFIG")
	if err != nil || !strings.Contains(status, "closed.log (permission denied") || !strings.Contains(status, "pipe.log (it is a pipe") {
		t.Errorf("status: %v\n%s", err, status)
	}
	rig.Must(os.Chmod(closed, 0o644))
	rig.WaitForMessages("one", "later")
}

func TestAgentGivesTheSpaceOfDeletedFilesBackDuringAnOutage(t *testing.T) {
	t.Parallel()
	rig := harness.NewWithLinks(t)
	rig.KafkaLink.Down()
	text, want := numberedLines("unsent", 1000)
	path := rig.Append("logs/a.log", text)
	agent := rig.Agent("web-1", `sources: [{name: app, paths: [$DIR/logs/*.log], close_deleted: 1s}]`).Start()
	agent.WaitForLog("not available")
	rig.WaitFor("the file to be opened", func() bool {
		entries := agentStatus(rig, agent).Entries
		return len(entries) == 1 && entries[0].State == "shipping"
	})
	rig.Must(os.Remove(path))
	rig.WaitFor("the file to be spooled", func() bool { return agentStatus(rig, agent).Entries[0].State == "spooled" })
	descriptors, err := filepath.Glob(fmt.Sprint("/proc/", agent.Pid(), "/fd/*"))
	rig.Must(err)
	for _, descriptor := range descriptors {
		if target, _ := os.Readlink(descriptor); strings.HasPrefix(target, path) {
			t.Errorf("it still holds %s", target)
		}
	}
	agent.Kill()
	rig.KafkaLink.Up()
	agent.Once()
	rig.Indexer("only").Once()
	rig.WaitForMessages(want...)
}
