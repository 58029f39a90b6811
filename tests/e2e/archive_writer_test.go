package e2e

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/tailrace-logs/tailrace/tests/harness"
)

// archivedText gives what zstdcat prints of the rig's FolderArchive.
func archivedText(rig *harness.Rig) string {
	decoder, err := zstd.NewReader(nil)
	rig.Must(err)
	defer decoder.Close()
	var text []byte
	for _, path := range rig.ArchivedFiles("archive") {
		stored, err := os.ReadFile(path)
		rig.Must(err)
		text, err = decoder.DecodeAll(stored, text)
		rig.Must(err)
	}
	return string(text)
}

func wantArchived(t *testing.T, rig *harness.Rig, want string) {
	t.Helper()
	if got := archivedText(rig); got != want {
		t.Fatalf("the archive holds %q, not %q", got, want)
	}
}

func TestTheArchiveHasWhatIsDroppedAndGoesOnWithoutItsOffsets(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.CreateTopic(2)
	a, b := rig.Stream("web-1", "/a.log", 0), rig.Stream("web-2", "/b.log", 0)
	rig.Produce(a.Record([]byte("a1\n")), b.Record([]byte("b1\n")), a.Record([]byte("a2\n")))
	indexer := rig.Indexer("first", harness.FolderArchive, `pipelines: [{multiline: none, steps: [{drop: 'message != "a1"'}]}]`)
	if out := indexer.Succeeds("check", "-c", "$CONFIG", "--connect"); !strings.Contains(out, "group-archive") || !strings.Contains(out, "Write to "+rig.Path("archive")) {
		t.Errorf("check printed:\n%s", out)
	}
	indexer.Once()
	rig.WaitForMessages("a1")
	wantArchived(t, rig, "a1\na2\nb1\n")

	_, err := rig.Admin().DeleteGroup(t.Context(), rig.Group+"-archive")
	rig.Must(err)
	b.Send("b2\n")
	indexer.Once()
	wantArchived(t, rig, "a1\na2\nb1\nb2\n")
}

func TestTheArchiveKeepsBothLivesOfATopic(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.CreateTopic(1)
	stream := rig.Stream("web-1", "/a.log", 0)
	stream.Send("one\n", "two\n")
	indexer := rig.Indexer("first", harness.FolderArchive+"  wait: 100ms").Start()
	rig.WaitForArchive()
	rig.DeleteTopic()
	rig.WaitFor("the topic to be made again", func() bool {
		topics, err := rig.Admin().ListTopics(t.Context(), rig.Topic)
		return err == nil && topics.Has(rig.Topic)
	})
	stream.Send("three\n", "four\n")
	rig.WaitFor("the new topic's lines", func() bool { return strings.Contains(archivedText(rig), "four") })
	indexer.Stop()
	wantArchived(t, rig, "one\ntwo\nthree\nfour\n")
}

func TestBrokenStorageDelaysOnlyTheArchiveAndALossIsCounted(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.CreateTopic(1)
	blocker := rig.Append("archive", "a file where the folder belongs")
	stream := rig.Stream("web-1", "/a.log", 0)
	stream.Send("one\n", "two\n", "three\n")
	indexer := rig.Indexer("first", harness.FolderArchive+"  wait: 100ms", harness.WithHTTP, "pipelines: [{multiline: none}]").Start()
	rig.WaitForMessages("one", "two", "three")
	indexer.WaitForLog("check that archive.url names a folder")
	indexer.WaitForMetric("tailrace_indexer_archive_failing", 1)
	indexer.WaitForMetric("tailrace_indexer_archive_lag_chunks", 3)
	if status, _ := indexer.Get("/readyz"); status != 200 || indexer.Metric("tailrace_indexer_archive_lag_seconds") == 0 {
		t.Errorf("the probe gives %d, and the lag is %v s", status, indexer.Metric("tailrace_indexer_archive_lag_seconds"))
	}

	var deleted kadm.Offsets
	deleted.AddOffset(rig.Topic, 0, 2, -1)
	_, err := rig.Admin().DeleteRecords(t.Context(), deleted)
	rig.Must(err)
	indexer.WaitForMetric("tailrace_indexer_archive_lost_chunks_total", 2)
	rig.Must(os.Remove(blocker))
	rig.WaitForArchive()
	indexer.WaitForMetric("tailrace_indexer_archive_failing", 0)
	indexer.WaitForMetric("tailrace_indexer_archive_lost_chunks_total", 2)
	wantArchived(t, rig, "three\n")
}

func TestTheArchiveFitsItsWaitToRetentionAndNeedsNoEngine(t *testing.T) {
	t.Parallel()
	rig := harness.NewWithEngineLink(t)
	rig.EngineLink.Down()
	rig.CreateTopic(1)
	_, err := rig.Admin().AlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Name: "retention.ms", Value: new("8000")}}, rig.Topic)
	rig.Must(err)
	stream := rig.Stream("web-1", "/a.log", 0)
	rig.Indexer("first", harness.FolderArchive).Start()
	for _, line := range []string{"one\n", "two\n"} {
		stream.Send(line)
		rig.WaitForArchive()
	}
	wantArchived(t, rig, "one\ntwo\n")
}

func TestRedactionNeedsTheArchiveToExcludeOrAccept(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.CreateTopic(1)
	const key, redacting = "state_key: 0123456789abcdef", "pipelines: [{match: %s, steps: [{redact: {pattern: 'pin=\\d+'}}]}]"
	indexer := rig.Indexer("first", harness.FolderArchive, key, fmt.Sprintf(redacting, "app"))
	indexer.Refuses("add app to archive.exclude, or accept that with archive.unredacted: true", "check", "-c", "$CONFIG")

	indexer.Configure(harness.FolderArchive+"  exclude: 'a*'", key, fmt.Sprintf(redacting, "app"))
	rig.Stream("web-1", "/a.log", 0).Send("pin=1234\n")
	indexer.Start()
	rig.WaitForArchive()
	indexer.WaitForLog("indexing")
	wantArchived(t, rig, "")

	indexer.Configure(harness.FolderArchive+"  unredacted: true", key, fmt.Sprintf(redacting, "other"))
	indexer.Signal(syscall.SIGHUP)
	indexer.WaitForLog("a change to archive needs a restart")
}

func TestExpireDeletesTheArchivesOldDays(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.CreateTopic(1)
	stream := rig.Stream("web-1", "/a.log", 0)
	old := stream.Record([]byte("old\n"))
	old.Timestamp = time.Now().AddDate(0, 0, -3)
	rig.Produce(old, stream.Record([]byte("new\n")))
	indexer := rig.Indexer("first", harness.FolderArchive)
	indexer.Once()
	indexer.Configure(harness.FolderArchive + "  retention: 1 day")
	if out := indexer.Succeeds("expire", "-c", "$CONFIG", "--dry-run"); !strings.Contains(out, "Would delete the day "+old.Timestamp.UTC().Format(time.DateOnly)) {
		t.Errorf("the dry run printed:\n%s", out)
	}
	wantArchived(t, rig, "old\nnew\n")
	indexer.Succeeds("expire", "-c", "$CONFIG")
	wantArchived(t, rig, "new\n")
}
