//go:build real

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/tests/loggen"
)

func TestKcatReadsACompactedForwardTopic(t *testing.T) {
	rig, topic := forwardRig(t, 1)
	eager := map[string]*string{"cleanup.policy": new("compact"), "segment.ms": new("1"), "min.cleanable.dirty.ratio": new("0")}
	_, err := rig.Admin().CreateTopic(t.Context(), 1, 1, eager, topic)
	rig.Must(err)
	indexer := rig.Indexer("only", forwardAll, "pipelines: [{multiline: {continue: '^ '}, drop: {contains: noise}}]")
	checkConnect(t, indexer, true, "ok    Write Kafka topic "+topic, "ok    Write Kafka transactional ids")
	indexer.Start()
	stream := rig.Stream("web-1", "/logs/a.log", 0)
	var sent []string
	for _, step := range [][2]string{{"failed", "failed"}, {" at one", "failed\n at one"}, {"dropped", "dropped"}, {" noise", "tombstone"}, {"last", "last"}} {
		stream.Send(step[0] + "\n")
		rig.WaitFor(step[1], func() bool { return slices.Contains(forwardedMessages(rig, topic), step[1]) })
		sent = append(sent, step[1])
	}

	var documents []string
	rig.WaitFor("Kafka to compact the topic", func() bool {
		printed, err := exec.CommandContext(t.Context(), "kcat", "-C", "-b", rig.Broker, "-t", topic, "-e", "-q", "-f", "%k %h %s\n").Output()
		rig.Must(err)
		documents = slices.DeleteFunc(slices.Collect(strings.Lines(string(printed))), func(line string) bool { return !strings.Contains(line, "{") })
		return len(documents) <= 2
	})
	var want []string
	for _, d := range rig.WaitForMessages("failed\n at one", "last") {
		want = append(want, fmt.Sprintf("%s version=%d,index=%s %s\n", d.ID, d.Version, d.Index, d.Source))
	}
	if !slices.Equal(documents, want) {
		t.Errorf("of %q, kcat printed\n%s\nwant\n%s", sent, documents, want)
	}
}

func TestForwardAndArchiveStayWithinTheMemoryLimit(t *testing.T) {
	const partitions, megabytes = 48, 200
	rig := memoryRig(t, partitions)
	text, err := os.ReadFile(rig.Generate("web-1", loggen.App, 1, megabytes<<20/partitions).Path)
	rig.Must(err)
	sendToEach(rig, manyStreams(rig, partitions, partitions), text)
	indexer := rig.CorpusIndexer("only", forwardAll, "{file: {dir: $DIR/out}, archive: {url: 'file://$DIR/archive'}}")
	indexWithinPromise(t, indexer, 0)
	if _, records := rig.Ends(rig.Topic + "-json"); records < megabytes*1000 {
		t.Errorf("only %d records were forwarded", records)
	}
}
