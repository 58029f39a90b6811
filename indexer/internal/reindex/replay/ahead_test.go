package replay

import (
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/internal/format/chunk"
)

// The text stands for a replay in the state index, and is never rewritten.
func TestAReplayWithStreamsThatRanAheadIsOfFormat2(t *testing.T) {
	r, err := Parse([]byte(`{"version":2,"id":"a","selection":{"flags":{"to":"1h"},"to":"2027-01-04T12:00:00Z","ahead":{"----------------":40}}}`))
	if err != nil {
		t.Fatal(err)
	}
	late := r.Selection.To.UnixMilli() + 1
	if !r.Selection.Before(chunk.StreamID{}, 39, late) || r.Selection.Before(chunk.StreamID{}, 40, late) {
		t.Errorf("its selection is %+v", r.Selection)
	}
	r.Version = Version
	if stored := string(r.Encode()); !strings.HasPrefix(stored, `{"version":2,`) {
		t.Errorf("a reader of format 1 would take %s", stored)
	}
}
