//go:build real

package e2e

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/tests/harness"
)

// trial has three agents ship the same files while a real program rotates them. One agent runs all
// the time, one is stopped before it has seen any rotation, and one is killed in the middle of its work.
type trial struct {
	*harness.Rig
	// want holds the path and message of each event so far.
	want []string
}

func newTrial(t *testing.T) *trial { return &trial{Rig: harness.New(t)} }

// entry is an event of a trial. Its trace has depth frames.
type entry struct {
	message string
	depth   int
}

func (e entry) withTrace() string {
	text := []byte(e.message)
	if e.depth > 0 {
		text = append(text, "\njava.io.IOException: no room"...)
	}
	for line := range e.depth {
		text = fmt.Appendf(text, "\n\tat shop.Cart.add(Cart.java:%d)", line+1)
	}
	return string(text)
}

// entries makes up the next events of a file in the folder logs. Every third has a trace, the last one among them.
func (tr *trial) entries(file string, count int) (entries []entry) {
	for i := range count {
		e := entry{message: fmt.Sprint("event ", len(tr.want), " of the trial")}
		if (count-i)%3 == 1 {
			e.depth = 5 + len(tr.want)%11
		}
		entries = append(entries, e)
		tr.want = append(tr.want, file+": "+e.withTrace())
	}
	return entries
}

// text gives the entries as a logger would write them.
func (tr *trial) text(file string, count int) string {
	var text strings.Builder
	for _, e := range tr.entries(file, count) {
		fmt.Fprintf(&text, "2027-01-03 10:00:00,000 ERROR %s\n", e.withTrace())
	}
	return text.String()
}

func (tr *trial) execute(command *exec.Cmd, packages string) {
	tr.T.Helper()
	if output, err := command.CombinedOutput(); err != nil {
		tr.T.Fatalf("%s (apt-get install %s): %v\n%s", command.Args[0], packages, err, output)
	}
}

// run takes the files to exist, unrotated. Each call of round must add to every file and rotate it.
func (tr *trial) run(sourceKeys string, round func()) {
	tr.T.Helper()
	agent := func(host string) *harness.Program {
		return tr.Agent(host, fmt.Sprintf("sources: [{name: %s, %s}]", host, sourceKeys)).Start()
	}
	running, stopped, killed := agent("running"), agent("stopped"), agent("killed")
	indexer := tr.Indexer("only", `pipelines: [{steps: [{layout: '%d %p %m%n'}], index: '$PREFIX-{source}-all'}]`).Start()
	tr.arrives("running", "stopped", "killed")

	stopped.Stop()
	round()
	tr.arrives("running", "killed")
	round()
	killed.Kill()
	round()
	round()
	tr.arrives("running")

	// Both find their missed generations while the rotations go on.
	stopped.Start()
	killed.Start()
	round()
	tr.arrives("killed")
	round()
	killed.Kill()
	killed.Start()
	tr.arrives("running", "stopped", "killed")

	// Whatever could still double a line arrives before the last count.
	for _, program := range []*harness.Program{running, stopped, killed, indexer} {
		program.Stop()
		program.Once()
	}
	tr.arrives("running", "stopped", "killed")
}

func (tr *trial) arrives(hosts ...string) {
	tr.T.Helper()
	for _, host := range hosts {
		tr.Within(host).WaitForDocuments(func(d harness.Document) string {
			return strings.TrimPrefix(d.Log.File.Path, tr.Path("logs")+"/") + ": " + d.Message
		}, tr.want...)
	}
}
