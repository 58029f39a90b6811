package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tailrace-logs/tailrace/proto/chunkpb"
	"github.com/tailrace-logs/tailrace/tests/harness"
)

// daysAgo gives a log line of that day whose message is the word, and the day as an index name has it.
func daysAgo(days int, word string) (line, date string) {
	at := time.Now().UTC().AddDate(0, 0, -days)
	return at.Format(time.DateTime) + ",000 INFO " + word + "\n", at.Format("2006.01.02")
}

// dailyPipeline takes further keys, each with a comma before it.
func dailyPipeline(source, index, keys string) string {
	return fmt.Sprintf("{name: %s, match: %[1]s, steps: [{layout: '%%d %%p %%m%%n'}], index: '$PREFIX-%s-{yyyy.MM.dd}'%s}", source, index, keys)
}

// shipAged ships, for each source, a line from 40 days ago and one from 5 days ago.
func shipAged(rig *harness.Rig, sources ...string) (oldDate string) {
	var entries []string
	for _, source := range sources {
		old, date := daysAgo(40, "old "+source)
		recent, _ := daysAgo(5, "recent "+source)
		entries = append(entries, fmt.Sprintf("{name: %s, timezone: UTC, paths: [%q]}", source, rig.Append(source+".log", old+recent)))
		oldDate = date
	}
	rig.Agent("web", "sources: ["+strings.Join(entries, ", ")+"]").Once()
	return oldDate
}

// sendLate sends a line that is so many days old, as if its agent had read it readAge days ago.
func sendLate(rig *harness.Rig, stream *harness.Stream, age, readAge int, word string) {
	line, _ := daysAgo(age, word)
	record := stream.Record([]byte(line))
	var c chunkpb.Chunk
	rig.Must(c.UnmarshalVT(record.Value))
	c.ReadTime = time.Now().AddDate(0, 0, -readAge).UnixMilli()
	value, err := c.MarshalVT()
	rig.Must(err)
	record.Value = value
	rig.Produce(record)
}

func indicesOf(rig *harness.Rig) []string {
	var found map[string]any
	rig.Request("GET", "/"+rig.Prefix+"-*", "", &found)
	return slices.Sorted(maps.Keys(found))
}

func wantLines(t *testing.T, output string, rig *harness.Rig, lines ...string) {
	t.Helper()
	if want := rig.Expand(strings.Join(lines, "\n")) + "\n"; output != want {
		t.Fatalf("the command printed\n%s\nwant\n%s", output, want)
	}
}

func TestRetentionDeletesOnlyWhatEveryPipelineHasDoneWith(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	old := shipAged(rig, "shop", "audit", "brief", "long", "plain")
	config := func(month, year string) string {
		return "pipelines: [" + strings.Join([]string{
			dailyPipeline("shop", "{source}", month), dailyPipeline("audit", "{source}", year), dailyPipeline("plain", "{source}", ""),
			dailyPipeline("brief", "shared", month), dailyPipeline("long", "shared", year),
		}, ", ") + "]"
	}
	indexer := rig.Indexer("only", config("", ""))
	indexer.Once()
	wantLines(t, indexer.Succeeds("expire", "-c", "$CONFIG"), rig, "Nothing is past its retention.")
	rig.Request("PUT", "/"+rig.Prefix+"-shop-2001.01.01", "", nil)
	before := indicesOf(rig)

	indexer.Configure(config(", retention: 30 days", ", retention: 1 year"))
	until := time.Now().UTC().AddDate(0, 0, -39).AddDate(1, 0, 0).Format(time.DateOnly)
	wantLines(t, indexer.Succeeds("expire", "-c", "$CONFIG", "--dry-run"), rig,
		"Keeping the index $PREFIX-shared-"+old+": pipeline long shares it, and keeps it until "+until+".",
		"Keeping the index $PREFIX-shop-2001.01.01: no indexer has written to it.",
		"Would delete the index $PREFIX-shop-"+old+", with 1 document.")
	if now := indicesOf(rig); !slices.Equal(now, before) {
		t.Fatalf("a dry run left %v of %v", now, before)
	}

	indexer.Start()
	indexer.WaitForLog("Deleted the index " + rig.Prefix + "-shop-" + old)
	rig.WaitForMessages("recent shop", "old audit", "recent audit", "old brief", "recent brief", "old long", "recent long", "old plain", "recent plain")
}

func TestRetentionWaitsForAnotherGroupThatWroteToTheIndex(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	old := shipAged(rig, "shop")
	forever, month := "pipelines: ["+dailyPipeline("shop", "shop", "")+"]", "pipelines: ["+dailyPipeline("shop", "shop", ", retention: 30 days")+"]"
	const theirGroup = "kafka: {group: $PREFIX-theirs}"
	ours, theirs := rig.Indexer("ours", forever), rig.Indexer("theirs", forever, theirGroup)
	ours.Once()
	theirs.Once()
	ours.Configure(month)
	wantLines(t, ours.Succeeds("expire", "-c", "$CONFIG"), rig,
		"Keeping the index $PREFIX-shop-"+old+": pipeline shop of the group $PREFIX-theirs shares it, and keeps it for ever.")
	theirs.Configure(month, theirGroup)
	theirs.Once() // Our group's indexers have not run with a retention yet.
	rig.WaitForMessages("old shop", "recent shop")
	ours.Once()
	rig.WaitForMessages("recent shop")
}

func TestALateEventNeitherBringsAnIndexBackNorIsLost(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	stream := rig.Stream("web", "/var/log/app.log", 0)
	rig.CreateTopic(1)
	sendLate(rig, stream, 50, 50, "expires")
	indexer := rig.Indexer("only", "pipelines: ["+dailyPipeline("app", "app", "")+"]")
	indexer.Once()
	indexer.Configure("pipelines: [" + dailyPipeline("app", "app", ", retention: 30 days") + "]")
	sendLate(rig, stream, 2, 2, "closes it")
	indexer.Once()
	rig.WaitForMessages("closes it")

	began := time.Now().UTC()
	sendLate(rig, stream, 50, 2, "from an old file")
	sendLate(rig, stream, 60, 60, "from a host with a wrong clock")
	sendLate(rig, stream, 2, 2, "in time")
	indexer.Once()
	_, readDay := daysAgo(2, "")
	rig.WaitForDocuments(func(d harness.Document) string {
		date := strings.TrimPrefix(d.Index, rig.Prefix+"-app-")
		if date >= began.Format("2006.01.02") {
			date = "today"
		}
		return fmt.Sprint(d.Message, ", ", date, ", ", strings.Contains(string(d.Source), "past retention"))
	}, "closes it, "+readDay+", false", "from an old file, "+readDay+", true", "from a host with a wrong clock, today, true", "in time, "+readDay+", false")
	if names := indicesOf(rig); len(names) != 2 {
		t.Errorf("the indices are %v", names)
	}
}

func TestRetentionNeedsADateInTheIndexName(t *testing.T) {
	t.Parallel()
	harness.New(t).Indexer("only", "pipelines: [{index: $PREFIX-all, retention: 3 months}]").Refuses("end it with {yyyy.MM}", "check", "-c", "$CONFIG")
}
