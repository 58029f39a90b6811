package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-logs/tailrace/proto/chunkpb"
	"github.com/tailrace-logs/tailrace/tests/harness"
	"github.com/tailrace-logs/tailrace/tests/loggen"
)

func TestCatRunbookAndFollow(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.CreateTopic(1)
	web, db := rig.Stream("web-1", "/a.log", 0), rig.Stream("db-1", "/b.log", 0)
	web.Send("One\n at x\n", " at y\nTwo\n")
	db.Send("Three\n")
	indexer := rig.Indexer("cat", traceRules)
	wantPrinted(t, indexer.Runbook("inspecting.md", "Reading the topic"),
		"web-1:/a.log: One\nweb-1:/a.log:  at x\nweb-1:/a.log:  at y\nweb-1:/a.log: Two\n{", `"message":"One\n at x\n at y"`, "}\nThree\n")

	followed := indexer.Launch("cat", "-c", "$CONFIG", "--follow").Log
	rig.WaitFor("it to follow", func() bool { db.Send("Tick\n"); return followed() != "" })
	web.Send(" at z\nFour\n at p\n")
	rig.WaitFor("the open event", func() bool { return strings.Contains(followed(), "at p") })
	web.Send(" at q\n")
	rig.WaitFor("its next line", func() bool { return strings.Contains(followed(), "at q") })
	web.Send("Five\n")
	rig.WaitFor("the next event", func() bool { return strings.Contains(followed(), "Five") })
	indexer.Stop()
	wantExactly(t, strings.ReplaceAll(followed(), "db-1:/b.log: Tick\n", ""), "web-1:/a.log: Four\nweb-1:/a.log:  at p\nweb-1:/a.log:  at q\nweb-1:/a.log: Five\n")
}

func TestCatQuotesANameThatWouldBreakItsLine(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.CreateTopic(1)
	rig.Stream("web\x1b[31m", "/a\nb.log", 0).Send("One\n")
	wantExactly(t, inspect(t, rig.Indexer("cat", traceRules), true, "cat"), `"web\x1b[31m":"/a\nb.log": One`+"\n")
}

func TestCatCutsNoEventAtTheEdges(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.CreateTopic(1)
	s := rig.Stream("web-1", "/a.log", 0)
	sendAged(rig, s, 50, "Early\n at a\n")
	sendAged(rig, s, 30, " at b\n")
	sendAged(rig, s, 29, " at c\nInside\nLast\n at d\n")
	sendAged(rig, s, 10, " at e\nLate\n")
	indexer := rig.Indexer("cat", traceRules)
	wantExactly(t, inspect(t, indexer, true, "cat", "--format=raw", "--from=40m", "--to=20m"), "Inside\nLast\n at d\n at e\n")

	trimTopic(t, rig)
	s.Send(" at f\nNew\n")
	stdout, stderr, err := indexer.Command("cat", "--format=raw", "-c", "$CONFIG")
	rig.Must(err)
	wantExactly(t, stdout, "New\n")
	wantPrinted(t, stderr, "Kafka has deleted older records")
	wantPrinted(t, inspect(t, indexer, false, "cat", "--from=40m"), "no longer holds that range")
}

func TestCatPrintsRepeatsOnceAndPassesOverForeignRecords(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.CreateTopic(1)
	s := rig.Stream("web-1", "/a.log", 0)
	first := s.Record([]byte("one\n"))
	last := rewritten(rig, s.Record([]byte("two")), func(c *chunkpb.Chunk) { c.Final = true })
	rig.Produce(first, kgo.StringRecord("foreign"), kgo.SliceRecord(first.Value), last, kgo.SliceRecord(first.Value), kgo.SliceRecord(last.Value))
	stdout, stderr, err := rig.Indexer("cat").Command("cat", "--format=raw", "--brokers=$BROKER", "--topic=$TOPIC")
	rig.Must(err)
	wantExactly(t, stdout, "one\ntwo\n")
	wantPrinted(t, stderr, "passed over 1 record")
}

func TestCatRedacts(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.CreateTopic(1)
	rig.Stream("web-1", "/a.log", 0).Send("paid by 4111 1111 1111 1111 today\nhalf 4111 1111")
	indexer := rig.Indexer("cat", "pipelines: [{steps: [{redact: [card]}]}]")
	for _, format := range []string{"text", "raw", "json"} {
		if printed := inspect(t, indexer, true, "cat", "--format", format); !strings.Contains(printed, "paid by") || strings.Contains(printed, "4111 1111") {
			t.Errorf("as %s: %s", format, printed)
		}
	}
}

func TestCatGivesTheIndexersDocuments(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	for _, corpus := range loggen.Corpora {
		rig.Generate("web-1", corpus, 1, 700_000)
	}
	rig.CorpusAgent("web-1").Once()
	indexer := rig.CorpusIndexer("only")
	indexer.Once()
	var indexed []string
	for d := range rig.Scan() {
		indexed = append(indexed, string(d.Source)+"\n")
	}
	slices.Sort(indexed)
	if printed := slices.Sorted(strings.Lines(inspect(t, indexer, true, "cat", "--format=json"))); len(indexed) == 0 || !slices.Equal(printed, indexed) {
		t.Errorf("the %d printed documents are not the %d indexed", len(printed), len(indexed))
	}
	wantPrinted(t, inspect(t, indexer, true, "verify"), "of 4 files: 0 missing, 0 extra, 0 different")
}

func TestCatSaysWhatIsWrong(t *testing.T) {
	t.Parallel()
	rig := harness.NewWithLinks(t)
	indexer := rig.Indexer("cat")
	wantPrinted(t, inspect(t, indexer, false, "cat"), rig.Topic, "UNKNOWN_TOPIC")
	wantPrinted(t, inspect(t, indexer, false, "cat", "--follow", "--to=1h"), "--follow has no end")
	rig.KafkaLink.Down()
	wantPrinted(t, inspect(t, indexer, false, "cat", "--timeout=3s"), "is not available")
	_, stderr, _ := indexer.Command("cat")
	wantPrinted(t, stderr, "--brokers HOST:PORT")
}
