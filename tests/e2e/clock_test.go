package e2e

import (
	"crypto/rand"
	"encoding/base64"
	"net/http"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-logs/tailrace/tests/harness"
)

// createTopic makes a topic as its user would. settings are names and values in turn.
func createTopic(t *testing.T, rig *harness.Rig, name string, settings ...string) {
	t.Helper()
	configs := map[string]*string{}
	for i := 0; i < len(settings); i += 2 {
		configs[settings[i]] = &settings[i+1]
	}
	_, err := rig.Admin().CreateTopic(t.Context(), 1, 1, configs, name)
	rig.Must(err)
	rig.WaitFor("the broker to serve "+name, func() bool {
		ends, err := rig.Admin().ListEndOffsets(t.Context(), name)
		return err == nil && ends.Error() == nil && len(ends[name]) == 1
	})
}

// anyTime is the limit on timestamps that brokers before Kafka 4.0 have by default.
var anyTime = []string{"message.timestamp.after.max.ms", "9223372036854775807"}

func TestAskingForTheTimeStoresNothingInATopicThatTakesAnyTime(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	for _, name := range []string{rig.Topic, rig.Topic + "-heartbeats", rig.Group + "-dead-letters"} {
		createTopic(t, rig, name, anyTime...)
	}
	rig.Append("logs/a.log", "one\n")
	rig.Agent("web-1", agentLogs).Once()
	rig.Produce(&kgo.Record{Value: []byte("foreign")})
	rig.Indexer("only").Once()
	_, chunks := rig.Ends(rig.Topic)
	_, letters := rig.Ends(rig.Group + "-dead-letters")
	if chunks != 2 || letters != 1 {
		t.Errorf("there are %d records and %d letters", chunks, letters)
	}
}

func TestARecordStampedAheadEndsNoRange(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	createTopic(t, rig, rig.Topic, anyTime...)
	sound, jumping := rig.Stream("web-1", "/a.log", 0), rig.Stream("web-2", "/a.log", 0)
	sendAged(rig, sound, 30, "One\n")
	sendAged(rig, jumping, -8*60, "Two\n")
	sendAged(rig, sound, 20, "Three\n")
	sendAged(rig, jumping, 19, "Four\n")
	sendAged(rig, sound, 2, "Five\n")
	indexer := rig.Indexer("only", traceRules)
	indexer.Once()

	stdout, stderr, err := indexer.Command("cat", "-c", "$CONFIG", "--format=raw", "--from=1h", "--to=10m")
	rig.Must(err)
	wantExactly(t, stdout, "One\nTwo\nThree\nFour\n")
	wantPrinted(t, stderr, "wrong clock", "web-2")

	indices := map[string]bool{}
	for _, d := range rig.Documents() {
		indices[d.Index] = true
	}
	for index := range indices {
		rig.Request(http.MethodDelete, "/"+index, "", nil)
	}
	inspect(t, indexer, true, "replay", "--in-place", "--to=10m")
	rig.WaitForMessages("One", "Two", "Three", "Four")
	wantPrinted(t, inspect(t, indexer, true, "verify", "--to=10m"), "4 documents")
}

func TestALetterTooLargeForItsTopicStallsNothingAndIsKeptWhole(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.CreateTopic(1)
	createTopic(t, rig, rig.Group+"-dead-letters", "max.message.bytes", "100000")
	foreign := make([]byte, 900_000)
	_, _ = rand.Read(foreign[1:])
	rig.Produce(&kgo.Record{Value: foreign})
	rig.Stream("web-1", "/a.log", 0).Send("after\n")
	indexer := rig.Indexer("only")
	indexer.Once()
	rig.WaitForMessages("after")

	shown := inspect(t, indexer, true, "dead-letters", "show")
	if strings.Count(shown, "\n") != 1 || !strings.Contains(shown, base64.StdEncoding.EncodeToString(foreign)) {
		t.Errorf("the letter is not whole: %.300s", shown)
	}
	inspect(t, indexer, true, "dead-letters", "discard", "--reason", "not a Tailrace chunk")
	wantPrinted(t, inspect(t, indexer, true, "dead-letters", "list"), "No dead letters are waiting.")
}
