package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tailrace-logs/tailrace/tests/harness"
)

const agrees = ": 0 missing, 0 extra, 0 different."

func TestVerifyRunbookAndEachKindOfFinding(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.CreateTopic(2)
	rig.Stream("web-1", "/a.log", 0).Send("One\n at x\nTwo\nThree\nFour\nFive\nOpen\n")
	rig.Stream("web-2", "/b.log", 1).Send("Sound\n")
	indexer := rig.Indexer("only", traceRules)
	wantPrinted(t, inspect(t, indexer, false, "verify"), "7 missing", "No indexer is running")
	indexer.Once()
	wantExactly(t, indexer.Runbook("inspecting.md", "Checking the indices"), "Compared 7 documents of 2 files"+agrees+"\nCompared 6 documents of 1 file"+agrees+"\n")

	d := rig.Documents()
	index, stream, unknown := d[0].Index, d[0].ID[:16], strings.Repeat("A", 16)
	plant(rig, index, d[1].ID, d[1].Version+1, "")
	plant(rig, index, d[2].ID, d[2].Version, strings.Replace(string(d[2].Source), "Three", "Tree", 1))
	plant(rig, rig.Prefix+"-app-2020.01", d[3].ID, d[3].Version, string(d[3].Source))
	plant(rig, index, "copy", 1, string(d[4].Source))
	plant(rig, index, d[5].ID, d[5].Version+1, "")
	plant(rig, index, stream+"-------3", 12, strings.Replace(string(d[0].Source), `"offset":0`, `"offset":4`, 1))
	plant(rig, index, stream+"------z-", 12, strings.Replace(string(d[0].Source), `"offset":0`, `"offset":4032`, 1))
	plant(rig, index, unknown+"--------", 12, strings.NewReplacer(stream, unknown, "web-1", "web-3").Replace(string(d[0].Source)))
	plant(rig, index, "steering", 1, `{"host":{"name":"a\u001b[2J"},"log":{"file":{"id":"`+stream+`"},"offset":8000}}`)
	plant(rig, index, "bare", 1, `{"message":"by hand"}`)
	wantPrinted(t, inspect(t, indexer, false, "verify"),
		"source app, web-1:/a.log: 2 missing, 4 extra, 1 different\n  extra      offset 4  ",
		"missing    offset 10  "+index+"/_doc/"+d[1].ID+"\n",
		"different  offset 14  "+index+"/_doc/"+d[2].ID+"  in message\n",
		"-app-2020.01/_doc/"+d[3].ID+"  it belongs in "+index,
		"/_doc/copy  no indexer gives such an id",
		"missing    offset 30  ", "extra      offset 4032  ",
		"Not judged: 2 documents",
		`source ?, "a\x1b[2J":?: 0 missing, 1 extra, 0 different`,
		"Compared 7 documents of 2 files: 2 missing, 5 extra, 1 different.")
	wantPrinted(t, inspect(t, indexer, true, "verify", "--host=web-2"), agrees)
	if listed := inspect(t, indexer, false, "verify", "--host=web-1", "--places=2"); strings.Count(listed, "/_doc/") != 2 {
		t.Errorf("not two places:\n%s", listed)
	}
}

func TestVerifyAgreesAtTheEdgesOfItsRange(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.CreateTopic(2)
	indexer := rig.Indexer("only", `
pipelines:
- {match: {path: /long.log}, max_event_size: 1KiB}
- {match: {path: /groups.log}, correlate: {key: 'id=(?P<id>\w+)', end: done, timeout: 1h}}
- {match: {path: /pod.log}, container: true, multiline: {start: '^[A-Z]'}}
- {multiline: {start: '^[A-Z]'}}`)
	const piece = "2027-01-02T03:04:05Z "
	halves := map[string][2]string{
		"/trace.log":   {"Old\nCut\n at a\n", " at b\nNew\n at c\n"},
		"/partial.log": {"Old\nHal", "Half\nNew\n"},
		"/long.log":    {"old\n" + strings.Repeat("x", 1500), strings.Repeat("x", 1500) + "\nnew\n"},
		"/groups.log":  {"id=a one\nid=b one\n", "id=a done\nid=c one\nid=c done\nid=b two\n"},
		"/pod.log":     {piece + "stderr F Err\n" + piece + "stdout P Lo\n", piece + "stdout F Ng\n" + piece + "stderr F  at x\n" + piece + "stdout F New\n"},
		"/ended.log":   {"Old\n"},
	}
	streams := map[string]*harness.Stream{}
	for path, texts := range halves {
		streams[path] = rig.Stream("web-1", path, 0)
		sendAged(rig, streams[path], 30, texts[0])
	}
	// Its host's clock is ahead, and its partition will be empty.
	sendAged(rig, rig.Stream("web-2", "/quiet.log", 1), 5, "Old\n")
	indexer.Once()
	wantPrinted(t, inspect(t, indexer, true, "verify"), agrees)
	trimTopic(t, rig)
	streams["/partial.log"].Offset -= 3
	for path, texts := range halves {
		if texts[1] != "" {
			sendAged(rig, streams[path], 20, texts[1])
		}
	}
	sendAged(rig, streams["/trace.log"], 10, " at d\nLate\n")
	indexer.Once()
	wantPrinted(t, inspect(t, indexer, true, "verify"), "Kafka has deleted older records", agrees)
	wantPrinted(t, inspect(t, indexer, true, "verify", "--to=15m"), agrees)
	wantPrinted(t, inspect(t, indexer, true, "verify", "--from=15m"), "Compared 1 document", agrees)

	for _, d := range rig.Documents() {
		if strings.HasPrefix(strings.ToLower(d.Message), "new") {
			plant(rig, d.Index, d.ID, d.Version+1, "")
		}
	}
	wantPrinted(t, inspect(t, indexer, false, "verify"), "files: 4 missing, 0 extra, 0 different")
}

func TestVerifyAgreesBesideLiveIndexers(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.CreateTopic(1)
	s := rig.Stream("web-1", "/a.log", 0)
	s.Send("First\n")
	indexer := rig.Indexer("only", traceRules).Start()
	rig.WaitForMessages("First")
	stop, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		// Each chunk ends in half a line, whose document the next one deletes, and begins a file.
		for i := 0; ; i++ {
			select {
			case <-stop:
				return
			default:
				rig.Produce(s.Record(fmt.Appendf(nil, "f\nEvent %d\n at a\n hal", i)), rig.Stream("web-1", "/b.log", 0).Record([]byte("New\n")))
				time.Sleep(20 * time.Millisecond)
			}
		}
	}()
	defer func() { close(stop); <-stopped }()
	for range 3 {
		wantPrinted(t, inspect(t, indexer, true, "verify"), agrees)
	}
}

func TestVerifyTakesMisfitsAndAliases(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.CreateTopic(1)
	rig.Stream("web-1", "/a.log", 0).Send(`{"v":1}` + "\n" + `{"v":{"a":1}}` + "\n")
	indexer := rig.Indexer("only", "pipelines: [{steps: [{json: {}}], index: $PREFIX-app}]")
	indexer.Once()
	documents := rig.Documents()
	if !strings.Contains(string(documents[1].Source), "parsing_exception") {
		t.Fatalf("no misfit: %s", documents[1].Source)
	}
	wantPrinted(t, inspect(t, indexer, true, "verify"), "Compared 2 documents", agrees)

	// Another index comes to stand under the usual name, as after a promote.
	copied := "v2-" + rig.Prefix + "-app"
	rig.Request(http.MethodPut, "/"+copied, `{"mappings":{"properties":{"log":{"properties":{"file":{"properties":{"id":{"type":"keyword"}}}}}}}}`, nil)
	for _, d := range documents {
		plant(rig, copied, d.ID, d.Version, string(d.Source))
	}
	rig.Request(http.MethodDelete, "/$PREFIX-app", "", nil)
	wantPrinted(t, inspect(t, indexer, false, "verify"), "2 missing")
	rig.Request(http.MethodPost, "/_aliases", fmt.Sprintf(`{"actions":[{"add":{"index":%q,"alias":"%s-app"}}]}`, copied, rig.Prefix), nil)
	wantPrinted(t, inspect(t, indexer, true, "verify"), "Compared 2 documents", agrees)
}

func TestVerifyGoesPastAnEventThatStaysOpen(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.CreateTopic(1)
	s := rig.Stream("web-1", "/pod.log", 0)
	const piece = "2027-01-02T03:04:05Z "
	s.Send(piece + "stderr F Stays open\n")
	for range 20 { // more than a window
		s.Send(strings.Repeat(piece+"stdout F Line "+strings.Repeat("x", 10_000)+"\n", 50))
	}
	s.Send(piece + "stderr F  at last\n" + piece + "stderr F Next\n")
	indexer := rig.Indexer("only", "pipelines: [{container: true, multiline: {start: '^[A-Z]'}}]")
	indexer.Once()
	wantPrinted(t, inspect(t, indexer, true, "verify"), "Compared 1,002 documents", agrees)
	first := rig.Documents()[0]
	plant(rig, first.Index, first.ID, first.Version, strings.Replace(string(first.Source), `\n at last`, "", 1))
	wantPrinted(t, inspect(t, indexer, false, "verify"), "different  offset 0 ", "file: 0 missing, 0 extra, 1 different")
}

func TestVerifyJudgesOnlyItsOwnGroupsDocuments(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	other := harness.On(t, rig.Servers)
	other.Prefix, other.Topic = rig.Prefix, rig.Topic+"-other"
	var indexers []*harness.Program
	for _, r := range []*harness.Rig{rig, other} {
		r.CreateTopic(1)
		indexers = append(indexers, r.Indexer("only", traceRules))
	}
	ours := rig.Stream("web-1", "/a.log", 0)
	ours.Send("One\n")
	other.Stream("web-1", "/a.log", 0).Send("Two\nThree\n")
	ours.Send("Four\n")
	indexers[0].Once()
	indexers[1].Once()
	// A third reads the first one's topic, into an index that searches of the others' find too.
	rig.Indexer("audit", "kafka: {group: $GROUP-audit}", "pipelines: [{index: $PREFIX-audit}]").Once()
	wantPrinted(t, inspect(t, indexers[0], true, "verify"), "Not judged: 4 documents", "Compared 2 documents of 1 file"+agrees)
	wantPrinted(t, inspect(t, indexers[1], true, "verify"), "Compared 2 documents of 1 file"+agrees)
}
