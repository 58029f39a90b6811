package e2e

import (
	"bytes"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-logs/tailrace/proto/statepb"
	"github.com/tailrace-logs/tailrace/tests/audit"
)

func TestARetryLeavesTheForwardTopicsEqualToTheIndex(t *testing.T) {
	rig, topic := forwardRig(t, 1)
	const topics = "forward: [$TOPIC-json, {topic: $TOPIC-some, if: 'labels.mended == nil'}]"
	stream, indexer := rig.Stream("web-1", "/a.log", 0), rig.Indexer("only", oneIndexRules, topics)
	stream.Send("One\n")
	indexer.Once()
	blockOldIndex(rig, true)
	stream.Send("Two\nNoise\n")
	indexer.Once()
	blockOldIndex(rig, false)
	// An earlier release would have left this letter for a chunk that it could not read.
	letter, err := (&statepb.DeadLetter{
		Version: 1, Topic: rig.Topic, Content: &statepb.DeadLetter_Record{Record: &statepb.Record{Value: rig.Stream("web-1", "/b.log", 0).Record([]byte("Three\n")).Value}},
	}).MarshalVT()
	rig.Must(err)
	rig.Produce(&kgo.Record{Topic: rig.Group + "-dead-letters", Value: letter})

	const mended = "pipelines: [{drop: {contains: Noise}, steps: [set: {labels.mended: now}], index: $PREFIX-new}]"
	indexer.Configure(mended, topics)
	wantExactly(t, inspect(t, indexer, true, "dead-letters", "retry"), "Settled 3 letters, and wrote 2 documents.\n")
	rig.WaitForMessages("One", "Two", "Three")
	rig.WaitForForwarded(topic, nil)
	rig.WaitForForwarded(rig.Topic+"-some", func(d audit.Document) bool { return !bytes.Contains(d.Source, []byte("mended")) })

	// This is as if a retry had been killed between writing and forwarding.
	rig.Produce(&kgo.Record{Topic: rig.Group + "-dead-letters", Value: letter})
	indexer.Configure(mended, "forward: [$TOPIC-later]")
	wantExactly(t, inspect(t, indexer, true, "dead-letters", "retry"), "Settled 1 letter, and wrote 0 documents.\n")
	waitForForwardedMessages(rig, rig.Topic+"-later", "Three")
}
