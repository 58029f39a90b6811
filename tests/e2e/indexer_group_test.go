package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tailrace-logs/tailrace/tests/harness"
)

const (
	// eachLine makes a document of each line.
	eachLine = `pipelines: [{multiline: none}]`
	// indentedTraces joins each indented line to the one before.
	indentedTraces = `pipelines: [{multiline: {start: '^\S'}}]`
	briefSession   = 4 * time.Second
)

var briefSessions = fmt.Sprintf("kafka: {session_timeout: %v}", briefSession)

// openTraces is a stream in each partition, each in the middle of one event.
type openTraces struct {
	rig     *harness.Rig
	streams []*harness.Stream
	events  []string
}

func newOpenTraces(rig *harness.Rig, partitions int) *openTraces {
	rig.CreateTopic(partitions)
	traces := &openTraces{rig: rig}
	for range partitions {
		traces.add()
	}
	return traces
}

func (o *openTraces) add() {
	partition := len(o.streams)
	o.streams = append(o.streams, o.rig.Stream("web-1", fmt.Sprintf("/logs/%d.log", partition), partition))
	o.events = append(o.events, fmt.Sprint("failed in ", partition))
	o.streams[partition].Send(o.events[partition] + "\n")
}

func (o *openTraces) grow(frame string) *openTraces {
	for i, stream := range o.streams {
		stream.Send(" at " + frame + "\n")
		o.events[i] += "\n at " + frame
	}
	return o
}

func (o *openTraces) arriveWhole() {
	o.rig.T.Helper()
	o.rig.WaitForMessages(o.events...)
}

func TestTracesCarryOnAsReplicasJoinLeaveAndDie(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	traces := newOpenTraces(rig, 4)
	first := rig.Indexer("first", indentedTraces, briefSessions).Start()
	traces.arriveWhole()
	second := rig.Indexer("second", indentedTraces, briefSessions).Start()
	traces.grow("joining")
	rig.WaitForMembers(2)
	traces.grow("joined").arriveWhole()
	first.Stop()
	traces.grow("left").arriveWhole()
	second.Kill()
	first.Start()
	traces.grow("killed").arriveWhole()
}

func TestAStalledEngineCostsNoReplicaItsPlaceAndShowsAsLag(t *testing.T) {
	t.Parallel()
	rig := harness.NewWithEngineLink(t)
	traces := newOpenTraces(rig, 2)
	var replicas []*harness.Program
	for _, name := range []string{"first", "second"} {
		replicas = append(replicas, rig.Indexer(name, indentedTraces, briefSessions, harness.WithHTTP, "checkpoint: 200ms").Start())
	}
	members := rig.WaitForMembers(2)
	traces.grow("before").arriveWhole()

	rig.EngineLink.Stall(true)
	for began := time.Now(); time.Since(began) < 2*briefSession; time.Sleep(briefSession / 4) {
		traces.grow("stalled")
	}
	for _, replica := range replicas {
		rig.WaitFor("lag to show", func() bool { return replica.Metric("tailrace_indexer_lag_chunks") > 0 })
	}
	rig.EngineLink.Stall(false)
	traces.grow("after").arriveWhole()
	for _, replica := range replicas {
		replica.WaitForMetric("tailrace_indexer_lag_chunks", 0)
		rig.WaitFor("the delay to show the stall", func() bool { return replica.Metric("tailrace_indexer_delay_seconds_sum") >= briefSession.Seconds() })
	}
	if now := rig.WaitForMembers(2); !slices.Equal(now, members) {
		t.Errorf("the members were %v and are %v", members, now)
	}
}

func TestAReplicaThatWakesPastItsSessionOverwritesNothing(t *testing.T) {
	t.Parallel()
	rig := harness.NewWithEngineLink(t)
	traces := newOpenTraces(rig, 2)
	sleeper := rig.Indexer("sleeper", indentedTraces, briefSessions, harness.WithHTTP).Start()
	traces.arriveWhole()
	// Its writes of these fragments are on their way when it falls asleep, and land last of all.
	rig.EngineLink.Stall(true)
	read := sleeper.Metric("tailrace_indexer_file_bytes_total")
	traces.grow("one")
	sleeper.WaitForMetric("tailrace_indexer_file_bytes_total", read+float64(2*len(" at one\n")))
	sleeper.Freeze()

	other := rig.Indexer("other", indentedTraces, briefSessions, fmt.Sprintf("elasticsearch: {urls: [%q]}", rig.DirectEngine())).Start()
	traces.grow("two").arriveWhole()
	rig.EngineLink.Stall(false)
	sleeper.Thaw()
	rig.WaitForMembers(2)
	traces.arriveWhole()
	other.Stop()
	traces.grow("three").arriveWhole()
	rig.WaitFor("the sleeper to be ready", func() bool { status, _ := sleeper.Get("/readyz"); return status == http.StatusOK })
}

func TestTracesFromOnePathOnTwoHostsAreNeverMixed(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.CreateTopic(1)
	one, two := rig.Stream("web-1", "/logs/a.log", 0), rig.Stream("web-2", "/logs/a.log", 0)
	for _, line := range []string{"failed on ", " at first of ", " at second of "} {
		one.Send(line + "1\n")
		two.Send(line + "2\n")
	}
	rig.Indexer("only", indentedTraces).Once()
	documents := rig.WaitForMessages("failed on 1\n at first of 1\n at second of 1", "failed on 2\n at first of 2\n at second of 2")
	if d := documents[0]; d.Host.Name != "web-1" || !strings.HasSuffix(d.Message, "1") {
		t.Errorf("%s has %q", d.Host.Name, d.Message)
	}
}

func TestAPausedTraceIsTheDocumentThatAFastReadGives(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	traces := newOpenTraces(rig, 1)
	live := rig.Indexer("live", indentedTraces, "checkpoint: 100ms").Start()
	traces.grow("one").arriveWhole()
	time.Sleep(3 * time.Second) // thirty checkpoints, after which the stream has left the indexer's memory
	traces.grow("two").arriveWhole()
	live.Stop()
	slow := rig.Documents()[0]

	rig.Request(http.MethodDelete, "/"+slow.Index, "", nil)
	rig.Indexer("fast", indentedTraces, "kafka: {group: $GROUP-fast}").Once()
	fast := rig.WaitForMessages(traces.events...)[0]
	if fast.ID != slow.ID || fast.Version != slow.Version || string(fast.Source) != string(slow.Source) {
		t.Errorf("slowly: %s version %d %s\nfast:   %s version %d %s", slow.ID, slow.Version, slow.Source, fast.ID, fast.Version, fast.Source)
	}
}

func TestFiveMillionContinuationsBecomeMarkedParts(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	const first, frame, frames = "failed\n", " x\n", 5_000_000
	rig.Append("logs/a.log", first+strings.Repeat(frame, frames))
	rig.Agent("web-1", plainSource).Once()
	usage := rig.Indexer("only", indentedTraces).MeasureOnce()

	var end uint64
	for i, d := range rig.Documents() {
		marked := strings.Contains(string(d.Source), fmt.Sprintf(`"part":%d`, i+1))
		if d.Log.Offset != end || len(d.Message) > 1<<20 || marked != (i > 0) {
			t.Fatalf("part %d has %d bytes from offset %d, after one that ended at %d; marked: %v", i+1, len(d.Message), d.Log.Offset, end, marked)
		}
		end += uint64(len(d.Message) + 1)
	}
	if end != uint64(len(first)+frames*len(frame)) || rig.Uncommitted() != 0 || usage.PeakMiB > 256 {
		t.Errorf("the parts end at %d, %d records are not committed, and the peak was %.0f MiB", end, rig.Uncommitted(), usage.PeakMiB)
	}
}

func TestASpareReplicaIsReadyAgainAfterLosingItsSession(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.CreateTopic(1)
	rig.Indexer("busy").Start().WaitForLog("took partitions")
	spare := rig.Indexer("spare", briefSessions, harness.WithHTTP).Start()
	waitForGroupOf := func(size int) {
		rig.WaitFor(fmt.Sprint("a group of ", size), func() bool {
			groups, _ := rig.Admin().DescribeGroups(t.Context(), rig.Group)
			return groups[rig.Group].State == "Stable" && len(groups[rig.Group].Members) == size
		})
	}
	waitForGroupOf(2)
	spare.Freeze()
	waitForGroupOf(1)
	spare.Thaw()
	waitForGroupOf(2)
	rig.WaitFor("the spare to be ready", func() bool { status, _ := spare.Get("/readyz"); return status == http.StatusOK })
}
