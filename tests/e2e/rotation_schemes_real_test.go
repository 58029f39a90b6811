//go:build real

package e2e

import (
	"slices"
	"testing"

	"github.com/tailrace-logs/tailrace/tests/audit"
	"github.com/tailrace-logs/tailrace/tests/harness"
	"github.com/tailrace-logs/tailrace/tests/loggen"
)

// These are the logs of the chaos run. A fault that needs only an absent agent shows here, and sooner.
func TestEverySchemeKeepsEventsWhole(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	var applications []*harness.Application
	for i, scheme := range harness.Schemes {
		corpus := []*loggen.Corpus{loggen.App, loggen.GB2312}[i%2]
		if scheme == harness.Kubelet {
			corpus = loggen.Container
		}
		applications = append(applications, rig.ApplicationUnder(scheme, "web-1", corpus, scheme.Name, uint64(i)))
	}
	rotate := func(times int) {
		for range times {
			for _, application := range applications {
				application.Write(60)
				application.Rotate()
			}
		}
	}
	verify := func() {
		t.Helper()
		var files []audit.File
		for _, application := range applications {
			application.Finish()
			files = slices.Concat(files, application.Lives())
		}
		rig.Verify(files...)
	}
	agent := rig.Agent("web-1", rig.SchemeSources("web-1", loggen.App, loggen.GB2312, loggen.Container)).Start()
	indexer := rig.Indexer("only", harness.CorpusPipelines(loggen.Container)).Start()
	verify()
	agent.Stop()
	rotate(4)
	agent.Start()
	rotate(4)
	agent.Kill()
	rotate(4)
	agent.Start()
	verify()
	for _, program := range []*harness.Program{agent, indexer} {
		program.Stop()
		program.Once()
	}
	verify()
}

func TestReplayAndPromoteKeepWhatARotationCut(t *testing.T) {
	t.Parallel()
	c := newCutEvents(t)
	c.rotateAndGoOn()
	c.WaitForCheckpoint()
	c.indexer.Succeeds("replay", "-c", "$CONFIG", "--prefix", "v2-")
	// The replay has not seen this rotation, so the promote must take the events on through it.
	c.rotateAndGoOn()
	c.indexer.Succeeds(promoteWith()...)
	c.haveGrown()
	c.rotateAndEnd()
	c.verifyAgrees(t)
}
