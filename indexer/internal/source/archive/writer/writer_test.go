package writer

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/archive"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/archive/archivetest"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/archive/object"
	"github.com/tailrace-logs/tailrace/internal/kafkaclient"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// rig is a topic with one partition, and its archive in a folder.
type rig struct {
	*testing.T
	Options
	client *kgo.Client
	admin  *kadm.Client
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	cluster := must(kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "logs")))
	t.Cleanup(cluster.Close)
	client := must(kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.DefaultProduceTopic("logs")))
	t.Cleanup(client.Close)
	var c archive.Config
	c.URL = "file://" + t.TempDir()
	return &rig{T: t, client: client, admin: kadm.NewClient(client),
		Archive: must(archive.Open(c, []string{"logs"})), Connection: &kafkaclient.Connection{Brokers: cluster.ListenAddrs()},
		Group: "group", SessionTimeout: 10 * time.Second, Once: true}
}

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

func (r *rig) produce(values ...string) {
	for _, value := range values {
		must(0, r.client.ProduceSync(r.Context(), &kgo.Record{Value: []byte(value), Timestamp: noon}).FirstErr())
	}
}

// want runs a writer, and compares the archive's values and gaps.
func (r *rig) want(want string) {
	r.Helper()
	must(0, New(r.Options, zap.NewNop(), nil).Run(r.Context()))
	var got []string
	reader := r.Archive.NewReader()
	reader.OnGap = func(g *archive.Gap) error {
		got = append(got, map[bool]string{true: "lost", false: "gap"}[g.Lost])
		return nil
	}
	must(0, reader.Read(r.Context(), must(reader.Locate(r.Context(), &source.Selection{})), source.Visitor{Record: func(_ source.Partition, record source.Record) error {
		got = append(got, string(record.Value))
		return nil
	}}))
	for _, gap := range must(reader.Uncommitted(r.Context(), r.admin, r.Group)) {
		_ = reader.OnGap(gap)
	}
	if strings.Join(got, " ") != want {
		r.Fatalf("the archive has %v, not %s", got, want)
	}
}

func (r *rig) objects() []string {
	dir, _ := r.Archive.Config.Folder()
	return must(filepath.Glob(dir + "/*/logs/0/*.zst"))
}

func offset(at int64) (offsets kadm.Offsets) {
	offsets.AddOffset("logs", 0, at, -1)
	return offsets
}

func TestALogThatWasCutBeginsANewLife(t *testing.T) {
	for name, now := range map[string][]string{"shorter": {"c"}, "longer": {"c", "d", "e"}} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			id := must(r.admin.ListTopics(t.Context(), "logs"))["logs"].ID
			archivetest.WriteLife(t, r.Archive.Config, object.Name{Topic: "logs", TopicID: id}, []object.Record{
				{Offset: 0, Time: noon.UnixMilli(), Value: []byte("a")}, {Offset: 1, Time: noon.UnixMilli(), Value: []byte("b")},
			})
			r.produce(now...)
			r.want("a b " + strings.Join(now, " "))
		})
	}
}

func TestALossShowsAtTheEndAndLaterInTheMiddle(t *testing.T) {
	r := newRig(t)
	r.produce("a")
	r.want("a")
	r.produce("b", "c")
	must(r.admin.DeleteRecords(t.Context(), offset(3)))
	r.want("a lost")
	r.produce("d")
	r.want("a lost d")
}

func TestAResetMendsAMissingObjectAndSkipsNothing(t *testing.T) {
	r := newRig(t)
	r.produce("a")
	r.want("a")
	r.produce("b")
	r.want("a b")
	must(0, os.Remove(r.objects()[1]))
	r.want("a gap")
	r.produce("c")
	r.want("a gap c")
	must(r.admin.CommitOffsets(t.Context(), archive.Group(r.Group), offset(1)))
	r.want("a b c")
	r.produce("d")
	must(r.admin.CommitOffsets(t.Context(), archive.Group(r.Group), offset(4)))
	r.want("a b c d")
}

func TestAnotherPlaceGetsAllThatKafkaHolds(t *testing.T) {
	r := newRig(t)
	r.produce("a")
	r.want("a")
	var c archive.Config
	c.URL = "file://" + t.TempDir()
	r.Archive = must(archive.Open(c, []string{"logs"}))
	r.want("a")
}

func TestCursorsOfVersion1AreRead(t *testing.T) {
	r := newRig(t)
	want := r.Archive.NewCursor(kadm.TopicID{1}, 7)
	want.Life, want.Previous, want.Last = 2, "key", &object.Mark{Offset: 6, Epoch: 5, Stamp: 4, Sum: 3}
	stored := `{"tailrace_archive":1,"place":"` + want.Place + `","life":2,"previous":"key","last":{"offset":6,"epoch":5,"stamp":4,"sum":3},"topic":"AQAAAAAAAAAAAAAAAAAAAA=="}`
	must(r.admin.CommitOffsets(t.Context(), archive.Group(r.Group), kadm.Offsets{"logs": {0: {Topic: "logs", At: 7, LeaderEpoch: -1, Metadata: stored}}}))
	if got := must(r.Archive.Cursors(t.Context(), r.admin, r.Group))[source.Partition{Topic: "logs"}]; !reflect.DeepEqual(got, want) || want.Metadata() != stored {
		t.Errorf("it reads %+v, and writes %s", got, want.Metadata())
	}
}

func TestASpoolWithNoTemporaryFolderStaysSmall(t *testing.T) {
	content := bytes.Repeat([]byte("0123456789"), memoryBytes/8)
	for dir, limit := range map[string]int64{t.TempDir(): objectBytes, "/no/such/folder": memoryBytes} {
		t.Setenv("TMPDIR", dir)
		var s spool
		for piece := range slices.Chunk(content, 1<<20) {
			must(s.Write(piece))
		}
		if s.limit() != limit || !bytes.Equal(must(io.ReadAll(s.reader())), content) {
			t.Errorf("in %s the limit is %d, or the content is wrong", dir, s.limit())
		}
		s.close()
	}
}
