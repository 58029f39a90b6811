package follow

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/checkpoint"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/settings"
	"github.com/tailrace-logs/tailrace/proto/checkpointpb"
)

func TestADamagedStateRereadsRatherThanSkips(t *testing.T) {
	for name, damage := range map[string]func([]byte) []byte{
		"empty":       func([]byte) []byte { return nil },
		"cut":         func(b []byte) []byte { return b[:len(b)/2] },
		"zeroed":      func(b []byte) []byte { return make([]byte, len(b)) },
		"flipped bit": func(b []byte) []byte { b[len(b)*2/3] ^= 4; return b },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, `sources: [{paths: [$DIR/logs/*.log], start_at: end}]`)
			r.start()
			r.append("a.log", "one\n")
			r.poll()
			r.stop()
			path := filepath.Join(r.config.StateDir, "state")
			state, err := os.ReadFile(path)
			r.must(err)
			r.must(os.WriteFile(path, damage(state), 0o600))
			r.append("a.log", "two\n")
			r.start()
			kept, _ := filepath.Glob(path + ".damaged-*")
			if got := r.streams[len(r.streams)-1].text(); got != "one\ntwo\n" || len(kept) != 1 || r.in.Totals().StateError == "" || r.logs.Len() != 1 {
				t.Errorf("shipped %q, kept %v, logged %v", got, kept, r.logs.All())
			}
		})
	}
}

func TestShippingGoesOnWhileTheStateCannotBeWritten(t *testing.T) {
	r := newRig(t, allLogs)
	full := filepath.Join(r.config.StateDir, "state.new")
	r.must(os.MkdirAll(filepath.Join(full, "in the way"), 0o700))
	r.append("a.log", "one\n")
	r.start()
	r.settle()
	r.expect("a.log:one\n")
	if !strings.Contains(r.in.Totals().StateError, "cannot be written") || r.logs.Len() != 1 {
		t.Errorf("%+v, logged %v", r.in.Totals(), r.logs.All())
	}
	r.must(os.RemoveAll(full))
	r.settle()
	r.kill()
	r.start()
	r.expectAll("a.log:one\n")
}

func TestASecondAgentIsRefused(t *testing.T) {
	r := newRig(t, allLogs)
	r.start()
	if _, err := r.openStore(); !errors.Is(err, checkpoint.ErrLocked) {
		t.Errorf("got %v", err)
	}
}

func TestACrashedOrClonedHostStartsNewStreamsAtTheCheckpoint(t *testing.T) {
	for name, edit := range map[string]func(*checkpointpb.Agent){
		"crash": func(meta *checkpointpb.Agent) { meta.Boot = "earlier" },
		"clone": func(meta *checkpointpb.Agent) { meta.Host, meta.Stopped = "another", true },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, allLogs)
			r.append("a.log", "one\n")
			r.start()
			edit(r.in.store.Agent)
			r.in.store.Rewrite(r.now)
			r.kill()
			r.append("a.log", "two\n")
			r.start()
			r.expectAll("a.log:one\n", "a.log:two\n")
			// A host with a problem is failing in the fleet view, which alerts.
			if problem := r.in.Totals().StateError; strings.Contains(problem, "the host went down") != (name == "crash") {
				t.Errorf("the problem is %q", problem)
			}
		})
	}
}

func TestPauseOutlivesARestart(t *testing.T) {
	r := newRig(t, `sources: [{name: a, paths: [$DIR/logs/a.log]}, {name: b, paths: [$DIR/logs/b.log]}]`)
	r.start()
	r.must(r.in.SetPaused("", true))
	r.append("a.log", "a\n")
	r.append("b.log", "b\n")
	r.poll()
	r.remove("a.log")
	r.settle()
	r.kill()
	r.start()
	r.settle()
	r.expect()
	r.must(r.in.SetPaused("b", false))
	r.poll()
	r.expect("b.log:b\n")
	r.must(r.in.SetPaused("a", false))
	r.poll()
	r.expectAll("a.log:a\n", "b.log:b\n")
	if err := r.in.SetPaused("c", true); err == nil {
		t.Error("an unknown source was paused")
	}
}

func TestRewindWithAChunkOnItsWay(t *testing.T) {
	r := newRig(t, allLogs)
	r.append("a.log", "one\n")
	r.append("b.log", "b\n")
	r.start()
	r.away = true
	r.append("a.log", "two\n")
	r.poll()
	for _, apply := range []bool{false, true} {
		if extent, err := r.in.Rewind(settings.Globs{r.path("a*")}, apply); err != nil || extent != (Extent{Files: 1, Bytes: 8}) {
			t.Errorf("got %+v, %v", extent, err)
		}
	}
	r.away = false
	r.poll()
	r.expectAll("a.log:one\ntwo\n", "a.log:one\ntwo\n", "b.log:b\n")
}

func TestAReloadThatCannotBeSavedIsSavedLater(t *testing.T) {
	r := newRig(t, oneLog)
	r.start()
	full := filepath.Join(r.config.StateDir, "state.new")
	r.must(os.MkdirAll(filepath.Join(full, "in the way"), 0o700))
	r.configure(`sources: [{paths: [$DIR/logs/*.log], start_at: end}]`)
	r.poll()
	r.must(os.RemoveAll(full))
	r.settle()
	if fault := r.in.Totals().StateError; fault != "" {
		t.Error(fault)
	}
	r.kill()
	r.append("b.log", "written after the glob was first scanned\n")
	r.start()
	r.expectAll("b.log:written after the glob was first scanned\n")
}

func TestAPausedSourceThatLeftTheConfigIsNotReported(t *testing.T) {
	const both = `sources: [{name: a, paths: [$DIR/logs/a.log]}, {name: b, paths: [$DIR/logs/b.log]}]`
	r := newRig(t, both)
	r.start()
	r.must(r.in.SetPaused("b", true))
	r.configure(oneLog)
	if totals := r.in.Totals(); len(totals.PausedSources) > 0 {
		t.Errorf("%+v", totals)
	}
	r.configure(both)
	if totals := r.in.Totals(); len(totals.PausedSources) != 1 {
		t.Errorf("the source came back, and is not paused: %+v", totals)
	}
}
