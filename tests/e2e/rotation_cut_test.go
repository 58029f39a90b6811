package e2e

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/tailrace-logs/tailrace/tests/harness"
)

const (
	cutPod    = "logs/pods/shop_web-1_0a1b2c3d-0000-0000-0000-000000000001/app/0.log"
	cutHeader = "2027-01-03 10:00:00,000 ERROR "
	cutRules  = `{checkpoint: 200ms, pipelines: [{steps: [{layout: '%d %p %m%n'}]}]}`
)

// cutEvents is a trace, a line and a container's line, each open at the end of a file of its own.
type cutEvents struct {
	*harness.Rig
	agent, indexer *harness.Program
	rotations      int
	// These are the three messages so far.
	trace, line, container string
	// traceID is the id of the trace's document before any rotation.
	traceID string
}

func newCutEvents(t *testing.T) *cutEvents {
	c := &cutEvents{Rig: harness.New(t), trace: "failed\njava.io.IOException: no room", line: "a line", container: "a container's line"}
	c.CreateTopic(2)
	c.Append("logs/trace.log", cutHeader+c.trace+"\n")
	c.Append("logs/line.log", cutHeader+c.line)
	c.appendToPod("P", cutHeader+c.container)
	c.agent = c.Agent("web-1", `sources: [{name: app, paths: [$DIR/logs/*.log, $DIR/logs/pods/*/*/*.log], timezone: UTC}]`).Start()
	c.indexer = c.Indexer("first", cutRules, briefSessions).Start()
	c.traceID = c.WaitForMessages(c.trace, c.line, c.container)[2].ID
	return c
}

func (c *cutEvents) appendToPod(tag, text string) {
	c.Append(cutPod, fmt.Sprintf("2027-01-03T10:00:00.3Z stdout %s %s\n", tag, text))
}

// rotate renames each file, and adds to its event in the new one. It ends the events or leaves them open.
func (c *cutEvents) rotate(end bool) {
	c.rotations++
	for _, name := range []string{"logs/trace.log", "logs/line.log", cutPod} {
		c.Must(os.Rename(c.Path(name), c.Path(fmt.Sprintf("%s.20270104-08030%d", name, c.rotations))))
	}
	frame, words := fmt.Sprintf("\tat a.B.c(B.java:%d)", c.rotations), fmt.Sprint(" past rotation ", c.rotations)
	c.trace += "\n" + frame
	c.line += words
	c.container += words
	if end {
		c.Append("logs/trace.log", frame+"\n"+cutHeader+"next\n")
		c.Append("logs/line.log", words+"\n")
		c.appendToPod("F", words)
		return
	}
	c.Append("logs/trace.log", frame+"\n")
	c.Append("logs/line.log", words)
	c.appendToPod("P", words)
}

func (c *cutEvents) rotateAndGoOn() {
	c.T.Helper()
	c.rotate(false)
	c.haveGrown()
}

// haveGrown waits for the latest piece of each event. That of the line may stand alone, since the line has no end yet.
func (c *cutEvents) haveGrown() {
	c.T.Helper()
	c.WaitFor(fmt.Sprint("the events to pass rotation ", c.rotations), func() bool {
		var trace, line, container bool
		for _, d := range c.Documents() {
			trace = trace || d.Message == c.trace
			line = line || (d.Log.File.Path == c.Path("logs/line.log") && strings.HasSuffix(d.Message, fmt.Sprint(c.rotations)))
			container = container || d.Message == c.container
		}
		return trace && line && container
	})
}

func (c *cutEvents) rotateAndEnd() {
	c.T.Helper()
	c.rotate(true)
	c.areWhole()
}

func (c *cutEvents) areWhole() {
	c.T.Helper()
	documents := c.WaitForMessages(c.trace, "next", c.line, c.container)
	trace := documents[slices.IndexFunc(documents, func(d harness.Document) bool { return d.Message == c.trace })]
	if trace.ID != c.traceID || trace.Log.Level != "ERROR" {
		c.T.Fatalf("the trace began as %s, and is now %s: %s", c.traceID, trace.ID, trace.Source)
	}
}

func (c *cutEvents) verifyAgrees(t *testing.T) {
	t.Helper()
	c.WaitForCheckpoint()
	wantPrinted(t, inspect(t, c.indexer, true, "verify"), "Compared 4 documents", agrees)
}

func TestCutEventsStayWholeAcrossRestartsOfTheAgent(t *testing.T) {
	t.Parallel()
	c := newCutEvents(t)
	c.agent.Stop()
	c.rotate(false)
	c.agent.Start()
	c.haveGrown()
	// This time it misses a whole generation, which holds only the middle of each event.
	c.agent.Kill()
	c.rotate(false)
	c.rotate(true)
	c.agent.Start()
	c.areWhole()
	c.verifyAgrees(t)
}

func TestCutEventsStayWholeAcrossAKilledIndexer(t *testing.T) {
	t.Parallel()
	c := newCutEvents(t)
	c.rotateAndGoOn()
	c.WaitForCheckpoint()
	// The next indexer has the first join from the stored states. It commits nothing, so the third makes the second join again.
	c.indexer.Kill()
	c.indexer.Configure(cutRules, briefSessions, "checkpoint: 5m")
	c.indexer.Start()
	c.rotateAndGoOn()
	c.indexer.Kill()
	c.indexer.Configure(cutRules, briefSessions)
	c.indexer.Start()
	c.rotateAndEnd()
	c.verifyAgrees(t)
}

func TestCutEventsStayWholeAcrossARebalanceAndAReplay(t *testing.T) {
	t.Parallel()
	c := newCutEvents(t)
	second := c.Indexer("second", cutRules, briefSessions).Start()
	c.rotateAndGoOn()
	c.WaitForMembers(2)
	c.indexer.Stop()
	c.indexer = second
	c.rotateAndEnd()
	c.verifyAgrees(t)

	c.indexer.Stop()
	c.Request(http.MethodDelete, "/"+c.Documents()[0].Index, "", nil)
	c.indexer.Succeeds("replay", "-c", "$CONFIG", "--in-place")
	c.areWhole()
	c.verifyAgrees(t)
}

func TestATraceStaysWholeWhenItsSourceChangesTopic(t *testing.T) {
	t.Parallel()
	const moved = `sources: [{name: app, paths: [$DIR/logs/*.log], topic: $TOPIC-moved}]`
	for name, change := range map[string]func(agent *harness.Program){
		"reload": func(agent *harness.Program) {
			agent.Signal(syscall.SIGHUP)
			agent.WaitForLog("reloaded")
		},
		"restart": func(agent *harness.Program) {
			agent.Stop()
			agent.Start()
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rig := harness.New(t)
			path := rig.Append("logs/a.log", "failed\n at one\n")
			agent := rig.Agent("web-1", agentLogs).Start()
			rig.Indexer("only", indentedTraces, `kafka: {topics: [$TOPIC, $TOPIC-moved]}`).Start()
			rig.WaitForMessages("failed\n at one")
			agent.Configure(moved)
			change(agent)
			rig.Append(path, " at two\nnext\n")
			rig.Append("logs/b.log", "in a new file\n")
			rig.WaitForMessages("failed\n at one\n at two", "next", "in a new file")
			if _, records := rig.Ends(rig.Topic + "-moved"); records == 0 {
				t.Error("nothing went to the new topic")
			}
		})
	}
}
