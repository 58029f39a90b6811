//go:build real

package e2e

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-logs/tailrace/tests/audit"
	"github.com/tailrace-logs/tailrace/tests/harness"
	"github.com/tailrace-logs/tailrace/tests/loggen"
)

// upgrade is a pipeline of the released programs, with logs that grow and rotate all the time.
// Beside those, each agent and each partition has a trace that stays open from the first step to the last.
type upgrade struct {
	*harness.Rig
	agents, indexers []*harness.Program
	applications     []*harness.Application

	traces []audit.File
	// streams holds, by path, the traces that are sent with no agent, so as to choose their partitions.
	streams map[string]*harness.Stream
}

// withNoSteps is a corpus for a pipeline that has no steps. The release makes a document of each line,
// and today's indexer joins traces, so it is audited line by line.
func withNoSteps(corpus loggen.Corpus) *loggen.Corpus {
	corpus.Steps = "[]"
	corpus.Format.Parse, corpus.Format.ByLine = nil, true
	return &corpus
}

// newUpgrade takes corpora that share their steps. The traces are in the format of the first.
func newUpgrade(t *testing.T, corpora ...*loggen.Corpus) *upgrade {
	u := &upgrade{Rig: harness.New(t), streams: map[string]*harness.Stream{}}
	for i, host := range []string{"web-1", "web-2"} {
		for j, corpus := range corpora {
			u.applications = append(u.applications, u.Application(host, corpus, "service.log", uint64(2*i+j)))
		}
		u.traces = append(u.traces, u.CorpusFile(host, corpora[0], "open.log"))
		u.agents = append(u.agents, u.CorpusAgent(host).Downgrade().Start())
	}
	pipelines := fmt.Sprintf(`pipelines: [{match: {path: open.log}, steps: %[1]s, index: '$PREFIX-open-{yyyy.MM}'}, {steps: %[1]s}]`, corpora[0].Steps)
	for _, name := range []string{"first", "second"} {
		u.indexers = append(u.indexers, u.Indexer(name, briefSessions, pipelines).Downgrade().Start())
	}
	// By then the release has made the topic, and the agents know the files that are about to rotate.
	u.WaitFor("each file's first event", func() bool { return u.Count() >= len(u.applications) })
	ends, _ := u.Ends(u.Topic)
	for partition := range len(ends[u.Topic]) {
		file := u.CorpusFile(fmt.Sprint("partition-", partition), corpora[0], "open.log")
		u.traces, u.streams[file.Path] = append(u.traces, file), u.Stream(file.Host, file.Path, partition)
	}
	u.appendToTraces("[2026-01-01 08:00:00:000] [ERROR] [main] shop.Cart - failed\n")
	return u
}

func (u *upgrade) appendToTraces(text string) {
	var records []*kgo.Record
	for _, file := range u.traces {
		u.Append(file.Path, text)
		if stream := u.streams[file.Path]; stream != nil {
			records = append(records, stream.Record([]byte(text)))
		}
	}
	u.Produce(records...)
}

// goesOn returns once so many indexers share the partitions, and each trace has gained a line.
func (u *upgrade) goesOn(members int, after string) {
	u.T.Helper()
	u.T.Logf("after %s", after)
	u.WaitForMembers(members)
	u.appendToTraces("\tat " + after + "\n")
	u.Within("open").Verify(u.traces...)
}

// load keeps the applications writing until stop is called, which gives all the files that they wrote.
func (u *upgrade) load() (stop func() []audit.File) {
	ctx, cancel := context.WithCancel(context.Background())
	var writing sync.WaitGroup
	writing.Go(func() {
		for turn := 1; ctx.Err() == nil; turn++ {
			application := u.applications[turn%len(u.applications)]
			application.Write(25)
			if turn%61 == 0 {
				application.Finish() // The release splits an event that a rotation cuts.
				application.Rotate()
			}
			time.Sleep(25 * time.Millisecond)
		}
	})
	stop = func() (files []audit.File) {
		cancel()
		writing.Wait()
		for _, application := range u.applications {
			application.Finish()
			files = append(files, application.Lives()...)
		}
		return files
	}
	u.T.Cleanup(func() { stop() })
	return stop
}

func TestUpgradeUnderLoadKeepsEveryLineInOneDocument(t *testing.T) {
	t.Parallel()
	t.Run("layout", func(t *testing.T) {
		t.Parallel()
		upgradeUnderLoad(t, newUpgrade(t, loggen.App, loggen.GB2312))
	})
	t.Run("no steps", func(t *testing.T) {
		t.Parallel()
		upgradeUnderLoad(t, newUpgrade(t, withNoSteps(*loggen.App), withNoSteps(*loggen.GB2312)))
	})
}

func upgradeUnderLoad(t *testing.T, u *upgrade) {
	stop, first, second := u.load(), u.indexers[0], u.indexers[1]
	u.goesOn(2, "the release began")

	first.Stop()
	first.Upgrade().Start()
	u.goesOn(2, "an old indexer handed partitions to a new one")
	first.Stop()
	u.goesOn(1, "the new one handed them back")
	first.Start()
	u.goesOn(2, "the new one joined again")
	// The old one cannot read the rules under which the new one may have written, so it leaves those records alone.
	first.Kill()
	second.WaitForLog("cannot finish another indexer's work")
	second.Kill()
	first.Start()
	u.goesOn(1, "the killed new one came back")
	second.Start()
	u.goesOn(2, "the old one joined again")
	second.Kill()
	u.goesOn(1, "the new one took over from the killed old one")
	second.Upgrade().Start()
	u.goesOn(2, "both indexers were new")

	// The agents are replaced in the middle of a line of their traces.
	u.appendToTraces("\tat a line that waited")
	u.agents[0].Stop()
	u.agents[0].Upgrade().Start()
	u.goesOn(2, "a stopped agent was replaced")
	u.appendToTraces("\tat a line that waited")
	u.agents[1].Kill()
	u.agents[1].Upgrade().Start()
	u.goesOn(2, "a killed agent was replaced")

	files := slices.Concat(stop(), u.traces)
	u.Verify(files...)
	// Whatever could still double a line arrives before the last audit.
	for _, program := range slices.Concat(u.agents, u.indexers) {
		program.Stop()
	}
	first.Once()
	t.Log(u.Verify(files...))
}

// The release is killed with documents written and not committed. Under today's default they would have
// other bounds, and by their own times another index.
func TestUpgradeAfterAKillFinishesUnderTheOldBounds(t *testing.T) {
	t.Parallel()
	const before = "2020-01-01 08:00:00,000 ERROR failed\nException in thread \"main\" a.BError\n\tat one\n"
	for name, c := range map[string]struct {
		pipelines string
		old, all  []string
	}{
		"no pipelines": {
			"pipelines: []",
			[]string{"2020-01-01 08:00:00,000 ERROR failed", `Exception in thread "main" a.BError`, "\tat one"},
			[]string{"2020-01-01 08:00:00,000 ERROR failed", `Exception in thread "main" a.BError`, "\tat one", "\tat two", "panic: no\n\tthree"},
		},
		"layout": {
			"pipelines: [{steps: [layout: '%d %p %m%n']}]",
			[]string{"failed\nException in thread \"main\" a.BError\n\tat one"},
			[]string{"failed\nException in thread \"main\" a.BError\n\tat one\n\tat two", "panic: no\n\tthree"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rig := harness.New(t)
			agent := rig.Agent("web-1", `sources: [{name: app, paths: [$DIR/*.log]}]`).Downgrade()
			indexer := rig.Indexer("only", briefSessions, c.pipelines, "checkpoint: 10m").Downgrade()
			rig.Append("a.log", before)
			agent.Once()
			indexer.Start()
			rig.WaitForMessages(c.old...)
			indexer.Kill()

			rig.Append("a.log", "\tat two\npanic: no\n\tthree\n")
			agent.Once()
			indexer.Upgrade().Start()
			rig.WaitForMessages(c.all...)
			indexer.Stop()
			rig.WaitForMessages(c.all...)
		})
	}
}

// replayedByTheRelease has a trace that the release indexed line by line, and joined in its replay v2-.
func replayedByTheRelease(t *testing.T) (rig *harness.Rig, agent, indexer *harness.Program) {
	rig = harness.New(t)
	agent, indexer = rig.Agent("web-1", `sources: [{name: app, paths: [$DIR/*.log]}]`).Downgrade(), rig.Indexer("live", quickGroup).Downgrade()
	rig.Append("a.log", "a\n at one\nb\n")
	agent.Once()
	indexer.Once()
	indexer.Configure(quickGroup, indentedTraces)
	indexer.Succeeds("replay", "-c", "$CONFIG", "--prefix", "v2-")
	return rig, agent, indexer
}

func TestUpgradePromotesAReplayOfTheRelease(t *testing.T) {
	t.Parallel()
	rig, agent, indexer := replayedByTheRelease(t)
	indexer.Upgrade().Succeeds(promoteWith()...)
	rig.Append("a.log", " at two\n")
	agent.Once()
	indexer.Once()
	rig.WaitForMessages("a\n at one", "b\n at two")
}

func TestUpgradeUndoesAPromoteOfTheRelease(t *testing.T) {
	t.Parallel()
	rig, agent, indexer := replayedByTheRelease(t)
	indexer.Succeeds(promoteWith()...)
	rig.WaitForMessages("a\n at one", "b")
	rig.Append("a.log", "c\n at two\n")
	agent.Once()
	indexer.Upgrade().Once()
	indexer.Succeeds(promoteWith("--undo")...)
	rig.WaitForMessages("a", " at one", "b", "c\n at two")
}
