package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/tests/harness"
)

// datedLines makes lines of which each is an event under default settings, and remembers them.
type datedLines struct{ all []string }

func (d *datedLines) next(count int) (text string) {
	for range count {
		line := fmt.Sprintf("2027-01-03 10:00:00 INFO line %04d of the trial, with some more text to make it longer", len(d.all))
		d.all = append(d.all, line)
		text += line + "\n"
	}
	return text
}

func TestAgentFindsMissedGenerationsUnderAnyName(t *testing.T) {
	t.Parallel()
	for name, scheme := range map[string]struct {
		file, neighbour string
		// renames gives the nth rotation, as pairs of an old and a new name.
		renames func(n int) [][2]string
	}{
		"svlogd": {"current", "config", func(n int) [][2]string {
			return [][2]string{{"current", fmt.Sprintf("@40000000695a0b0%d1d46491c.s", n)}}
		}},
		"java.util.logging": {"server.0.log", "access.1.log", func(n int) (renames [][2]string) {
			for ; n > 0; n-- {
				renames = append(renames, [2]string{fmt.Sprintf("server.%d.log", n-1), fmt.Sprintf("server.%d.log", n)})
			}
			return renames
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rig := harness.New(t)
			var lines datedLines
			path := rig.Append("logs/"+scheme.file, lines.next(20))
			agent := rig.Agent("web-1", fmt.Sprintf("sources: [{name: app, paths: [%q]}]", path))
			agent.Once()
			for n := range 3 {
				rig.Append(path, lines.next(20))
				for _, rename := range scheme.renames(n + 1) {
					rig.Must(os.Rename(rig.Path("logs/"+rename[0]), rig.Path("logs/"+rename[1])))
				}
				if n == 1 {
					rig.Append("logs/"+scheme.neighbour, "only a neighbour\n")
				}
			}
			rig.Append(path, lines.next(20))
			agent.Once()
			rig.Indexer("only").Once()
			for _, d := range rig.WaitForMessages(lines.all...) {
				if d.Log.File.Path != path {
					t.Fatalf("a document has the path %s", d.Log.File.Path)
				}
			}
		})
	}
}

func TestAgentGoesOnInAFileThatIsReplacedByALongerCopy(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	var lines datedLines
	synced, uploaded := lines.next(20), lines.next(100)
	rig.Append("logs/synced.log", synced)
	rig.Append("logs/uploaded.log", uploaded)
	agent := rig.Agent("web-1", agentLogs).Start()
	indexer := rig.Indexer("only").Start()
	rig.WaitForMessages(lines.all...)
	for range 3 {
		// The upload stalls for as long as the other file's new lines take to arrive.
		rig.Must(os.WriteFile(rig.Path("logs/uploaded.log"), []byte(uploaded[:3000]), 0o644))
		synced += lines.next(20)
		rig.Must(os.Rename(rig.Append("logs/.synced.log.Xa1", synced), rig.Path("logs/synced.log")))
		rig.WaitForMessages(lines.all...)
		uploaded += lines.next(20)
		rig.Append("logs/uploaded.log", uploaded[3000:])
		rig.WaitForMessages(lines.all...)
	}
	for _, program := range []*harness.Program{agent, indexer} {
		program.Stop()
		program.Once()
	}
	rig.WaitForMessages(lines.all...)
}

func TestAgentSkipsABinaryFileAndNamesIt(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	zeros := func(count int) string { return strings.Repeat("\x00", count) }
	var lines datedLines
	rig.Append("logs/lastlog", "\x10\x27\x3b\x6bpts/0"+zeros(27)+"192.0.2.1"+zeros(247)+"\x11\x27\x3b\x6bpts/1"+zeros(283))
	rig.Append("logs/syslog", lines.next(20))
	agent := rig.Agent("web-1", `sources: [{name: app, paths: [$DIR/logs/*log]}]`).Start()
	rig.WaitFor("the text", func() bool { return agentStatus(rig, agent).SentBytes > 0 })
	wantPrinted(t, agentSays(rig, agent, "status"), "lastlog", "binary")
	agent.Stop()
	agent.Once()
	rig.Indexer("only").Once()
	rig.WaitForMessages(lines.all...)
}
