package checkpoint

import (
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/content"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/identity"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
)

// golden has a value of its own in every field.
func golden() *State {
	day := time.Date(2027, 1, 4, 0, 0, 0, 0, time.UTC)
	mark := func(n uint32) content.Mark { return content.Mark{End: int64(n) * 1000, Len: n, Sum: 0xF0000000 + n} }
	return &State{
		Meta: Meta{
			Host: "web-1", Boot: "boot", Stopped: true, Config: []byte(`{"host":"web-1"}`), Globs: map[string]time.Time{"/logs/*": day},
			Paused: true, PausedSources: []string{"apps"}, LostBytes: 7, Losses: []Loss{{Path: "/logs/b.log", Bytes: 7, Time: day}},
		},
		Streams: map[uint64]*Stream{1: {
			Key: 1, ID: chunk.StreamID([]byte("twelve bytes")), Partition: 2, Topic: "tailrace", Encoding: "utf-16le",
			Path: "/logs/a.log", Home: "/disk/a.log", Location: "/disk/a.log.1.gz", File: identity.ID{Device: 3, Inode: 1<<63 + 4},
			Birth: 5, Folder: 6, FirstModTime: 7, Guest: 8, Head: mark(9), Spooled: mark(10), Archive: true, Old: true,
			Progress: Progress{
				Stamp: identity.Stamp{Size: 11, ModTime: 12}, Length: 13, Acked: mark(14), Sent: mark(15), Seen: mark(16),
				Skipped: 17, PartialEnd: 18, Missing: 19, Drained: true,
			},
		}},
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// written is the golden state, reached through every kind of record.
func written(t testing.TB) []byte {
	dir, want := t.TempDir(), golden()
	journal, _, err := Open(dir)
	must(t, err)
	defer journal.Close()
	fresh, passing := *want.Streams[1], &Stream{Key: 2, Path: "/logs/b.log"}
	fresh.Progress = Progress{}
	must(t, journal.Rewrite(&Meta{}, slices.Values([]*Stream{&fresh})))
	journal.Put(passing)
	journal.PutProgress(want.Streams[1])
	journal.Forget(passing)
	journal.PutMeta(&want.Meta)
	must(t, journal.Flush())
	text, err := os.ReadFile(filepath.Join(dir, fileName))
	must(t, err)
	return text
}

func TestVersion1AndTodaysStateOpenWhole(t *testing.T) {
	stored, err := os.ReadFile("testdata/state-v1")
	must(t, err)
	for _, text := range [][]byte{stored, written(t)} {
		state, err := decode(bytes.NewReader(text))
		if must(t, err); !reflect.DeepEqual(state, golden()) {
			t.Errorf("got %+v with %+v", state, state.Streams[1])
		}
	}
}

func TestEveryFlippedBitIsNoticed(t *testing.T) {
	text := written(t)
	for i := range 8 * len(text) {
		text[i/8] ^= 1 << (i % 8)
		if state, err := decode(bytes.NewReader(text)); err != nil || state.Damage == nil {
			t.Fatalf("bit %d: %v", i, err)
		}
		text[i/8] ^= 1 << (i % 8)
	}
}

func TestALaterVersionIsRefused(t *testing.T) {
	if _, err := decode(strings.NewReader(magic + "\x02\xfd")); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("got %v", err)
	}
}

// A record that is accepted must come back the same when it is written again.
func FuzzRecord(f *testing.F) {
	f.Add(appendStream(nil, golden().Streams[1])[frameSize:])
	f.Fuzz(func(t *testing.T, body []byte) {
		first, second := State{Streams: map[uint64]*Stream{}}, State{Streams: map[uint64]*Stream{}}
		if len(body) == 0 || first.apply(body) != nil {
			return
		}
		for key, s := range first.Streams {
			if must(t, second.apply(appendStream(nil, s)[frameSize:])); *second.Streams[key] != *s {
				t.Errorf("%+v came back as %+v", s, second.Streams[key])
			}
		}
	})
}
