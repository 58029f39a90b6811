package checkpoint

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/tailrace-logs/tailrace/proto/checkpointpb"
)

// golden has a value of its own in every field that version 1 had.
func golden() (*checkpointpb.Agent, *checkpointpb.Record) {
	day := time.Date(2027, 1, 4, 0, 0, 0, 0, time.UTC).UnixNano()
	mark := func(n uint32) *checkpointpb.Mark {
		return &checkpointpb.Mark{End: int64(n) * 1000, Len: n, Sum: 0xF0000000 + n}
	}
	agent := &checkpointpb.Agent{
		Host: "web-1", Boot: "boot", Stopped: true, Config: []byte(`{"host":"web-1"}`), Globs: []*checkpointpb.Glob{{Pattern: []byte("/logs/*"), Added: day}},
		Paused: true, PausedSources: []string{"apps"}, LostBytes: 7, Losses: []*checkpointpb.Loss{{Path: []byte("/logs/b.log"), Bytes: 7, Time: day}},
	}
	return agent, &checkpointpb.Record{
		Key: 1,
		Stream: &checkpointpb.Stream{
			Id: []byte("twelve bytes"), Partition: 2, Topic: "tailrace", Encoding: "utf-16le", Path: []byte("/logs/a.log"),
			File: &checkpointpb.File{
				Home: []byte("/disk/a.log"), Location: []byte("/disk/a.log.1.gz"), Device: 3, Inode: 1<<63 + 4,
				Birth: 5, Folder: 6, FirstModTime: 7, Guest: 8, Head: mark(9), Spooled: mark(10), Archive: true, Old: true,
			},
		},
		Progress: &checkpointpb.Progress{
			Length: 13, Acked: mark(14), Sent: mark(15), Skipped: 17, PartialEnd: 18, Drained: true,
			File: &checkpointpb.FileProgress{Size: 11, ModTime: 12, Seen: mark(16), Missing: 19},
		},
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readFile(t testing.TB, path ...string) []byte {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return text
}

// written is the golden state, reached through every kind of record.
func written(t testing.TB) []byte {
	dir := t.TempDir()
	agent, stream := golden()
	j, _, err := openJournal(dir)
	must(t, err)
	defer j.close()
	must(t, j.rewrite(slices.Values([]*checkpointpb.Record{{Agent: &checkpointpb.Agent{}}, {Key: 1, Stream: stream.Stream, Progress: &checkpointpb.Progress{}}})))
	j.put(&checkpointpb.Record{Key: 2, Stream: &checkpointpb.Stream{Path: []byte("/logs/b.log")}})
	j.put(&checkpointpb.Record{Key: 1, Progress: stream.Progress})
	j.put(&checkpointpb.Record{Key: 2, Forget: true})
	j.put(&checkpointpb.Record{Agent: agent})
	must(t, j.flush())
	return readFile(t, dir, FileName)
}

func TestEveryVersionOpensWhole(t *testing.T) {
	for name, text := range map[string][]byte{"1": readFile(t, "testdata/state-v1"), "2": readFile(t, "testdata/state-v2"), "today's": written(t)} {
		got, err := decode(bytes.NewReader(text))
		must(t, err)
		agent, stream := golden()
		if got.damage != nil || len(got.streams) != 1 || !proto.Equal(got.agent, agent) || !proto.Equal(got.streams[1].decode(), stream) {
			t.Errorf("version %s: got %v with %v; damage: %v", name, got.agent, got.streams[1].decode(), got.damage)
		}
	}
}

func TestEveryFlippedBitIsNoticed(t *testing.T) {
	text := written(t)
	for i := range 8 * len(text) {
		text[i/8] ^= 1 << (i % 8)
		if got, err := decode(bytes.NewReader(text)); err != nil || got.damage == nil {
			t.Fatalf("bit %d: %v", i, err)
		}
		text[i/8] ^= 1 << (i % 8)
	}
}

func TestALaterVersionIsRefused(t *testing.T) {
	if _, err := decode(bytes.NewReader(header(version + 1))); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("got %v", err)
	}
}

func TestAnAddedFieldIsPassedOver(t *testing.T) {
	_, stream := golden()
	body, err := stream.MarshalVT()
	must(t, err)
	got := noContents()
	must(t, got.apply(append(body, 15<<3, 1)))
	if !proto.Equal(got.streams[1].decode().Stream, stream.Stream) {
		t.Errorf("got %v", got.streams[1].decode())
	}
}

// A record that is accepted, in either version, must come back the same when it is written again.
func FuzzRecord(f *testing.F) {
	_, stream := golden()
	f.Add(appendRecord(nil, stream)[frameSize:])
	f.Add([]byte("F\x02"))
	f.Fuzz(func(t *testing.T, body []byte) {
		if len(body) == 0 {
			return
		}
		if migrated, err := migrate(body); err == nil {
			body = migrated
		}
		first, second := noContents(), noContents()
		if err := first.apply(body); err != nil {
			return
		}
		for key, s := range first.streams {
			must(t, second.apply(appendRecord(nil, s.decode())[frameSize:]))
			if !proto.Equal(second.streams[key].decode(), s.decode()) {
				t.Errorf("%v came back as %v", s.decode(), second.streams[key].decode())
			}
		}
	})
}
