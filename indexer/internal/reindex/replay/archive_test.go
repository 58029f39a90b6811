package replay

import (
	"bytes"
	"os"
	"reflect"
	"testing"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/source"
)

func TestAReplayFromTheArchiveOrWithAllKeptIsOfFormat3(t *testing.T) {
	stored, err := os.ReadFile("testdata/replay-v3.json")
	if err != nil {
		t.Fatal(err)
	}
	day := time.Date(2027, 1, 2, 0, 0, 0, 0, time.UTC)
	want := New("abcd2345", "live", day.Add(36*time.Hour))
	want.Cluster, want.Prefix, want.Rules, want.KeepAll = "cluster-1", "back-", "0123456789abcdef", true
	want.From = source.Offsets{{Topic: "tailrace", Number: 11}: 1<<48 + 7}
	want.Selection = source.Selection{From: day, Flags: source.SelectionFlags{Archive: true, From: "2027-01-02"}}
	if encoded := want.Encode(); !bytes.Equal(encoded, bytes.TrimSpace(stored)) {
		t.Errorf("it is stored as %s", encoded)
	}
	want.Version = 3
	if got, err := Parse(stored); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v\nwant %+v", got, err, want)
	}
	for _, r := range []Replay{{Version: Version, KeepAll: true}, {Version: Version, Selection: want.Selection}} {
		if !bytes.HasPrefix(r.Encode(), []byte(`{"version":3,`)) || r.CheckPromotable() == nil {
			t.Errorf("%s could be promoted", r.Encode())
		}
	}
}
