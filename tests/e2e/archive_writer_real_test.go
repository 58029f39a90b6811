//go:build real

package e2e

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-logs/tailrace/tests/harness"
	"github.com/tailrace-logs/tailrace/tests/servers"
)

func TestTheArchiveOnS3HasEachLineThroughKillsAndOutages(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.CreateTopic(4)
	bucket := rig.Bucket("our logs+ü%20&")
	var replicas []*harness.Program
	for _, name := range []string{"first", "second"} {
		replica := rig.Indexer(name, bucket.Config, "archive: {wait: 200ms}", "kafka: {session_timeout: 6s}", "pipelines: [{multiline: none}]", harness.WithHTTP)
		replica.Env = harness.NoCloud
		replicas = append(replicas, replica.Start())
	}
	first, second := replicas[0], replicas[1]
	var streams []*harness.Stream
	for i := range 8 {
		streams = append(streams, rig.Stream(fmt.Sprint("web-", i), "/a.log", i%4))
	}
	var lines []string
	send := func() {
		var records []*kgo.Record
		for i := range 200 {
			lines = append(lines, fmt.Sprintf("line %06d", len(lines)))
			records = append(records, streams[i%len(streams)].Record([]byte(lines[len(lines)-1]+"\n")))
		}
		rig.Produce(records...)
	}
	send()
	rig.WaitForArchive()

	// The objects are stored, and their writers are killed or retry without having heard so.
	bucket.Link.LoseReplies(true)
	send()
	rig.WaitForMessages(lines...)
	rig.WaitFor("a failure", func() bool {
		return first.Metric("tailrace_indexer_archive_failures_total")+second.Metric("tailrace_indexer_archive_failures_total") > 0
	})
	first.Kill()
	bucket.Link.LoseReplies(false)
	bucket.Link.Down()
	send()
	first.Start()
	rig.WaitForMessages(lines...)
	first.WaitForLog("check that an S3 service runs at")
	bucket.Link.Up()
	send()
	second.Stop()
	send()
	rig.WaitForArchive()
	first.Stop()

	printed, err := exec.Command("zstdcat", bucket.Download("copy")...).Output()
	rig.Must(err)
	got := strings.Split(strings.TrimSuffix(string(printed), "\n"), "\n")
	slices.Sort(got)
	if !slices.Equal(slices.Compact(got), lines) {
		t.Errorf("zstdcat prints %d different lines of %d", len(slices.Compact(got)), len(lines))
	}
	if log := first.Log() + second.Log(); strings.Contains(log, servers.S3SecretKey) {
		t.Errorf("the secret is in the log:\n%s", log)
	}
}

func TestCheckNamesWhatS3Refuses(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.CreateTopic(1)
	bucket := rig.Bucket("logs")
	for change, want := range map[string]string{
		"retention: 1 day":                   "ok    Delete from s3://",
		"access_key_id: " + servers.S3Reader: "allow them s3:PutObject on",
		"secret_access_key: mistyped":        "check the credentials from archive.access_key_id",
		"url: 's3://no-such-bucket/logs'":    "create the bucket no-such-bucket",
	} {
		indexer := rig.Indexer("first", bucket.Config, "archive: {"+change+"}")
		indexer.Env = harness.NoCloud
		stdout, stderr, err := indexer.Command("check", "-c", "$CONFIG", "--connect")
		if !strings.Contains(stdout, want) || (err == nil) != strings.HasPrefix(want, "ok") || strings.Contains(stdout+stderr, "mistyped") {
			t.Errorf("with %s: %v\n%s%s", change, err, stdout, stderr)
		}
	}
}

func TestOnceIndexesAllAndFailsIfTheStorageHangs(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.CreateTopic(1)
	bucket := rig.Bucket("logs")
	rig.Stream("web-1", "/a.log", 0).Send("one\n")
	indexer := rig.Indexer("first", bucket.Config)
	indexer.Env = harness.NoCloud
	bucket.Link.Stall(true)
	indexer.Refuses("the archive is not up to date", "run", "-c", "$CONFIG", "--once", "--timeout", "10s")
	rig.WaitForMessages("one")
	bucket.Link.Stall(false)
	indexer.Once()
	if objects := bucket.Download("copy"); len(objects) != 1 {
		t.Errorf("the objects are %v", objects)
	}
}
