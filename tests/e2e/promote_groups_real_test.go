//go:build real

package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-logs/tailrace/proto/chunkpb"
	"github.com/tailrace-logs/tailrace/tests/harness"
)

// team is a second group that writes to the first rig's indices.
type team struct {
	*harness.Rig
	indexer *harness.Program
	stream  *harness.Stream
	want    []string
}

// newTeam gives it a topic of its own, on the rig's Kafka or, with the rig's very names, on another.
func newTeam(t *testing.T, rig *harness.Rig, otherKafka bool, config ...string) *team {
	servers := rig.Servers
	if otherKafka {
		servers.StartKafka(t, false)
	}
	m := &team{Rig: harness.On(t, servers)}
	if otherKafka {
		m.Topic, m.Group = rig.Topic, rig.Group
	} else {
		m.Topic = rig.Topic + "-other" // which the rig deletes too
	}
	m.Prefix = rig.Prefix
	m.CreateTopic(1)
	m.stream, m.indexer = m.Stream("db-1", "/db.log", 0), m.Indexer("other", append([]string{quickGroup, rightRules}, config...)...)
	return m
}

func (m *team) send(message string) {
	m.stream.Send("[2026-11-30 08:00:00] " + message + "\n")
	m.want = append(m.want, message)
}

// keepSending ships events whose traces come half a line at a time, so that documents grow and are deleted all along.
func (m *team) keepSending() (stop func()) {
	client := m.Kafka(kgo.RecordPartitioner(kgo.ManualPartitioner()))
	stopping, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for {
			message := fmt.Sprint("event ", len(m.want))
			m.want = append(m.want, message+"\n\tat x")
			for i, text := range []string{"[2026-11-30 08:00:00] " + message + "\n", "\tat", "\tat x\n"} {
				if err := client.ProduceSync(m.T.(*testing.T).Context(), m.record(text, i == 1)).FirstErr(); err != nil {
					return
				}
				time.Sleep(time.Duration(20+i%2*280) * time.Millisecond)
			}
			select {
			case <-stopping:
				return
			default:
			}
		}
	}()
	return func() { close(stopping); <-stopped }
}

func (m *team) record(text string, partial bool) *kgo.Record {
	record := m.stream.Record([]byte(text))
	if partial {
		m.stream.Offset -= uint64(len(text))
	}
	return rewritten(m.Rig, record, func(c *chunkpb.Chunk) { c.Partial = partial })
}

func (m *team) wantAll(ours ...string) {
	m.T.Helper()
	m.WaitForMessages(slices.Concat(m.want, ours)...)
}

func indicesLike(rig *harness.Rig, pattern string) []string {
	var indices map[string]any
	rig.Request(http.MethodGet, "/"+pattern+"/_alias?expand_wildcards=all", "", &indices)
	return slices.Sorted(maps.Keys(indices))
}

func TestPromoteAndUndoPauseAnotherGroupThatSharesTheIndex(t *testing.T) {
	t.Parallel()
	for name, begin := range map[string]func(*testing.T, *harness.Rig) *team{
		"with another state key": func(t *testing.T, rig *harness.Rig) *team {
			return newTeam(t, rig, false, "state_key: [a-key-of-the-other-team-0123456789]")
		},
		"of the same name on another Kafka": func(t *testing.T, rig *harness.Rig) *team { return newTeam(t, rig, true) },
		"of the earlier release": func(t *testing.T, rig *harness.Rig) *team {
			m := newTeam(t, rig, false)
			m.indexer.Downgrade()
			return m
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rig, indexer, _, _ := replayed(t, "elasticsearch: {shards: 3}")
			m := begin(t, rig)
			m.send("first")
			m.indexer.Start()
			m.wantAll("a", "b")
			stop := m.keepSending()
			indexer.Succeeds(promoteWith()...)
			m.indexer.WaitForLog("going on after the pause")
			indexer.Succeeds(promoteWith("--undo")...)
			stop()
			indexer.Succeeds(promoteWith("--delete-old")...)
			m.wantAll("a", "b")
			wantPrinted(t, inspect(t, m.indexer.Upgrade(), true, "verify"), agrees)
		})
	}
}

func TestPromoteCopiesWhatAGroupThatStartsInItsMiddleWritesAndDeletes(t *testing.T) {
	t.Parallel()
	rig, _, _, _ := replayed(t)
	m, k := newTeam(t, rig, false), newKiller(t, rig)
	m.send("open")
	m.Produce(m.record("\tat", true))
	// Its half line is copied. It is then deleted just after the promote has listed the groups to pause.
	grow := func() {
		m.Produce(m.record("\tat x\n", false))
		m.want[0] += "\n\tat x"
		m.send("late")
		m.indexer.Once()
	}
	output := k.doAt(t, []cue{{`"_id":"copying/`, func() { m.indexer.Once() }}, {`{"create":{"_index":"` + rig.Prefix + `_state","_id":"hold/`, grow}}, "promote")
	wantPrinted(t, output, "The indexers go on.")
	m.wantAll("a", "b")
}

func TestPromoteRefusesBesideAWriterThatItCannotPause(t *testing.T) {
	t.Parallel()
	rig, indexer, _, month := replayed(t)
	m := newTeam(t, rig, false, "elasticsearch: {state_index: $PREFIX_theirs}")
	m.send("first")
	m.indexer.Start()
	m.wantAll("a", "b")
	stop := m.keepSending()
	indexer.Refuses(month+" was written to while the indexers were paused", promoteWith()...)
	stop()
	m.wantAll("a", "b")

	// A write after the last copy calls the switch off, and one that meets its block waits.
	k := newKiller(t, rig)
	refusal := k.doAt(t, []cue{{"/_aliases", func() { m.send("after the copy"); m.wantAll("a", "b") }}}, "promote")
	wantPrinted(t, refusal, "was written to after its last copy", "nothing was changed")
	k.killAt(t, "/_clone/", "promote")
	m.send("blocked")
	m.indexer.WaitForLog("a promote is in the middle of switching " + month)
	indexer.Succeeds(promoteWith()...)
	m.wantAll("a", "b")
}

func TestTwoGroupsPromoteAtOnceAndUndoInTurn(t *testing.T) {
	t.Parallel()
	for name, otherKafka := range map[string]bool{"on one Kafka": false, "of one name": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rig, indexer, stream, _ := replayed(t)
			m := newTeam(t, rig, otherKafka, wrongRules)
			stream.Send("[2026-11-30 08:00:02] c\n\tat c\n")
			m.stream.Send("[2026-11-30 08:00:02] d\n[2026-11-30 08:00:02] e\n")
			indexer.Once()
			m.indexer.Once()
			m.indexer.Configure(quickGroup, `pipelines: [{multiline: {start: never}, `+replayLayout+`}]`)
			m.indexer.Refuses("has a replay with the prefix v2- too", "replay", "-c", "$CONFIG", "--prefix", "v2-")
			m.indexer.Refuses("no such replay", "replay", "-c", "$CONFIG", "--prefix", "v2-", "--discard")
			m.indexer.Refuses("no replay with the prefix", promoteWith()...)
			m.indexer.Succeeds("replay", "-c", "$CONFIG", "--prefix", "v3-")
			theirs := []string{"promote", "-c", "$CONFIG", "--prefix", "v3-"}

			var both sync.WaitGroup
			both.Go(func() { _, _, _ = indexer.Command(promoteWith()...) })
			both.Go(func() { _, _, _ = m.indexer.Command(theirs...) })
			both.Wait()
			// The later one may have been told to run again, if the index that it was reading went away.
			indexer.Succeeds(promoteWith()...)
			m.indexer.Succeeds(theirs...)
			const joined = "d\n[2026-11-30 08:00:02] e"
			rig.WaitForMessages("a", "b", "c\n\tat c", joined)
			indexer.Succeeds(promoteWith("--undo")...)
			indexer.Succeeds(promoteWith("--delete-old")...)
			rig.WaitForMessages("a", "b", "c\n\tat c", joined)
			m.indexer.Succeeds(append(theirs, "--undo")...)
			m.indexer.Succeeds(append(theirs, "--delete-old")...)
			rig.WaitForMessages("a", "b", "c\n\tat c", "d", "e")
		})
	}
}

func TestAKilledPromoteLeavesNoOtherGroupPausedForGood(t *testing.T) {
	t.Parallel()
	rig, indexer, _, _ := replayed(t)
	m, k := newTeam(t, rig, false), newKiller(t, rig)
	m.send("first")
	m.indexer.Once()
	m.indexer.Succeeds("replay", "-c", "$CONFIG", "--prefix", "v3-")
	theirs := []string{"promote", "-c", "$CONFIG", "--prefix", "v3-"}

	// Neither group runs, so nobody but the next promote can end the holds.
	k.killAt(t, `"aggs"`, "promote", "--pause", "1s")
	m.indexer.Succeeds(theirs...)
	k.killAt(t, "/_clone/", "promote", "--pause", "1s")
	m.indexer.Refuses("in the middle of", append(theirs, "--undo")...)
	m.send("second")
	m.indexer.Start().WaitForLog("a promote of the group " + rig.Group + " is in the middle of its switch")
	indexer.Succeeds(promoteWith()...)
	m.wantAll("a", "b")
}

func TestAGroupThatReadsTheSameTopicKeepsItsOwnIndex(t *testing.T) {
	t.Parallel()
	rig, indexer, _, _ := replayed(t)
	rig.Indexer("audit", quickGroup, "kafka: {group: $GROUP-audit}", `pipelines: [{index: '$PREFIX-audit-{yyyy.MM}', `+replayLayout+`}]`).Once()
	indexer.Succeeds(promoteWith()...)
	rig.WaitForMessages("a", "b", "a", "b")
	wantPrinted(t, inspect(t, indexer, true, "verify"), "Not judged: 2 documents", agrees)
}

func TestPromoteAndDiscardLeaveAnotherGroupsLiveIndices(t *testing.T) {
	t.Parallel()
	rig, indexer, _, month := replayed(t)
	m := newTeam(t, rig, false, `pipelines: [{index: 'v2-$PREFIX-theirs'}]`)
	m.send("theirs")
	m.indexer.Once()
	replay := []string{"replay", "-c", "$CONFIG", "--prefix", "v2-"}
	indexer.Refuses("holds live data", promoteWith()...)
	indexer.Succeeds(append(replay, "--discard")...)
	if have, want := indicesLike(rig, "*$PREFIX-*"), []string{month, "v2-" + rig.Prefix + "-theirs"}; !slices.Equal(have, want) {
		t.Fatalf("have %v, want %v", have, want)
	}
	indexer.Refuses("show each line twice", replay...)
	indexer.Refuses("may be deleted", "replay", "-c", "$CONFIG", "--prefix", "kept-")
}

func TestLiveDataIsNeverInAKeptIndex(t *testing.T) {
	t.Parallel()
	for name, byRelease := range map[string]bool{"promoted today": false, "promoted by the earlier release": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rig := harness.New(t)
			rig.CreateTopic(1)
			stream, indexer := rig.Stream("web-1", "/a.log", 0), rig.Indexer("live", quickGroup, wrongRules)
			if byRelease {
				indexer.Downgrade()
			}
			stream.Send("[2026-11-30 08:00:00] a\n", "[2026-11-30 08:00:01] b\n")
			indexer.Once()
			indexer.Configure(quickGroup, `pipelines: [{multiline: {start: never}, `+replayLayout+`}]`)
			indexer.Succeeds("replay", "-c", "$CONFIG", "--prefix", "v2-")
			indexer.Succeeds(promoteWith()...)
			indexer.Upgrade()
			k := newKiller(t, rig)
			k.Configure(quickGroup, `pipelines: [{multiline: {start: never}, `+replayLayout+`}]`, k.engine)
			k.killAt(t, `"remove_index"`, "promote", "--undo")
			for step, args := range [][]string{{"--undo"}, nil, {"--undo"}} {
				indexer.Succeeds(promoteWith(args...)...)
				want := [][]string{{"a", "b"}, {"a\n[2026-11-30 08:00:01] b"}}[step%2]
				if index := rig.WaitForMessages(want...)[0].Index; strings.HasPrefix(index, "kept-") {
					t.Fatalf("after %v the live data is in %s", args, index)
				}
			}
			for _, index := range indicesLike(rig, "kept-*$PREFIX-*") {
				rig.Request(http.MethodDelete, "/"+index, "", nil)
			}
			stream.Send("[2026-11-30 08:00:02] c\n")
			indexer.Once()
			rig.WaitForMessages("a", "b", "c")
			if left := indicesLike(rig, "*$PREFIX-*"); len(left) != 1 {
				t.Errorf("want only the live index; have %v", left)
			}
		})
	}
}
