package e2e

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/tailrace-logs/tailrace/tests/harness"
)

// piped is an agent that ships what the test writes to it.
type piped struct {
	*exec.Cmd
	io.WriteCloser
	log strings.Builder
}

func pipeTo(rig *harness.Rig, args ...string) *piped {
	rig.T.Helper()
	p := &piped{Cmd: exec.Command(harness.Binary(rig.T, "edge-agent"), "run")}
	for _, arg := range append(args, "-") {
		p.Args = append(p.Args, rig.Expand(arg))
	}
	p.Stderr = &p.log
	var err error
	p.WriteCloser, err = p.StdinPipe()
	rig.Must(errors.Join(err, p.Start()))
	rig.T.Cleanup(func() { _ = p.Process.Kill() }) // it has usually ended
	return p
}

func (p *piped) say(text string) *piped {
	_, _ = io.WriteString(p, text) // end reports an agent that has left
	return p
}

func (p *piped) end() error {
	if err := errors.Join(p.Close(), p.Wait()); err != nil {
		return fmt.Errorf("%w: %s", err, p.log.String())
	}
	return nil
}

func TestPipesShipBesideEachOtherAndTheHostsAgent(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.Append("logs/a.log", "from a file\n")
	agent := rig.Agent("web-1", agentLogs, "labels: {env: prod}").Start()
	rig.Indexer("only").Start()
	first := pipeTo(rig, "-c", agent.Config, "--source", "job").say("\xef\xbb\xbfone\r\n")
	second := pipeTo(rig, "-c", agent.Config, "--source", "other").say("\xff\xfet\x00w\x00o\x00\r\x00\n\x00")
	rig.WaitForMessages("from a file", "one", "two")

	agentSays(rig, agent, "pause", "job")
	first.say("no newline")
	rig.Must(first.Close())
	rig.WaitFor("the paused pipe in the status", func() bool {
		return strings.Contains(strings.Join(strings.Fields(agentSays(rig, agent, "status")), " "), "job paused 8 10 -")
	})
	agentSays(rig, agent, "resume", "job")
	rig.Must(first.Wait())
	rig.Must(second.Process.Signal(syscall.SIGINT))
	if second.Wait() == nil {
		t.Error("a pipe that was stopped before its end exited 0")
	}
	rig.Must(pipeTo(rig, "-c", agent.Config, "--source", "job").say("\xef\xbb\xbfone\r\n").end())

	describe := func(d harness.Document) string {
		return fmt.Sprint(d.Message, " ", strings.Contains(string(d.Source), `"env":"prod"`))
	}
	rig.WaitForDocuments(describe, "from a file true", "one true", "one true", "two true", "no newline true")
	if left, _ := filepath.Glob(rig.Path("state/web-1/stdin/[0-9]*")); len(left) > 0 {
		t.Errorf("%v are left", left)
	}
}

func TestWhatAPipeCouldNotSendIsSentByTheNext(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	away := []string{"--brokers", "127.0.0.1:1", "--topic", "$TOPIC", "--state-dir", "$DIR/state", "--timeout", "100ms"}
	killed := pipeTo(rig, away...).say("before a kill\n")
	rig.WaitFor("the append", func() bool {
		segments, _ := filepath.Glob(rig.Path("state/stdin/1/queue/*/*.segment"))
		if len(segments) == 0 {
			return false
		}
		text, _ := os.ReadFile(segments[0])
		return strings.Contains(string(text), "before a kill")
	})
	err := pipeTo(rig, away...).say("while Kafka is away\n").end()
	if err == nil || !strings.Contains(err.Error(), "20 B of lines are kept in "+rig.Path("state/stdin/2")) {
		t.Errorf("got %v", err)
	}
	rig.Must(killed.Process.Kill())
	_ = killed.Wait() // it was killed
	if status := rig.Agent("tool").Succeeds("status", "--state-dir", "$DIR/state"); strings.Count(status, "spooled") != 2 {
		t.Errorf("the status is %s", status)
	}
	rig.Must(pipeTo(rig, "--brokers", rig.Broker, "--topic", "$TOPIC", "--state-dir", "$DIR/state").end())
	rig.Indexer("only").Start()
	rig.WaitForMessages("before a kill", "while Kafka is away")
}

func TestAPipeLargerThanTheSpoolArrivesWhole(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	agent := rig.Agent("web-1", "{limits: {spool: 64KiB}, sources: [{paths: '-'}]}")
	var want []string
	for i := range 500 {
		want = append(want, fmt.Sprint("line ", i, " ", strings.Repeat("x", 1000)))
	}
	rig.Must(pipeTo(rig, "-c", agent.Config).say(strings.Join(want, "\n")).end())
	rig.Indexer("only").Start()
	rig.WaitForMessages(want...)
}
