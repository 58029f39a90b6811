//go:build real

package e2e

import (
	"context"
	"errors"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tailrace-logs/tailrace/tests/harness"
)

// These tests go through the limits of docs/delivery.md. Each must raise an alert, and log its cause and remedy.

func reports(p *harness.Program, alert string, logged ...string) {
	for _, text := range logged {
		p.WaitForLog(text)
	}
	p.WaitForAlert(alert)
}

// afterOneTrace gives a stopped indexer that has read the beginning of a trace.
func afterOneTrace(t *testing.T, config ...string) (*harness.Rig, *harness.Stream, *harness.Program) {
	t.Parallel()
	rig := harness.New(t)
	rig.CreateTopic(1)
	stream, indexer := rig.Stream("web-1", "/logs/a.log", 0), rig.Indexer("only", append([]string{indentedTraces, harness.WithHTTP}, config...)...)
	stream.Send("earlier\n", "failed\n")
	indexer.Once()
	return rig, stream, indexer
}

func TestLimitsRaiseNoAlertWhereNothingIsLost(t *testing.T) {
	rig, stream, indexer := afterOneTrace(t, "checkpoint: 100ms")
	deleteGroup(rig)
	stream.Send(" at one\n")
	indexer.Start()
	rig.WaitForMessages("earlier", "failed\n at one")
	if indexer.Alerting(".+") {
		t.Error("an alert fires")
	}
}

func TestLimitOfRetention(t *testing.T) {
	rig, stream, indexer := afterOneTrace(t)
	stream.Send("gone\n")
	deleteRecordsBefore(rig, 3)
	reports(indexer.Start(), "TailraceChunksMissed", "retention removed records", "`edge-agent rewind`")
}

func TestLimitOfRetentionUnderARunningIndexerWithNoRecordAfter(t *testing.T) {
	t.Parallel()
	rig := harness.NewWithLinks(t)
	rig.CreateTopic(1)
	stream, indexer := rig.Stream("web-1", "/logs/a.log", 0), rig.Indexer("only", harness.WithHTTP, "kafka: {session_timeout: 1m}").Start()
	stream.Send("read\n")
	rig.WaitForMessages("read")
	rig.KafkaLink.Down()
	stream.Send("gone\n")
	deleteRecordsBefore(rig, 2)
	rig.KafkaLink.Up()
	reports(indexer, "TailraceChunksMissed", "retention removed records")
}

func TestLimitOfADeletedTopic(t *testing.T) {
	rig, stream, indexer := afterOneTrace(t)
	stream.Send("gone\n")
	rig.DeleteTopic()
	rig.CreateTopic(1)
	reports(indexer.Start(), "TailraceKafkaLostRecords", "a topic was deleted", "`edge-agent rewind`")
	stream.Send("later\n")
	reports(indexer, "TailraceGaps", "bytes of a file never reached the indexer")
}

func TestLimitOfADeletedIndex(t *testing.T) {
	rig, _, indexer := afterOneTrace(t)
	rig.Request(http.MethodDelete, "/"+rig.WaitForMessages("earlier", "failed")[0].Index, "", nil)
	reports(indexer.Start(), "TailraceIndexLost", "was deleted", "--in-place`")
	indexer.Succeeds("replay", "-c", "$CONFIG", "--in-place")
	rig.WaitForMessages("earlier", "failed")
}

// mends runs the commands that a log names for documents that may be wrong.
func mends(rig *harness.Rig, indexer *harness.Program, want ...string) {
	indexer.WaitForLog("`indexer replay --prefix v2-` and then `indexer promote --prefix v2-`")
	indexer.Succeeds("replay", "-c", "$CONFIG", "--prefix", "v2-")
	indexer.Succeeds("promote", "-c", "$CONFIG", "--prefix", "v2-")
	rig.WaitForMessages(want...)
}

func TestLimitOfALostStateIndex(t *testing.T) {
	rig, stream, indexer := afterOneTrace(t)
	rig.Request(http.MethodDelete, "/$PREFIX_state", "", nil)
	stream.Send(" at one\n")
	reports(indexer.Start(), "TailraceStateIndexLost", "the state store has lost its record")
	reports(indexer, "TailraceEventsSplit", "an event may be split")
	rig.WaitForMessages("earlier", "failed", " at one")
	mends(rig, indexer, "earlier", "failed\n at one")
}

func TestLimitOfAResetIntoAnOpenEvent(t *testing.T) {
	rig, stream, indexer := afterOneTrace(t)
	stream.Send(" at one\n")
	indexer.Once()
	resetGroup(rig, 2)
	stream.Send(" at two\n")
	reports(indexer.Start(), "TailraceEventsSplit", "the group's offset was reset", "an event may be split")
	mends(rig, indexer, "earlier", "failed\n at one\n at two")
}

func TestAResetDoesNotBringBackWhatAPromoteReplaced(t *testing.T) {
	rig, stream, indexer := afterOneTrace(t, eachLine)
	stream.Send(" at one\n")
	indexer.Once()
	indexer.Configure(indentedTraces)
	indexer.Succeeds("replay", "-c", "$CONFIG", "--prefix", "v2-")
	indexer.Succeeds("promote", "-c", "$CONFIG", "--prefix", "v2-")
	resetGroup(rig, 0)
	stream.Send(" at two\n")
	indexer.Once()
	indexer.WaitForLog("records that a promote has replaced")
	rig.WaitForMessages("earlier", "failed\n at one\n at two")
}

func TestLimitOfALineWithNoEnd(t *testing.T) {
	rig, stream, indexer := afterOneTrace(t, "checkpoint: 100ms")
	stream.Send(" at one")
	reports(indexer.Start(), "TailraceLineUnterminated", "a line with no newline", "`echo >> FILE`")
	rig.WaitForMessages("earlier", "failed", " at one")
	stream.Send("\n")
	rig.WaitForMessages("earlier", "failed\n at one")
}

func TestLimitOfALongFreeze(t *testing.T) {
	rig, stream, indexer := afterOneTrace(t)
	indexer.Skew(0).Start()
	stream.Send(" at one\n")
	rig.WaitForMessages("earlier", "failed\n at one")
	indexer.Skew(2 * time.Hour) // which is all that a process sees of its machine's being suspended
	stream.Send(" at two\n")
	reports(indexer, "TailraceIndexerWasFrozen", "stood still for 2h0m", "`indexer verify` finds it")
	indexer.Kill()
}

func TestLimitOfBytesThatLeaveTheDisk(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	path := rig.Append("a.log", "one\n")
	agent, indexer := rig.Agent("web-1", fleetSources).Start(), rig.Indexer("only", harness.WithHTTP).Start()
	rig.WaitForMessages("one")
	agent.Succeeds("pause", "-c", "$CONFIG")
	rig.Append("a.log", "never sent\n")
	rig.WaitFor("the agent to see the line", func() bool {
		return strings.Contains(agent.Succeeds("status", "-c", "$CONFIG", "--json"), `"behind":11`)
	})
	agent.Stop()
	rig.Must(os.Remove(path))
	agent.Start().Succeeds("resume", "-c", "$CONFIG")
	agent.WaitForLog("bytes left the disk before they could be shipped; keep rotated files for longer")
	indexer.WaitForAlert("TailraceHostsFailing")
}

func TestLimitOfALostAgentState(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.Append("a.log", "one\n")
	agent, indexer := rig.Agent("web-1", fleetSources).Start(), rig.Indexer("only", harness.WithHTTP).Start()
	rig.WaitForMessages("one")
	agent.Stop()
	indexer.WaitForHosts(1, "stopped")
	rig.Must(os.RemoveAll(rig.Path("state/web-1")))
	agent.Start()
	indexer.WaitForAlert("TailraceHostsFailing")
	if problem := indexer.Fleet("").Hosts[0].Problem; !strings.Contains(problem, "lost its state") || strings.Count(agent.Log(), "put the folder back") != 2 {
		t.Errorf("the host's problem is %q", problem)
	}
}

// uncleanElection has the leader take records alone and die, and its follower take over without them.
type uncleanElection struct {
	*harness.ClusterRig
	leader, follower int32
}

func newUncleanElection(t *testing.T) *uncleanElection {
	e := &uncleanElection{ClusterRig: harness.NewCluster(t), leader: 1, follower: 2}
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics = []kmsg.CreateTopicsRequestTopic{{
		Topic: e.Topic, NumPartitions: -1, ReplicationFactor: -1,
		ReplicaAssignment: []kmsg.CreateTopicsRequestTopicReplicaAssignment{{Replicas: []int32{e.leader, e.follower}}},
		Configs:           []kmsg.CreateTopicsRequestTopicConfig{{Name: "min.insync.replicas", Value: new("1")}},
	}}
	_, err := request.RequestWith(t.Context(), e.Kafka())
	e.Must(err)
	e.WaitForPartitions(1)
	return e
}

func (e *uncleanElection) waitForReplicas(leader int32, inSync ...int32) {
	e.WaitFor("the replicas to change", func() bool {
		topics, err := e.Admin().ListTopics(context.Background(), e.Topic)
		p := topics[e.Topic].Partitions[0]
		return err == nil && p.Leader == leader && slices.Equal(slices.Sorted(slices.Values(p.ISR)), inSync)
	})
}

func (e *uncleanElection) loseFollower() {
	e.waitForReplicas(e.leader, 1, 2)
	e.KillBroker(e.follower)
	e.waitForReplicas(e.leader, e.leader)
}

func (e *uncleanElection) elect() {
	e.KillBroker(e.leader)
	e.StartBroker(e.follower)
	var partitions kadm.TopicsSet
	partitions.Add(e.Topic, 0)
	e.WaitFor("an unclean election", func() bool {
		results, err := e.Admin().ElectLeaders(context.Background(), kadm.ElectLiveReplica, partitions)
		result, found := results[e.Topic][0]
		return found && errors.Join(err, result.Err) == nil
	})
	e.waitForReplicas(e.follower, e.follower)
	e.leader, e.follower = e.follower, e.leader
}

func TestLimitOfAnUncleanElection(t *testing.T) {
	t.Parallel()
	rig := newUncleanElection(t)
	stream, indexer := rig.Stream("web-1", "/logs/a.log", 0), rig.Indexer("only", indentedTraces, harness.WithHTTP)
	stream.Send("kept\n")
	rig.loseFollower()
	stream.Send("cut\n", "failed\n")
	indexer.Once()

	// The log grows past the commit while the indexer is stopped.
	rig.elect()
	stream.Send(" at one\n", " at two\n", "past the commit\n")
	want := []string{"kept", "cut", "failed\n at one\n at two", "past the commit"}
	reports(indexer.Start(), "TailraceKafkaLostRecords", "Kafka has cut the end off the partition", "`edge-agent rewind`")
	rig.WaitForMessages(want...)

	// Now it runs through the election.
	rig.StartBroker(rig.follower)
	rig.loseFollower()
	stream.Send("cut again\n", "and again\n")
	want = append(want, "cut again", "and again")
	rig.WaitForMessages(want...)
	rig.elect()
	stream.Send("last\n")
	rig.WaitForMessages(append(want, "last")...)
	indexer.WaitForMetric("tailrace_indexer_log_cuts_total", 2)
	indexer.WaitForMetric("tailrace_indexer_gap_bytes_total", 0)
}
