package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"golang.org/x/sync/semaphore"

	"github.com/tailrace-logs/tailrace/tests/audit"
	"github.com/tailrace-logs/tailrace/tests/harness"
	"github.com/tailrace-logs/tailrace/tests/loggen"
)

// Both are shorter than the defaults, so that a run holds many checkpoints and many expired sessions.
const (
	sessionTimeout = 6 * time.Second
	checkpoint     = 3 * time.Second
)

// recut is the source whose traces the rules now join and now leave apart. Its lines are
// audited one by one, so bytes that were written under both rules count as doubled.
var recut = func() *loggen.Corpus {
	corpus := *loggen.App
	corpus.Name, corpus.Format = "recut", audit.Format{Start: loggen.App.Format.Start, ByLine: true}
	return &corpus
}()

// group is the indexers of one consumer group.
type group struct {
	rig         *harness.Rig
	archive     *archive
	name, topic string
	indexers    []*harness.Program
	// operator has the same config, and runs the commands.
	operator *harness.Program
	// away has a place for each indexer but one. A fault of the whole group takes them all.
	away *semaphore.Weighted

	joinsTraces bool
	promotes    int
}

func newGroup(rig *harness.Rig, archive *archive, name, topic string, indexers ...string) *group {
	g := &group{rig: rig, archive: archive, name: name, topic: topic, away: semaphore.NewWeighted(int64(len(indexers) - 1))}
	g.operator = rig.Indexer("commands-"+indexers[0], g.config()...)
	for _, indexer := range indexers {
		g.indexers = append(g.indexers, rig.Indexer(indexer, g.config()...))
	}
	for _, program := range g.programs() {
		program.Env = harness.NoCloud
	}
	for _, indexer := range g.indexers {
		indexer.Start()
	}
	return g
}

func (g *group) programs() []*harness.Program { return append(slices.Clone(g.indexers), g.operator) }

func (g *group) config() []string {
	multiline := "none"
	if g.joinsTraces {
		multiline = fmt.Sprintf("{start: '%s'}", recut.Format.Start)
	}
	return []string{
		harness.WithHTTP, g.archive.config(), forwardConfig,
		fmt.Sprintf("{checkpoint: %v, kafka: {group: %s, topics: [%s], session_timeout: %v}}", checkpoint, g.name, g.topic, sessionTimeout),
		harness.CorpusPipelines(loggen.Container) + recordsPipelines() + fmt.Sprintf("- {match: {source: %s}, multiline: %s}", recut.Name, multiline),
	}
}

func (g *group) oneIndexer(ctx context.Context) (done func(), err error) { return g.take(ctx, 1) }

func (g *group) allIndexers(ctx context.Context) (done func(), err error) {
	return g.take(ctx, int64(len(g.indexers)-1))
}

func (g *group) take(ctx context.Context, places int64) (done func(), err error) {
	return func() { g.away.Release(places) }, g.away.Acquire(ctx, places)
}

// groupFaults come in this order so that the deletions and the promote have ranges of both rules behind them.
// They are one target because the rules must not change between a replay and its promote.
func (r *run) groupFaults(ctx context.Context) []fault {
	g := r.first
	// It lasts a while, so that the indexers write something before the next fault, even if that is overdue.
	ofAll := func(kind, name string, begin func()) fault {
		return fault{kind: kind, name: name, begin: begin, shortest: 3 * time.Second, longest: 4 * time.Second, turn: g.allIndexers}
	}
	deleteGroup := func() { g.delete(ctx) }
	return []fault{
		ofAll("rules", "rules changed by SIGHUP", func() { g.reload(ctx) }),
		ofAll("group", "deleted after kill -9, and rules changed", func() { g.restart(ctx, syscall.SIGKILL, deleteGroup, g.changeRules) }),
		{kind: "promote", name: "replay and promote beside the second group", begin: func() { r.promote(ctx, g) }},
		ofAll("rules", "rules changed across kill -9", func() { g.restart(ctx, syscall.SIGKILL, g.changeRules) }),
		ofAll("group", "deleted after SIGTERM", func() { g.restart(ctx, syscall.SIGTERM, deleteGroup) }),
	}
}

// restart signals all the indexers before it waits for any, so that none takes over from another.
func (g *group) restart(ctx context.Context, signal syscall.Signal, meanwhile ...func()) {
	for _, indexer := range g.indexers {
		indexer.Signal(signal)
	}
	for _, indexer := range g.indexers {
		_ = indexer.Wait() // a server may be away, so even SIGTERM need not end well
	}
	for _, step := range meanwhile {
		step()
	}
	awaitLog(ctx, g.rig, "took partitions", func(indexer *harness.Program) { indexer.Start() }, g.indexers...)
}

func (g *group) changeRules() {
	g.joinsTraces = !g.joinsTraces
	for _, program := range g.programs() {
		program.Configure(g.config()...)
	}
}

// reload gives the indexers the new rules one by one, so the group runs under both for a moment.
func (g *group) reload(ctx context.Context) {
	g.changeRules()
	for _, indexer := range g.indexers {
		indexer.URL() // SIGHUP would end an indexer that has only just been started; one that listens is past that
		awaitLog(ctx, g.rig, "loaded the pipelines", func(p *harness.Program) { p.Signal(syscall.SIGHUP) }, indexer)
	}
}

// delete takes the group's commits from Kafka, which refuses until the sessions of killed members have expired.
func (g *group) delete(ctx context.Context) {
	await(ctx, g.rig, "Kafka to delete the group", func() error {
		_, err := g.rig.Admin().DeleteGroup(ctx, g.name)
		if err != nil && !errors.Is(err, kerr.GroupIDNotFound) { // an earlier try may have lost only its answer
			return err
		}
		commits, err := g.rig.Admin().FetchOffsets(ctx, g.name)
		if len(commits) > 0 {
			return errors.New("it still has commits")
		}
		if errors.Is(err, kerr.GroupIDNotFound) {
			return nil
		}
		return err
	})
}

// promote replays one host's part of the shared index, so that the rest is copied, with whatever earlier faults did to it.
// Other faults go on meanwhile, and a command that they spoil is run again, as the manual says.
// A promote refuses while the indexers are behind, so after a few tries they are left in peace to catch up.
func (r *run) promote(ctx context.Context, g *group) {
	const triesUnderFaults = 3
	g.promotes++
	for _, command := range [][]string{
		{"replay", "--source", recut.Name, "--host", replayedHost},
		{"promote"},
		{"promote", "--delete-old"},
	} {
		what := fmt.Sprintf("`%s --prefix %s`", strings.Join(command, " "), g.promoted())
		try := func() error {
			_, stderr, err := g.operator.Command(append(command, "-c", "$CONFIG", "--prefix", g.promoted())...)
			if err == nil {
				return nil
			}
			lastLine := stderr[strings.LastIndexByte(strings.TrimSpace(stderr), '\n')+1:]
			r.say("%s failed: %s", what, strings.TrimSpace(lastLine))
			return err
		}
		err := try()
		for tries := 1; err != nil && tries < triesUnderFaults; tries++ {
			err = try()
		}
		if err != nil {
			r.clock.standStillFor(func() { await(ctx, r.rig, what, try) })
		}
	}
	r.say("promoted %s", g.promoted())
}

// promoted is the prefix of the latest replay.
func (g *group) promoted() string { return fmt.Sprintf("v%d-", g.promotes) }
