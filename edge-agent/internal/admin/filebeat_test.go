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
	got, err := ReadFilebeatRegistry(dir)
	if want := []follow.Position{{Path: "/a", Offset: 4, Inode: 9}, {Path: "/c", Offset: 6, Fingerprint: "ab"}}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}
