package follow

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func TestManyBusyFilesShareFewDescriptors(t *testing.T) {
	r := newRig(t, "limits: {open_files: 16}\n"+allLogs)
	r.start()
	var want []string
	for round := range 2 {
		for i := range 500 {
			r.append(fmt.Sprint("f", i, ".log"), fmt.Sprintln(round))
		}
		r.away = true
		for end := r.now.Add(10 * time.Second); r.now.Before(end); r.poll() {
			if len(r.openStreams()) > 16 {
				t.Fatalf("%d files are open", len(r.openStreams()))
			}
		}
		r.away = false
		r.run(time.Second)
	}
	for i := range 500 {
		want = append(want, fmt.Sprint("f", i, ".log:0\n1\n"))
	}
	r.expectAll(want...)
}

func TestIdleFilesHoldNothing(t *testing.T) {
	r := newRig(t, `sources: [{paths: [$DIR/logs/*.log], close_idle: 5s, keep_open: [b.log]}]`)
	r.append("a.log", "a\n")
	r.append("b.log", "b\n")
	r.start()
	r.run(7 * time.Second)
	if open := r.openStreams(); len(open) != 1 || open[0].Path != r.path("b.log") {
		t.Errorf("%d files are open", len(open))
	}
}

func TestDeletedFilesAreSpooledDuringAnOutage(t *testing.T) {
	for _, ending := range []string{"running", "killed", "stopped at once"} {
		t.Run(ending, func(t *testing.T) {
			r := newRig(t, allLogs)
			w := r.writer("a.log", os.O_APPEND)
			defer w.Close()
			r.write(w, "sent\n")
			r.start()
			r.away = true
			a, b := lines("a", 50_000), lines("b", 10)+"unterminated"
			r.write(w, a)
			r.append("b.log", b)
			r.poll()
			r.remove("a.log")
			r.remove("b.log")
			if ending == "stopped at once" {
				r.stop()
			} else {
				r.run(10 * time.Second)
				r.write(w, "after deletion\n")
				a += "after deletion\n"
				r.run(20 * time.Second)
				if totals := r.in.Totals(); totals.OpenFiles > 0 || totals.SpoolBytes > int64(len(a))/2 || r.entry("b.log").State != "spooled" {
					t.Errorf("%+v", r.in.Status())
				}
			}
			if ending != "running" {
				r.kill()
				r.start()
			}
			r.run(5 * time.Minute)
			r.away = false
			r.run(2 * time.Minute)
			r.expectAll("a.log:sent\n"+a, "b.log:"+b)
			if size := r.in.spool.Size(); size > 0 || len(r.in.catalog.byKey) > 0 {
				t.Errorf("%d bytes are left in the spool, and %d streams", size, len(r.in.catalog.byKey))
			}
		})
	}
}

func TestEveryFileThatIsBehindIsHeldOpen(t *testing.T) {
	text := lines("unsent", 100)
	for name, before := range map[string]func(*rig){
		"after a restart":   func(r *rig) { r.stop(); r.start() },
		"a copy":            func(r *rig) { r.copyTruncate("a.log", "a.log.1") },
		"an archive":        func(r *rig) { r.rename("a.log", "a.log.1"); r.compress("a.log.1") },
		"an unseen archive": func(r *rig) { r.stop(); r.compress("a.log"); r.start() },
	} {
		for _, paused := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s/paused %v", name, paused), func(t *testing.T) {
				r := newRig(t, allLogs)
				r.append("a.log", "sent\n")
				r.start()
				r.must(r.in.SetPaused("", paused))
				r.away = !paused
				r.append("a.log", "on its way\n")
				r.poll()
				r.append("a.log", text)
				r.poll()
				before(r)
				r.settle()
				for _, name := range []string{"a.log", "a.log.1", "a.log.gz", "a.log.1.gz"} {
					r.remove(name)
				}
				r.settle()
				if len(r.openStreams()) > 0 {
					t.Error("a deleted file is still open")
				}
				r.must(r.in.SetPaused("", false))
				r.away = false
				r.settle()
				r.expectAll("a.log:sent\non its way\n" + text)
			})
		}
	}
}

func TestAFullSpoolCountsWhatItCannotHold(t *testing.T) {
	r := newRig(t, "limits: {spool: 200KiB}\n"+allLogs)
	r.away = true
	text := lines("a", 100_000)
	r.append("a.log", text)
	r.start()
	r.remove("a.log")
	r.settle()
	if totals := r.in.Totals(); totals.OpenFiles > 0 || totals.SpoolBytes > 200<<10 {
		t.Errorf("%+v", totals)
	}
	r.away = false
	r.settle()
	got, lost := r.streams[0].text(), r.lostBytes()
	if !strings.HasPrefix(text, got) || !strings.HasSuffix(got, "\n") || int64(len(got))+lost != int64(len(text)) {
		t.Errorf("of %d bytes, %d arrived and %d are counted as lost", len(text), len(got), lost)
	}
}

func TestADeletedFileIsDrainedAtTheRateLimitWithoutLoss(t *testing.T) {
	r := newRig(t, "limits: {spool: 1KiB, rate: 10KB/s}\n"+allLogs)
	text := lines("a", 20_000)
	r.append("a.log", text)
	r.start()
	r.remove("a.log")
	r.run(time.Minute)
	r.expectAll("a.log:" + text)
}

func TestABacklogDoesNotHoldUpAQuietFile(t *testing.T) {
	r := newRig(t, allLogs)
	r.loadsPerPoll = 1
	r.append("backlog.log", strings.Repeat(lines("old", 1000), 500))
	r.start()
	r.poll()
	r.append("quiet.log", "hello\n")
	r.run(500 * time.Millisecond)
	if len(r.streams) != 2 || r.entry("backlog.log").Behind == 0 {
		t.Errorf("%+v", r.in.Status())
	}
}

func TestRateLimits(t *testing.T) {
	r := newRig(t, "limits: {rate: 100KB/s}\n"+`sources: [{name: slow, paths: [$DIR/logs/slow.log], rate: 10KB/s}, {paths: [$DIR/logs/*.log]}]`)
	for _, name := range []string{"slow.log", "a.log", "b.log"} {
		r.append(name, lines(name, 100_000))
	}
	r.start()
	r.run(30 * time.Second)
	for name, want := range map[string]float64{"slow.log": 300e3, "a.log": 1350e3, "b.log": 1350e3} {
		if got := float64(r.entry(name).Offset); got < want*0.95 || got > want*1.05 {
			t.Errorf("%s sent %.0f bytes, want %.0f", name, got, want)
		}
	}
}

func TestShortLivedFilesLeaveNoState(t *testing.T) {
	r := newRig(t, allLogs)
	r.start()
	long := strings.Repeat("x", 200)
	for round := range 10 {
		for i := range 400 {
			r.append(fmt.Sprint(long, round, "-", i, ".log"), "line\n")
		}
		r.run(time.Second)
		for i := range 400 {
			r.remove(fmt.Sprint(long, round, "-", i, ".log"))
		}
		r.run(time.Second)
	}
	r.run(2 * time.Minute)
	state := filepath.Join(r.config.StateDir, "state")
	before, err := os.Stat(state)
	r.must(err)
	r.run(time.Minute)
	after, err := os.Stat(state)
	r.must(err)
	if len(r.streams) != 4000 || len(r.in.catalog.byKey)+len(r.in.catalog.families.byStem)+len(r.in.catalog.byFile)+len(r.in.crew.all[0].timers.due) > 0 {
		t.Errorf("%d streams were shipped, and %d are remembered", len(r.streams), len(r.in.catalog.byKey))
	}
	if after.Size() > 1<<20 || after.Size() != before.Size() || !os.SameFile(before, after) {
		t.Errorf("the state went from %d to %d bytes while idle", before.Size(), after.Size())
	}
}

func TestAFloodOfOtherNamesHidesNoChange(t *testing.T) {
	r := newRig(t, allLogs)
	r.options.Notifications = true
	r.append("a.log", "one\n")
	r.append("other", "")
	r.start()
	r.settle()
	for i := range 20_000 { // more than the watcher and the kernel keep
		r.must(os.Link(r.path("other"), r.path(fmt.Sprint("other", i))))
		r.must(os.Remove(r.path(fmt.Sprint("other", i))))
	}
	r.append("a.log", "two\n")
	r.append("b.log", "new\n")
	r.settle()
	r.expectAll("a.log:one\ntwo\n", "b.log:new\n")
}

func TestALargeFirstScanDelaysNoOtherFile(t *testing.T) {
	r := newRig(t, `sources: [{paths: [$DIR/logs/tree/**/*.log], start_at: end}, {name: live, paths: [$DIR/logs/live/*.log]}]`)
	const files = 6000
	for i := range files {
		r.append(fmt.Sprint("tree/", i/100, "/f", i, ".log"), "")
	}
	r.append("live/app-1.log", "hello\n")
	// Each look at the clock takes a millisecond, so that the scan needs many slices.
	var ticks atomic.Int64
	r.options.Clock = func() time.Time { return r.now.Add(time.Duration(ticks.Add(1)) * time.Millisecond) }
	r.start()
	r.expectAll("live/app-1.log:hello\n")
	for _, s := range r.in.catalog.byKey {
		if s.source.Name == "live" && s.Key > files*3/4 {
			t.Errorf("it was admitted after %d other files", s.Key-1)
		}
	}
}
