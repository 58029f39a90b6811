package follow

import (
	"os"
	"testing"
)

// testdata/v1 is the state folder of an agent that was killed during an outage, with a deleted file in its spool.
func TestAStateFolderOfVersion1StillShips(t *testing.T) {
	r := newRig(t, `sources: [{paths: [/var/log/tailrace-fixture/*.log]}]`)
	r.must(os.CopyFS(r.config.StateDir, os.DirFS("testdata/v1")))
	r.start()
	r.poll()
	if len(r.streams) != 1 || r.in.Totals().StateError != "" {
		t.Fatalf("%d streams; damage: %v", len(r.streams), r.in.Totals().StateError)
	}
	if s := r.streams[0]; s.origin.Path != "/var/log/tailrace-fixture/a.log" || s.start != 5 || s.missing != 0 || s.text() != "unsent\nunterminated" || !s.final {
		t.Errorf("got %+v", s)
	}
}
