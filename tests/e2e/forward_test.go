package e2e

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/tailrace-logs/tailrace/tests/audit"
	"github.com/tailrace-logs/tailrace/tests/harness"
)

const forwardAll = "forward: [{topic: $TOPIC-json}]"

func forwardRig(t *testing.T, partitions int) (rig *harness.Rig, topic string) {
	t.Parallel()
	rig = harness.New(t)
	rig.CreateTopic(partitions)
	return rig, rig.Topic + "-json"
}

// forwardedMessages gives the message of each record in turn, or "tombstone".
func forwardedMessages(rig *harness.Rig, topic string) (messages []string) {
	rig.Forwarded(topic, harness.ReadCommitted, func(d audit.Document) {
		fields := audit.Fields{Message: "tombstone"}
		if d.Source != nil {
			var err error
			fields, err = d.Decode()
			rig.Must(err)
		}
		messages = append(messages, fields.Message)
	})
	return messages
}

func waitForForwardedMessages(rig *harness.Rig, topic string, want ...string) {
	rig.T.Helper()
	rig.WaitFor(fmt.Sprintf("%q in %s", want, topic), func() bool { return len(forwardedMessages(rig, topic)) >= len(want) })
	if got := forwardedMessages(rig, topic); !slices.Equal(got, want) {
		rig.T.Fatalf("%s has %q; want %q", topic, got, want)
	}
}

func TestForwardFollowsAnEventAsItGrows(t *testing.T) {
	rig, topic := forwardRig(t, 1)
	indexer := rig.Indexer("only", `
forward: [{topic: $TOPIC-json, if: 'host.name == "web-1" and message contains "denied" and not (message contains "harmless")'}]
pipelines: [{multiline: {continue: '^ '}, drop: {contains: noise}, routes: [{if: {contains: moved}, index: '$PREFIX-moved'}]}]`).Start()
	rig.Stream("web-2", "/logs/a.log", 0).Send("denied elsewhere\n")
	stream := rig.Stream("web-1", "/logs/a.log", 0)

	stream.Send("login\n", " denied")
	rig.WaitForMessages("denied elsewhere", "login", " denied")
	stream.Send(" twice\n")
	want := []string{"login\n denied twice"}
	waitForForwardedMessages(rig, topic, want...)

	stream.Send(" moved\n")
	want = append(want, "login\n denied twice\n moved")
	waitForForwardedMessages(rig, topic, want...)
	rig.WaitForMessages("denied elsewhere", want[1])
	rig.WaitForForwarded(topic, func(d audit.Document) bool { return bytes.Contains(d.Source, []byte("login")) })

	// The next owner knows only from the saved state that the event is in the topic.
	indexer.Stop()
	stream.Send(" harmless\ndenied again\n")
	indexer.Start()
	want = append(want, "tombstone", "denied again")
	waitForForwardedMessages(rig, topic, want...)

	stream.Send(" noise\nallowed\n", " and grown\n")
	rig.WaitForMessages("denied elsewhere", want[1]+"\n harmless", "allowed\n and grown")
	indexer.Stop()
	waitForForwardedMessages(rig, topic, append(want, "tombstone")...)
}

func TestForwardedDocumentsAreThoseThatTheIndexStores(t *testing.T) {
	rig, topic := forwardRig(t, 1)
	indexer := rig.Indexer("only", forwardAll, "state_key: sixteen-or-more-characters", `pipelines: [{steps: [json, redact: {pattern: 'pin=\d+'}]}]`)
	stream := rig.Stream("web-1", "/logs/a.log", 0)
	stream.Send(`{"message":"pin=1234","user":{"id":1}}` + "\n")
	indexer.Once()
	stream.Send(`{"message":"demoted","user":"kim"}` + "\n")
	indexer.Once()
	if d := rig.Documents(); len(d) != 2 || strings.Contains(d[0].Message, "1234") || !bytes.Contains(d[1].Source, []byte(`"misfit"`)) {
		t.Fatalf("the index has %v", d)
	}
	rig.WaitForForwarded(topic, nil)

	before := forwardedMessages(rig, topic)
	indexer.Launch("replay", "-c", indexer.Config, "--in-place").Succeed()
	waitForForwardedMessages(rig, topic, before...)
}

func TestADeadLetterIsForwardedAllTheSame(t *testing.T) {
	rig, topic := forwardRig(t, 1)
	indexer := rig.Indexer("only", forwardAll, "pipelines: [{multiline: none, "+longAgo+"}]")
	stream := rig.Stream("web-1", "/logs/a.log", 0)
	stream.Send("first\n")
	indexer.Once()
	rig.Request(http.MethodPut, "/"+rig.Documents()[0].Index+"/_settings", `{"index.blocks.write":true}`, nil)
	stream.Send("late\n")
	indexer.Once()
	rig.WaitForMessages("first")
	waitForForwardedMessages(rig, topic, "first", "late")
}

func TestADocumentTooLargeForItsTopicIsTruncated(t *testing.T) {
	rig, topic := forwardRig(t, 1)
	_, err := rig.Admin().CreateTopic(t.Context(), 1, 1, map[string]*string{"max.message.bytes": new("20000")}, topic)
	rig.Must(err)
	var large string
	for len(large) < 50_000 {
		large += rand.Text()
	}
	rig.Stream("web-1", "/logs/a.log", 0).Send("before\n" + large + "\nafter\n")
	indexer := rig.Indexer("only", forwardAll, harness.WithHTTP, "{file: {dir: $DIR/out}, pipelines: [{multiline: none}]}").Start()
	waitForForwardedMessages(rig, topic, "before", large[:1024], "after")
	indexer.WaitForMetric("tailrace_indexer_forward_truncated_total", 1)
	indexer.WaitForLog("raise the topic's max.message.bytes")
}

func TestARefusingForwardTopicHoldsTheCommitBack(t *testing.T) {
	t.Parallel()
	rig := harness.On(t, harness.FakeServers(t, false))
	rig.CreateTopic(1)
	topic := rig.Topic + "-json"
	refusal := kfake.Fault{Topic: topic, Err: kerr.TopicAuthorizationFailed, Count: -1}
	fault := rig.FakeKafka.Fault(refusal)
	config := []string{harness.WithHTTP, "{checkpoint: 100ms, pipelines: [{multiline: none}]}"}
	indexer := rig.Indexer("only", append(config, forwardAll)...)
	checkConnect(t, indexer, false, "FAIL  Write Kafka topic "+topic, "ok    Write Kafka transactional ids "+rig.Group+"-forward-*")
	stream := rig.Stream("web-1", "/logs/a.log", 0)
	stream.Send("waited\n")
	indexer.Start().WaitForLog("The forward topic " + topic + " is not available")
	rig.WaitFor("lag", func() bool { return indexer.Metric("tailrace_indexer_forward_lag_seconds") > 0.5 })
	if rig.Uncommitted() != 1 || indexer.Metric("tailrace_indexer_forward_failures_total") == 0 {
		t.Error("the record was committed, or the failures were not counted")
	}
	fault.Remove()
	waitForForwardedMessages(rig, topic, "waited")
	rig.WaitForCheckpoint()

	// A reload frees the partition from a topic that will never take its documents.
	rig.FakeKafka.Fault(refusal)
	stream.Send("given up\n")
	rig.WaitForMessages("waited", "given up")
	indexer.Configure(append(config, "forward: [{topic: $TOPIC-other}]")...)
	indexer.Signal(syscall.SIGHUP)
	indexer.WaitForLog("loaded the pipelines")
	rig.WaitForCheckpoint()
	stream.Send("reloaded\n")
	waitForForwardedMessages(rig, rig.Topic+"-other", "reloaded")
}

func TestADeletedForwardTopicIsMadeAgain(t *testing.T) {
	rig, topic := forwardRig(t, 1)
	rig.Indexer("only", forwardAll, "pipelines: [{multiline: none}]").Start()
	stream := rig.Stream("web-1", "/logs/a.log", 0)
	stream.Send("first\n")
	waitForForwardedMessages(rig, topic, "first")
	output := rig.Within("json")
	output.Topic = topic
	output.DeleteTopic()
	stream.Send("second\n")
	waitForForwardedMessages(rig, topic, "second")
}

func TestForwardTopicEqualsTheIndexAfterAFreezeAndAKill(t *testing.T) {
	rig, topic := forwardRig(t, 2)
	config := []string{forwardAll, "{kafka: {session_timeout: 2s}, pipelines: [{multiline: {continue: '^ '}}]}"}
	first, second := rig.Indexer("first", config...), rig.Indexer("second", config...)
	streams, event := manyStreams(rig, 4, 2), "failed"
	grow := func(line string) {
		sendToEach(rig, streams, []byte(line+"\n"))
		event += "\n" + line
	}
	settle := func() {
		rig.WaitForMessages(slices.Repeat([]string{event}, len(streams))...)
		rig.WaitForForwarded(topic, nil)
	}
	sendToEach(rig, streams, []byte("failed\n"))
	first.Start()
	settle()
	grow(" at one")
	first.Freeze() // It may have this line in hand.
	second.Start()
	grow(" at two")
	settle()
	first.Thaw()
	rig.WaitForMembers(2)
	settle()
	second.Kill()
	grow(" at three")
	settle()
}
