package admin

import (
	"os"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/follow"
)

func TestFilebeatsLogIsAppliedOverItsSnapshot(t *testing.T) {
	dir := t.TempDir()
	if _, err := ReadFilebeatRegistry(dir); err == nil {
		t.Error("an empty folder passed for a registry")
	}
	err := os.CopyFS(dir, fstest.MapFS{
		"registry/filebeat/7.json": {Data: []byte(`[{"_key":"a","source":"/a","offset":4,"FileStateOS":{"inode":9}}, {"_key":"b","source":"/b","offset":5}]`)},
		"registry/filebeat/log.json": {Data: []byte(`{"op":"remove","id":7} {"k":"a"} {"op":"remove","id":8} {"k":"b"}
			{"op":"set","id":9} {"k":"filestream::x::fingerprint::ab","v":{"cursor":{"offset":6},"meta":{"source":"/c"}}}
			{"op":"set","id":10} {"k":"cut`)},
	})
	if err != nil {
		t.Fatal(err)
	}
	log, err := os.Stat(dir + "/registry/filebeat/log.json")
	if err != nil {
		t.Fatal(err)
	}
	saved := log.ModTime().UnixNano()
	got, err := ReadFilebeatRegistry(dir)
	if want := []follow.Position{{Path: "/a", Offset: 4, Inode: 9, Saved: saved}, {Path: "/c", Offset: 6, Fingerprint: "ab", Saved: saved}}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestEachOfFilebeatsIdentitiesIsRead(t *testing.T) {
	const filestream, log = `{"meta":{"source":"/a"}}`, `{"source":"/a","FileStateOS":{"inode":7,"device":8}}`
	for _, c := range []struct {
		key, value string
		want       follow.Position
	}{
		{"filestream::x::native::7-8", filestream, follow.Position{Inode: 7, Device: 8}},
		{"filestream::x::native::7-8-stdout", filestream, follow.Position{Inode: 7, Device: 8}},
		{"filestream::x::inode_marker::7-1234", filestream, follow.Position{Inode: 7}},
		{"filestream::x::fingerprint::ab-stderr", filestream, follow.Position{Fingerprint: "ab"}},
		{"filestream::x::path::/a", filestream, follow.Position{}},
		{"filebeat::logs::native::123-7-8", log, follow.Position{Inode: 7, Device: 8}},
		{"filebeat::logs::path::/a", log, follow.Position{}},
	} {
		c.want.Path = "/a"
		if got := parseEntry([]byte(c.value)).position(c.key); got != c.want {
			t.Errorf("%s: got %+v", c.key, got)
		}
	}
}
