package e2e

import (
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tailrace-logs/tailrace/proto/chunkpb"
	"github.com/tailrace-logs/tailrace/tests/harness"
	"github.com/tailrace-logs/tailrace/tests/loggen"
)

const (
	archiveInFolder = "archive: {url: 'file://$DIR/archive'}"
	withoutKafka    = "kafka: {brokers: []}"
)

// storedUnder describes all documents in the indices with a prefix, which may be empty, as they would be with none.
func storedUnder(rig *harness.Rig, prefix string) (documents []string) {
	usual := rig.Prefix
	rig.Prefix = prefix + usual
	defer func() { rig.Prefix = usual }()
	for _, d := range rig.Documents() {
		documents = append(documents, fmt.Sprintf("%s/%s %s", strings.TrimPrefix(d.Index, prefix), d.ID, d.Source))
	}
	slices.Sort(documents)
	return documents
}

func wantSameDocuments(t *testing.T, got, want []string) {
	t.Helper()
	if !slices.Equal(got, want) || len(want) == 0 {
		t.Errorf("there are %d documents, and should be %d:\n%.3000s\nshould be\n%.3000s", len(got), len(want), strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

// objectsOfArchive gives their paths, which for one partition are in order.
func objectsOfArchive(rig *harness.Rig) (paths []string) {
	rig.Must(filepath.WalkDir(rig.Path("archive"), func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".zst") {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

func TestTheArchiveAloneRebuildsTheIndices(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.CreateTopic(2)
	for i, corpus := range loggen.Corpora {
		rig.Generate("web-1", corpus, uint64(i), 20_000)
	}
	rig.CorpusAgent("web-1").Once()
	pod := rig.Stream("node-1", "/var/log/pods/shop_web_1/web/0.log", 1)
	pod.Send("2027-01-02T03:04:05Z stdout P 2027-01-02 03:04:05 ERROR cut in\n", "2027-01-02T03:04:05Z stdout F  two\n2027-01-02T03:04:05Z stdout F \tat x\n")
	indexer := rig.CorpusIndexer("live", archiveInFolder)
	indexer.Once()
	live := storedUnder(rig, "")
	printed := slices.Sorted(strings.Lines(inspect(t, indexer, true, "cat", "--format=json")))
	wantPrinted(t, inspect(t, indexer, true, "verify", "--archive"), ": 0 missing, 0 extra, 0 different.")

	rig.Request(http.MethodDelete, "/"+rig.Documents()[0].Index, "", nil)
	wantPrinted(t, inspect(t, indexer, false, "verify", "--archive"), "The archive and the indices disagree")
	trimTopic(t, rig)
	inspect(t, indexer, true, "replay", "--archive", "--in-place")
	wantSameDocuments(t, storedUnder(rig, ""), live)

	rig.DeleteTopic()
	indexer.Refuses("add --archive", "cat", "-c", "$CONFIG")
	alone := rig.CorpusIndexer("alone", archiveInFolder, withoutKafka)
	wantSameDocuments(t, slices.Sorted(strings.Lines(inspect(t, alone, true, "cat", "--archive", "--format=json"))), printed)
	inspect(t, alone, true, "replay", "--archive", "--prefix=back-")
	wantSameDocuments(t, storedUnder(rig, "back-"), live)
	wantPrinted(t, inspect(t, alone, true, "verify", "--archive", "--prefix=back-"), fmt.Sprintf("Compared %d documents", len(live)))
	indexer.Refuses("a replay from the archive is not promoted", "promote", "-c", "$CONFIG", "--prefix=back-")
	indexer.Refuses("this command has others", "replay", "-c", "$CONFIG", "--prefix=back-")
	inspect(t, indexer, true, "replay", "--prefix=back-", "--discard")
	if left := storedUnder(rig, "back-"); len(left) > 0 {
		t.Errorf("%d documents are left", len(left))
	}
}

func TestKeepAllBringsBackWhatWasDropped(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.CreateTopic(1)
	rig.Stream("web-1", "/a.log", 0).Send("INFO order=A-17\n", "\tat x\nERROR bad\n")
	indexer := rig.Indexer("live", archiveInFolder, "pipelines: [{multiline: java, keep: {contains: ERROR}}]")
	indexer.Once()
	live := storedUnder(rig, "")
	const dropped = "INFO order=A-17\n\tat x\n"
	for flags, want := range map[string]string{"": "", "--keep-all": dropped, "--archive": dropped, "--archive --no-keep-all": ""} {
		wantExactly(t, inspect(t, indexer, true, append([]string{"cat", "--format=raw", "-i", `--grep=ORDER=a-\d+`}, strings.Fields(flags)...)...), want)
	}
	inspect(t, indexer, true, "replay", "--prefix=all-", "--keep-all")
	inspect(t, indexer, true, "replay", "--prefix=back-", "--keep-all", "--archive")
	all := storedUnder(rig, "all-")
	if len(all) != 2 || len(live) != 1 || !slices.Contains(all, live[0]) {
		t.Errorf("live is %s, and all is %s", live, all)
	}
	wantSameDocuments(t, storedUnder(rig, "back-"), all)
	for _, prefix := range []string{"--prefix=all-", "--prefix=back-"} {
		wantPrinted(t, inspect(t, indexer, true, "verify", prefix), "Compared 2 documents")
	}
	indexer.Refuses("the live rules drop what it has kept", "promote", "-c", "$CONFIG", "--prefix=all-")
	indexer.Refuses(`"keep_all":true`, "replay", "-c", "$CONFIG", "--prefix=all-")
	indexer.Refuses("use it with --prefix", "replay", "-c", "$CONFIG", "--in-place", "--keep-all")
}

func TestTheArchiveJoinsAnEventAcrossARotationAndANewTopic(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.CreateTopic(1)
	old, successor := rig.Stream("web-1", "/a.log", 0), rig.Stream("web-1", "/a.log", 0)
	old.Send("One\n", "Two\n", "Three\n")
	indexer := rig.Indexer("live", archiveInFolder, traceRules)
	indexer.Once()
	rig.DeleteTopic()
	rig.CreateTopic(1)
	last := old.Record([]byte("\tat x\nFour is cu"))
	var ended chunkpb.Chunk
	rig.Must(ended.UnmarshalVT(last.Value))
	rig.Produce(last, rewritten(rig, successor.Record([]byte("t\nFive\n")), func(c *chunkpb.Chunk) {
		c.Predecessor = &chunkpb.Predecessor{Stream: ended.Stream, End: old.Offset}
	}))
	indexer.Once()
	rig.WaitForMessages("One", "Two", "Three\n\tat x", "Four is cut", "Five")
	wantPrinted(t, inspect(t, indexer, true, "replay", "--archive", "--prefix=back-", "--dry-run"), "Records to read: 5\n")
	inspect(t, indexer, true, "replay", "--archive", "--prefix=back-")
	wantSameDocuments(t, storedUnder(rig, "back-"), storedUnder(rig, ""))
	successor.Send("\tat not archived yet\nSix\n")
	indexer.Configure(traceRules)
	indexer.Once()
	indexer.Configure(archiveInFolder, traceRules)
	wantPrinted(t, inspect(t, indexer, true, "verify", "--archive"), "The archive reaches to", ": 0 missing, 0 extra, 0 different.")
	indexer.Refuses("Replay with --prefix", "replay", "-c", "$CONFIG", "--archive", "--in-place")
}

func TestAKilledReplayFromTheArchiveGoesOn(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.CreateTopic(1)
	const chunks = 30
	stream := rig.Stream("web-1", "/a.log", 0)
	for i := range chunks {
		rig.Produce(stream.Record(fmt.Appendf(nil, "\tthe rest of one\nEvent %d %s\n", i, strings.Repeat("x", 1000))))
	}
	indexer := rig.Indexer("live", archiveInFolder, traceRules)
	indexer.Once()
	indexer.Launch("replay", "-c", "$CONFIG", "--archive", "--prefix=back-", "--rate=4KB/s")
	rig.WaitFor("a few checkpoints", func() bool { return len(storedUnder(rig, "back-")) > 4 })
	indexer.Kill()
	resumed := inspect(t, indexer, true, "replay", "--archive", "--prefix=back-")
	wantPrinted(t, resumed, "Going on with the replay")
	var writes int
	if _, err := fmt.Sscan(resumed[strings.Index(resumed, "Done:")+len("Done:"):], &writes); err != nil || writes >= chunks {
		t.Errorf("it began again: %s", resumed)
	}
	wantSameDocuments(t, storedUnder(rig, "back-"), storedUnder(rig, ""))
}

func TestWhatTheArchiveLacksIsSaid(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.CreateTopic(1)
	stream := rig.Stream("web-1", "/a.log", 0)
	indexer := rig.Indexer("live", archiveInFolder, traceRules)
	indexer.Refuses("holds nothing of", "cat", "-c", "$CONFIG", "--archive")
	for _, line := range []string{"One\n", "Two\n", "Three\n"} {
		stream.Send(line)
		indexer.Once()
	}
	indexer.Refuses("no longer holds that range", "cat", "-c", "$CONFIG", "--archive", "--to=3d")
	indexer.Refuses("does not hold that range yet", "cat", "-c", "$CONFIG", "--archive", "--from="+time.Now().UTC().Add(time.Hour).Format(time.DateTime))
	rig.Indexer("plain").Refuses("needs a config that names the archive", "cat", "-c", "$CONFIG", "--archive")

	objects := objectsOfArchive(rig)
	for i, spoil := range map[int]func(string) error{0: func(path string) error { return os.Truncate(path, 40) }, 1: os.Remove} {
		content, err := os.ReadFile(objects[i])
		rig.Must(err)
		rig.Must(spoil(objects[i]))
		prefix := fmt.Sprintf("back%d-", i)
		wantPrinted(t, inspect(t, indexer, false, "cat", "--archive"), "Three\n", filepath.Base(objects[i]))
		wantPrinted(t, inspect(t, indexer, false, "verify", "--archive"), filepath.Base(objects[i]))
		wantPrinted(t, inspect(t, indexer, false, "replay", "--archive", "--prefix="+prefix), filepath.Base(objects[i]))
		rig.Must(os.WriteFile(objects[i], content, 0o600))
		inspect(t, indexer, true, "replay", "--archive", "--prefix="+prefix)
		wantSameDocuments(t, storedUnder(rig, prefix), storedUnder(rig, ""))
	}
	rig.Must(os.Remove(objects[2]))
	wantPrinted(t, inspect(t, indexer, false, "verify", "--archive"), filepath.Base(objects[2]))
}

func TestARangeOfTheArchiveFindsWhatCameBeforeIt(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.CreateTopic(1)
	table, pod := rig.Stream("web-1", "/a.csv", 0), rig.Stream("web-1", "/var/log/pods/shop_web_1/web/0.log", 0)
	const wrapped = "2027-01-02T03:04:05Z stdout "
	sendAged(rig, table, 30, "message,level\nold,INFO\n")
	sendAged(rig, pod, 30, wrapped+"P Old and cut \n")
	sendAged(rig, table, 10, "new,WARN\n")
	sendAged(rig, pod, 10, wrapped+"F In two\n"+wrapped+"F New\n"+wrapped+"F \tat x\n")
	const rules = "pipelines: [{match: {path: '*.csv'}, steps: [csv: {columns: [log.level, message], header: true}]}, {multiline: {start: '^[A-Z]'}}]"
	rig.Indexer("live", archiveInFolder, rules).Once()
	want := slices.DeleteFunc(storedUnder(rig, ""), func(d string) bool { return strings.Contains(strings.ToLower(d), `"message":"old`) })
	// Another group has none of the live group's states, as after they have expired.
	later := rig.Indexer("later", archiveInFolder, rules, "kafka: {brokers: [], group: $GROUP-later}")
	inspect(t, later, true, "replay", "--archive", "--prefix=back-", "--from=20m")
	wantSameDocuments(t, storedUnder(rig, "back-"), want)
	wantExactly(t, inspect(t, later, true, "cat", "--archive", "--from=20m", "--grep=at x", "--format=raw"), "New\n\tat x\n")
	wantPrinted(t, inspect(t, later, true, "cat", "--archive", "--from=20m", "--grep=new", "--format=json"), `"level":"WARN"`)
}
