//go:build real && linux

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tailrace-logs/tailrace/tests/faultfs"
	"github.com/tailrace-logs/tailrace/tests/harness"
)

const (
	// stallPatience covers a round of polling. Every stall in these tests would last several times as long.
	stallPatience = 75 * time.Second
	// stopPatience is half of what systemd gives a service before it kills it.
	stopPatience = 45 * time.Second
)

// stallRig is a rig with a file system that can fail, and the lines that have been written so far.
type stallRig struct {
	*harness.Rig
	mount   *faultfs.Mount
	indexer *harness.Program
	// due are the lines that must be indexed now, and held those that wait for the mount.
	due, held []string
}

// newStallRig uses in-process servers, since what must be real here is the kernel.
func newStallRig(t *testing.T, mountPoint string) *stallRig {
	t.Helper()
	rig := harness.On(t, harness.FakeServers(t, false))
	rig.Patience = stallPatience
	return &stallRig{Rig: rig, mount: faultfs.New(t, rig.Path(mountPoint)), indexer: rig.Indexer("only").Start()}
}

// write adds a line that must be shipped whatever the mount does.
func (r *stallRig) write(name, line string) {
	r.Append(name, line+"\n")
	r.due = append(r.due, line)
}

// writeHeld adds a line that is due only after heal.
func (r *stallRig) writeHeld(name, line string) {
	r.Append(name, line+"\n")
	r.held = append(r.held, line)
}

func (r *stallRig) heal() {
	r.mount.Heal()
	r.due = append(r.due, r.held...)
	r.held = nil
}

func (r *stallRig) waitForStrike() {
	r.T.Helper()
	r.WaitFor("the agent to meet the fault", func() bool { return r.mount.Struck() > 0 })
}

// waitForDue returns once the due lines are indexed once each. It overlooks held lines, which a slow mount lets through.
func (r *stallRig) waitForDue() {
	r.T.Helper()
	r.WaitFor(fmt.Sprintf("one document each of %.300s", fmt.Sprintf("%q", r.due)), func() bool {
		var indexed []string
		for _, document := range r.Documents() {
			if !slices.Contains(r.held, document.Message) {
				indexed = append(indexed, document.Message)
			}
		}
		slices.Sort(indexed)
		return slices.Equal(indexed, slices.Sorted(slices.Values(r.due)))
	})
}

// othersGoOn checks that a known file and a new one are shipped from the healthy folder, and that status answers.
func (r *stallRig) othersGoOn(agent *harness.Program) {
	r.T.Helper()
	r.write("logs/healthy.log", "a known file, during the stall")
	r.write("logs/new.log", "a new file, during the stall")
	r.waitForDue()
	if status := agentStatus(r.Rig, agent); !status.Running {
		r.T.Fatalf("status does not reach the agent: %+v", status)
	}
}

// terminate sends SIGTERM, and gives the agent's exit status.
func (r *stallRig) terminate(agent *harness.Program) error {
	r.T.Helper()
	r.Patience = stopPatience
	defer func() { r.Patience = stallPatience }()
	agent.Signal(syscall.SIGTERM)
	return agent.Wait()
}

// nothingIsRepeated restarts the agent, and checks every line once all that Kafka holds is indexed.
func (r *stallRig) nothingIsRepeated(agent *harness.Program) {
	r.T.Helper()
	r.waitForDue()
	agent.Stop()
	r.write("logs/healthy.log", "after the last restart")
	agent.Once()
	r.indexer.Stop()
	r.indexer.Once()
	r.WaitForMessages(r.due...)
}

func isReady(agent *harness.Program) bool {
	status, _ := agent.Get("/readyz")
	return status == http.StatusOK
}

// complainsOf reports whether a warning or an error in the agent's JSON log holds one of the texts.
func complainsOf(agent *harness.Program, texts ...string) bool {
	for line := range strings.Lines(agent.Log()) {
		var entry struct{ Level string }
		if json.Unmarshal([]byte(line), &entry) == nil && (entry.Level == "warn" || entry.Level == "error") && holdsAny(line, texts) {
			return true
		}
	}
	return false
}

// statusComplainsOf reports whether status names one of the paths other than as that of a healthy file.
func statusComplainsOf(rig *harness.Rig, agent *harness.Program, paths ...string) bool {
	var status map[string]any
	rig.Must(json.Unmarshal([]byte(agentSays(rig, agent, "status", "--json")), &status))
	entries, _ := status["entries"].([]any)
	status["entries"] = slices.DeleteFunc(entries, func(entry any) bool {
		fields, _ := entry.(map[string]any)
		return fields["reason"] == nil && (fields["state"] == "idle" || fields["state"] == "shipping")
	})
	return holdsAny(fmt.Sprint(status), paths)
}

func holdsAny(text string, parts []string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

// mountRoute is a way in which the agent comes upon a mount.
type mountRoute struct {
	name, mountPoint, globs string
	// link, if set, is a name in the healthy folder that points to the mount's file.
	link string
}

var mountRoutes = []mountRoute{
	{name: "glob", mountPoint: "remote", globs: `"$DIR/remote/*.log", "$DIR/logs/*.log"`},
	{name: "walk", mountPoint: "logs/apps/remote", globs: `"$DIR/logs/**/*.log"`},
	{name: "link", mountPoint: "remote", globs: `"$DIR/logs/*.log"`, link: "logs/linked.log"},
}

// hangRig has one source, with a file on the mount and a file off it.
type hangRig struct {
	*stallRig
	agent *harness.Program
	// remote is where the test writes the mount's file, and names are what the agent may call the mount.
	remote string
	names  []string
}

func onEachMountRoute(t *testing.T, test func(r *hangRig)) {
	t.Helper()
	for _, route := range mountRoutes {
		t.Run(route.name, func(t *testing.T) {
			t.Parallel()
			r := &hangRig{stallRig: newStallRig(t, route.mountPoint)}
			r.remote = r.Append(r.mount.Back("app.log"), "")
			r.names = []string{r.mount.Dir}
			r.write("logs/healthy.log", "healthy, at first")
			if route.link != "" {
				r.Must(os.Symlink(filepath.Join(r.mount.Dir, "app.log"), r.Path(route.link)))
				r.names = append(r.names, r.Path(route.link))
			}
			r.agent = r.Agent("web-1", harness.WithHTTP, `sources: [{name: app, paths: [`+route.globs+`]}]`)
			test(r)
		})
	}
}

func (r *hangRig) start() { r.agent.Start("--log-format", "json") }

func (r *hangRig) hangIsReported() {
	r.T.Helper()
	r.WaitFor("the log to name the mount", func() bool { return complainsOf(r.agent, r.names...) })
	r.WaitFor("/readyz to fail", func() bool { return !isReady(r.agent) })
	r.WaitFor("status to name the mount", func() bool { return statusComplainsOf(r.Rig, r.agent, r.names...) })
}

func (r *hangRig) recovers() {
	r.T.Helper()
	r.heal()
	r.write(r.remote, "remote, afterwards")
	r.waitForDue()
	r.WaitFor("/readyz to be ok", func() bool { return isReady(r.agent) })
	r.WaitFor("status to be clean", func() bool { return !statusComplainsOf(r.Rig, r.agent, r.names...) })
	r.nothingIsRepeated(r.agent)
}

func TestAgentStartsBesideAHungMount(t *testing.T) {
	t.Parallel()
	onEachMountRoute(t, func(r *hangRig) {
		r.writeHeld(r.remote, "remote, at first")
		r.mount.Hang()
		r.start()
		r.waitForDue()
		r.hangIsReported()
		r.othersGoOn(r.agent)
		r.recovers()
	})
}

func TestAgentOutlastsAMountThatHangs(t *testing.T) {
	t.Parallel()
	onEachMountRoute(t, func(r *hangRig) {
		r.write(r.remote, "remote, at first")
		r.start()
		r.waitForDue()
		r.mount.Hang()
		r.hangIsReported()
		r.writeHeld(r.remote, "remote, during the stall")
		r.othersGoOn(r.agent)
		r.recovers()
	})
}

// The checkpoint of the mount's file must survive two stops, and a run that never sees the file.
func TestAgentStopsAndRestartsWhileAMountHangs(t *testing.T) {
	t.Parallel()
	onEachMountRoute(t, func(r *hangRig) {
		r.write(r.remote, "remote, at first")
		r.start()
		r.waitForDue()
		r.mount.Hang()
		r.waitForStrike()
		r.writeHeld(r.remote, "remote, during the stall")
		r.Must(r.terminate(r.agent))

		r.start()
		r.othersGoOn(r.agent)
		r.Must(r.terminate(r.agent))

		r.start()
		r.recovers()
	})
}

// startSpooling returns while the agent copies a deleted file to its spool, which would take four minutes.
func startSpooling(t *testing.T) (*stallRig, *harness.Program) {
	t.Helper()
	r := newStallRig(t, "remote")
	large := r.mount.Back("large.log")
	r.write(large, "large, at first")
	r.write("logs/healthy.log", "healthy, at first")
	agent := r.Agent("web-1", `sources: [{name: app, paths: [$DIR/logs/*.log]}, {name: large, paths: [$DIR/remote/*.log], close_idle: 1h}]`).Start()
	r.waitForDue()
	agentSays(r.Rig, agent, "pause", "large")
	r.mount.Slow(250 * time.Millisecond)
	for i := range 1000 {
		r.writeHeld(large, fmt.Sprint(i, " ", strings.Repeat("x", faultfs.MaxRead)))
	}
	r.Must(os.Remove(large))
	r.WaitFor("the spool to be started", func() bool {
		files, _ := os.ReadDir(r.Path("state/web-1/spool")) // the folder is made with its first file
		return len(files) > 0
	})
	return r, agent
}

func TestAgentShipsWhileItSpools(t *testing.T) {
	t.Parallel()
	r, agent := startSpooling(t)
	r.othersGoOn(agent)
	r.heal()
	agentSays(r.Rig, agent, "resume", "large")
	r.nothingIsRepeated(agent)
}

func TestAgentStopsWhileItSpools(t *testing.T) {
	t.Parallel()
	r, agent := startSpooling(t)
	_ = r.terminate(agent) // it may well fail, since the rest of the deleted file is lost
	if state := agentStatus(r.Rig, agent); state.Running || len(state.Entries) == 0 {
		t.Errorf("the state that it left: %+v", state)
	}
}

func TestAgentShipsAndStopsDuringItsFirstScan(t *testing.T) {
	t.Parallel()
	r := newStallRig(t, "remote")
	for i := range 300 {
		r.writeHeld(r.mount.Back(fmt.Sprintf("%d/%d/app.log", i/20, i)), fmt.Sprint("tree ", i))
	}
	r.write("logs/healthy.log", "healthy, at first")
	r.mount.Slow(250 * time.Millisecond) // each folder takes several calls, so the tree takes many minutes
	agent := r.Agent("web-1", `sources: [{name: tree, paths: ["$DIR/remote/**/*.log"]}, {name: app, paths: [$DIR/logs/*.log]}]`).Start()
	r.waitForStrike()
	r.waitForDue()
	r.othersGoOn(agent)
	r.Must(r.terminate(agent))

	r.heal()
	agent.Start()
	r.nothingIsRepeated(agent)
}

// failStateSyncs makes fsync fail under a running agent, and then writes a new file. That file's first
// chunk depends on the state: if a crash took the stream's id, the file would be shipped again under another.
func failStateSyncs(t *testing.T) (*stallRig, *harness.Program) {
	t.Helper()
	r := newStallRig(t, "disk")
	r.write("logs/healthy.log", "healthy, at first")
	agent := r.Agent("web-1", agentLogs, "state_dir: $DIR/disk/state").Start("--log-format", "json")
	r.waitForDue()
	r.mount.FailSyncs()
	r.writeHeld("logs/new.log", "a new file, while fsync fails")
	r.waitForStrike()
	return r, agent
}

func TestAgentReportsAStateThatCannotBeSynced(t *testing.T) {
	t.Parallel()
	r, agent := failStateSyncs(t)
	cause := syscall.EIO.Error()
	inStatus := func() bool { return strings.Contains(agentSays(r.Rig, agent, "status"), cause) }
	r.WaitFor("the log to give the cause", func() bool { return complainsOf(agent, cause) })
	r.WaitFor("status to give the cause", inStatus)
	r.heal()
	r.WaitFor("status to be clean", func() bool { return !inStatus() })
	r.nothingIsRepeated(agent)
}

func TestAgentSendsNoChunkThatDependsOnAnUnsyncedState(t *testing.T) {
	t.Parallel()
	r, agent := failStateSyncs(t)
	for deadline := time.Now().Add(10 * time.Second); time.Now().Before(deadline); time.Sleep(200 * time.Millisecond) {
		if r.Count() > len(r.due) {
			t.Fatal("a new stream was sent, though its id could not be synced")
		}
	}
	r.heal()
	r.nothingIsRepeated(agent)
}
