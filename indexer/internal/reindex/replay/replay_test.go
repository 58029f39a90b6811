package replay

import (
	"bytes"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
)

func TestVersion1Opens(t *testing.T) {
	stored, err := os.ReadFile("testdata/replay-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	day := time.Date(2027, 1, 2, 0, 0, 0, 0, time.UTC)
	want := New("abcd2345", "live", day.Add(36*time.Hour))
	want.Prefix, want.Rules, want.IsRollback = "v2-", "0123456789abcdef", true
	want.From = source.Offsets{{Topic: "tailrace", Number: 11}: 7}
	want.Selection = source.Selection{From: day, To: day.Add(time.Hour), Flags: source.SelectionFlags{
		From: "36h", To: "35h", Source: []string{"apps"}, Host: []string{"web-*"}, Encoding: "gbk", Timezone: "+08:00",
	}}
	if got, err := Parse(stored); err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, %v\nwant %+v", got, err, want)
	}
	if _, err := Parse(bytes.Replace(stored, []byte(`"version":1`), []byte(`"version":4`), 1)); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Fatalf("a newer format gave %v", err)
	}
	seam := want.Seam(chunk.StreamID{1}, 300)
	if seam.Key != "seam/abcd2345/-F--------------" || string(seam.Value) != "300" {
		t.Fatalf("a seam is stored as %s: %s", seam.Key, seam.Value)
	}
}

func TestPrefixMustKeepTheReplayOutOfLiveSearches(t *testing.T) {
	for prefix, allowed := range map[string]bool{"v2-": true, "fix.1_": true, "": false, "V2-": false, "a*": false, "_x": false, "tailrace-v2-": false, "app-": false, "a": true} {
		if err := CheckPrefix(prefix, []string{"app-", "tailrace-"}); (err == nil) != allowed {
			t.Errorf("%q: %v", prefix, err)
		}
	}
}
