package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-logs/tailrace/proto/chunkpb"
	"github.com/tailrace-logs/tailrace/tests/harness"
)

// traceRules make an event of each line that begins with a capital, and those after it.
const traceRules = "pipelines: [{multiline: {start: '^[A-Z]'}}]\ncheckpoint: 200ms"

// inspect runs a command on the indexer's config, and gives all that it printed.
func inspect(t *testing.T, indexer *harness.Program, succeeds bool, args ...string) string {
	t.Helper()
	stdout, stderr, err := indexer.Command(append(args, "-c", "$CONFIG")...)
	if succeeds != (err == nil) {
		t.Fatalf("%v ended with %v:\n%s%s", args, err, stdout, stderr)
	}
	if succeeds {
		return stdout
	}
	return stdout + stderr
}

func wantPrinted(t *testing.T, printed string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(printed, part) {
			t.Errorf("%q is not in:\n%s", part, printed)
		}
	}
}

func wantExactly(t *testing.T, printed, want string) {
	t.Helper()
	if printed != want {
		t.Errorf("printed %q, not %q", printed, want)
	}
}

// rewritten gives the record with its chunk changed, and with the chunk's read time.
func rewritten(rig *harness.Rig, record *kgo.Record, change func(*chunkpb.Chunk)) *kgo.Record {
	var c chunkpb.Chunk
	rig.Must(c.UnmarshalVT(record.Value))
	change(&c)
	value, err := c.MarshalVT()
	rig.Must(err)
	return &kgo.Record{Partition: record.Partition, Value: value, Timestamp: time.UnixMilli(c.ReadTime)}
}

// sendAged ships text as if it had been read so many minutes ago.
func sendAged(rig *harness.Rig, s *harness.Stream, minutes int, text string) {
	rig.Produce(rewritten(rig, s.Record([]byte(text)), func(c *chunkpb.Chunk) { c.ReadTime = time.Now().Add(-time.Duration(minutes) * time.Minute).UnixMilli() }))
}

// trimTopic deletes what the topic holds now, as its retention would.
func trimTopic(t *testing.T, rig *harness.Rig) {
	ends, err := rig.Admin().ListEndOffsets(t.Context(), rig.Topic)
	rig.Must(err)
	deleted, err := rig.Admin().DeleteRecords(t.Context(), ends.Offsets())
	rig.Must(err)
	rig.Must(deleted.Error())
}

// plant writes a document behind the indexer's back, or with no source deletes it.
func plant(rig *harness.Rig, index, id string, version uint64, source string) {
	rig.T.Helper()
	verb := "delete"
	if source != "" {
		verb, source = "index", source+"\n"
	}
	var reply struct {
		Errors bool
		Items  json.RawMessage
	}
	rig.Request(http.MethodPost, "/_bulk", fmt.Sprintf(`{%q:{"_index":%q,"_id":%q,"version":%d,"version_type":"external_gte"}}`+"\n%s", verb, index, id, version, source), &reply)
	if reply.Errors {
		rig.T.Fatalf("%s", reply.Items)
	}
}
