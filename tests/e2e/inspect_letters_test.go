package e2e

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
	"github.com/tailrace-logs/tailrace/proto/statepb"
	"github.com/tailrace-logs/tailrace/tests/harness"
)

const (
	oneIndexRules = "pipelines: [{multiline: {start: '^[A-Z]'}, " + longAgo + ", index: '$PREFIX-old-{yyyy}'}]"
	noLetters     = "No dead letters are waiting.\n"
)

func blockOldIndex(rig *harness.Rig, blocked bool) {
	rig.Request(http.MethodPut, "/$PREFIX-old-2020/_settings", fmt.Sprintf(`{"index.blocks.write":%t}`, blocked), nil)
}

// blockedRig has indexed the text, and then made its index read-only.
func blockedRig(t *testing.T, text string) (*harness.Rig, *harness.Program, *harness.Stream) {
	rig := harness.New(t)
	rig.CreateTopic(1)
	s, indexer := rig.Stream("web-1", "/a.log", 0), rig.Indexer("only", oneIndexRules)
	s.Send(text)
	indexer.Once()
	wantExactly(t, inspect(t, indexer, true, "dead-letters", "list"), noLetters)
	blockOldIndex(rig, true)
	return rig, indexer, s
}

func TestDeadLettersRunbook(t *testing.T) {
	t.Parallel()
	rig, indexer, s := blockedRig(t, "One\n")
	s.Send("Two\nThree\n")
	indexer.Once()
	rig.Produce(kgo.StringRecord("foreign"))
	indexer.Once()
	wantPrinted(t, inspect(t, indexer, true, "dead-letters", "show", "2"), `"kind":"record"`, `"value":"Zm9yZWlnbg=="`)
	wantPrinted(t, inspect(t, indexer, false, "dead-letters", "retry"), "Settled 0 letters", "cluster_block_exception", "still waiting")
	wantPrinted(t, inspect(t, indexer, false, "dead-letters", "discard"), "say which letters")

	blockOldIndex(rig, false)
	wantPrinted(t, indexer.Runbook("inspecting.md", "Dead letters"),
		"\n        2  ", "cluster_block_exception", "\n        1  ", "not a Tailrace chunk",
		`{"id":"0",`, `"kind":"document"`, `"message":"T`, "web-1:/a.log",
		"Settled 2 letters, and wrote 2 documents.\nDiscarded 1 letter.\n")
	wantExactly(t, inspect(t, indexer, true, "dead-letters", "list"), noLetters)
	wantPrinted(t, inspect(t, indexer, false, "dead-letters", "retry", "0"), `no letter "0" is waiting`)
	rig.WaitForMessages("One", "Two", "Three")
	wantPrinted(t, inspect(t, indexer, true, "verify"), agrees)
}

func TestRetryDoublesNothingThatChangedSince(t *testing.T) {
	t.Parallel()
	rig, indexer, s := blockedRig(t, "One\n at")
	s.Send(" a\nTwo\n at") // One grows, and the delete of its half line is refused
	indexer.Once()
	blockOldIndex(rig, false)
	s.Send(" b\n") // Two grows and swallows its half line, both of which are letters
	indexer.Once()
	// Without tombstones, as an hour later.
	rig.Request(http.MethodPut, "/$PREFIX-old-2020/_settings", `{"index.gc_deletes":"-1"}`, nil)
	wantExactly(t, inspect(t, indexer, true, "dead-letters", "retry"), "Settled 4 letters, and wrote 1 document.\n")
	rig.WaitForMessages("One\n at a", "Two\n at b")
}

func TestRetryFollowsTodaysRules(t *testing.T) {
	t.Parallel()
	rig, indexer, s := blockedRig(t, "One\n")
	s.Send(" at a\nTwo\nNoise\n")
	indexer.Once()
	indexer.Configure("pipelines: [{multiline: {start: '^[A-Z]'}, drop: {contains: [Noise]}, index: $PREFIX-new}]")
	// The old index keeps the shorter One, so the longer may not stand beside it.
	wantPrinted(t, inspect(t, indexer, false, "dead-letters", "retry"), "Settled 2 letters, and wrote 1 document.", "cluster_block_exception")
	rig.WaitForMessages("One", "Two")
	blockOldIndex(rig, false)
	rig.Request(http.MethodPost, "/$PREFIX-old-2020/_close", "", nil)
	wantPrinted(t, inspect(t, indexer, false, "dead-letters", "retry"), "cannot look for a copy", "open the index")
	rig.Request(http.MethodPost, "/$PREFIX-old-2020/_open", "", nil)
	wantExactly(t, inspect(t, indexer, true, "dead-letters", "retry"), "Settled 1 letter, and wrote 1 document.\n")
	for _, d := range rig.WaitForMessages("One\n at a", "Two") {
		wantExactly(t, d.Index, rig.Prefix+"-new")
	}
}

func TestRetryIndexesChunksThatHaveBecomeReadable(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.CreateTopic(1)
	s, indexer := rig.Stream("web-1", "/a.log", 0), rig.Indexer("only", traceRules)
	s.Send("Before\n")
	passedOver := []*kgo.Record{s.Record([]byte("One\n at a\n")), s.Record([]byte(" at b\nTwo\n"))}
	s.Send("After\n")
	rig.Produce(rewritten(rig, s.Record([]byte("Newer\n")), func(c *chunkpb.Chunk) { c.Version = chunk.Version + 1 }))
	indexer.Once()
	// These are the letters that an earlier release would have left.
	for _, record := range append(passedOver, passedOver[1]) {
		value, err := (&statepb.DeadLetter{
			Version: 1, Reason: "upgrade the indexers", Topic: rig.Topic, Content: &statepb.DeadLetter_Record{Record: &statepb.Record{Value: record.Value}},
		}).MarshalVT()
		rig.Must(err)
		rig.Produce(&kgo.Record{Topic: rig.Group + "-dead-letters", Value: value})
	}
	wantPrinted(t, inspect(t, indexer, false, "dead-letters", "retry"), "Settled 3 letters, and wrote 2 documents.", fmt.Sprint("format version ", chunk.Version+1))
	rig.WaitForMessages("Before", "One\n at a\n at b", "Two", "After")
}
