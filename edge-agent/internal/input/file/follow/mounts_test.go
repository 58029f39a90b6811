package follow

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/discover"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/settings"
)

// hang puts the follower of a mount in a call that is long overdue, until heal is called.
func (r *rig) hang(name string) (heal func()) {
	entered, healed := make(chan struct{}), make(chan struct{})
	var f *follower
	r.locked(func() {
		f = r.in.crew.at(r.path(name))
		f.post(func() {
			defer f.calls.BeginLong(r.path(name), -time.Hour).End()
			close(entered)
			<-healed
		})
	})
	<-entered
	return func() {
		close(healed)
		if r.in != nil {
			r.locked(func() { r.in.crew.await(func() bool { return f.calls.Retired() || !f.isStalled() }) })
			r.quiet()
		}
	}
}

func TestEveryGenerationIsShippedOnceAcrossFileSystems(t *testing.T) {
	for style, rotate := range map[string]func(*rig, int){
		"copy and truncate": rotations["copy far away"],
		"move": func(r *rig, n int) {
			r.append(fmt.Sprint("old/a.log.", n), r.read("a.log"))
			r.remove("a.log")
		},
		"gzip": func(r *rig, n int) {
			r.append(fmt.Sprint("old/a.log.", n, ".gz"), packed(r.read("a.log")))
			r.remove("a.log")
		},
	} {
		for _, during := range []string{"running", "idle", "one poll", "outage", "stop", "kill"} {
			t.Run(style+"/"+during, func(t *testing.T) {
				r := newRig(t, `sources: [{paths: [$DIR/logs/a.log], rotated: [$DIR/logs/old]}]`)
				r.mounts = []string{"old"}
				generations(r, rotate, during, header, true)
			})
		}
	}
}

func TestOnlyTheFilesOfAHungMountStop(t *testing.T) {
	for route, globs := range map[string]string{
		"glob":           `$DIR/logs/*.log, $DIR/logs/nfs/*.log`,
		"walk":           `$DIR/logs/**/*.log`,
		"link to file":   `$DIR/logs/*.log, $DIR/logs/links/*.log`,
		"link to folder": `$DIR/logs/*.log, $DIR/logs/current/*.log`,
	} {
		t.Run(route, func(t *testing.T) {
			yaml := `sources: [{paths: [` + globs + `]}]`
			r := newRig(t, yaml)
			r.mounts = []string{"nfs"}
			r.append("a.log", "1\n")
			r.append("nfs/b.log", "1\n")
			remote := "nfs/b.log"
			switch route {
			case "link to file":
				remote = "links/b.log"
				r.must(os.Mkdir(r.path("links"), 0o755))
				r.link("../nfs/b.log", remote)
			case "link to folder":
				remote = "current/b.log"
				r.link("nfs", "current")
			}
			r.start()
			heal := r.hang("nfs")
			r.append("a.log", "2\n")
			r.append("nfs/b.log", "2\n")
			r.run(2 * time.Minute)
			r.configure(yaml)
			r.append("new.log", "1\n")
			r.poll()
			r.expectAll("a.log:1\n2\n", remote+":1\n", "new.log:1\n")
			if err := r.in.Stall(); err == nil || !strings.Contains(err.Error(), r.path("nfs")) || r.entry(remote).State != Failing || r.logs.Len() != 1 {
				t.Errorf("%v; %+v; logged %v", err, r.in.Status(), r.logs.All())
			}
			if _, err := r.in.Rewind(settings.Globs{r.path(remote)}, true); err == nil {
				t.Error("a file on the hung mount was rewound")
			}
			heal()
			r.settle()
			r.expectAll("a.log:1\n2\n", remote+":1\n2\n", "new.log:1\n")
			if totals := r.in.Totals(); r.in.Stall() != nil || totals.FailingFiles > 0 {
				t.Errorf("%+v", totals)
			}
		})
	}
}

func TestAStreamWaitsForACopyOnAHungMount(t *testing.T) {
	r := newRig(t, `sources: [{paths: [$DIR/logs/a.log], rotated: [$DIR/logs/old]}]`)
	r.mounts = []string{"old"}
	r.append("old/other", "")
	r.append("a.log", "one\n")
	r.start()
	heal := r.hang("old")
	r.append("a.log", "only in the copy\n")
	r.copyTruncate("a.log", "old/a.log.1")
	r.append("a.log", "next\n")
	r.run(5 * time.Minute)
	r.expectAll("a.log:one\n", "a.log:next\n")
	heal()
	r.settle()
	r.expectAll("a.log:one\nonly in the copy\n", "a.log:next\n")
}

func TestACopyWaitsForAnOriginalThatIsNotKnownYet(t *testing.T) {
	r := newRig(t, `sources: [{paths: [$DIR/logs/a.log], rotated: [$DIR/logs/old]}]`)
	r.mounts = []string{"old"}
	r.append("old/other", "")
	r.append("a.log", "one\n")
	r.start()
	r.rename("a.log", "a.log.1")
	r.poll()
	r.append("a.log", "two\n")
	r.append("old/a.log.2", "two\n")
	r.now = r.now.Add(time.Second)
	r.locked(func() {
		f := r.in.crew.at(r.path("old"))
		f.pollDue = true
		f.kick()
	})
	r.quiet()
	r.settle()
	r.expectAll("a.log:one\n", "a.log:two\n")
}

func TestAHungMountThatIsDetachedGivesUpItsStreams(t *testing.T) {
	r := newRig(t, `sources: [{paths: [$DIR/logs/nfs/*.log]}]`)
	r.mounts = []string{"nfs"}
	r.append("nfs/a.log", "one\n")
	r.start()
	heal := r.hang("nfs")
	defer heal()
	r.append("nfs/a.log", "two\n")
	r.mounts = nil
	r.settle()
	r.expectAll("nfs/a.log:one\ntwo\n")
	if err := r.in.Stall(); err != nil {
		t.Error(err)
	}
}

func TestStartAtEndOutlastsAnUnfinishedFirstScan(t *testing.T) {
	r := newRig(t, oneLog)
	r.mounts = []string{"nfs"}
	r.append("nfs/b.log", "history\n")
	r.start()
	heal := r.hang("nfs")
	r.configure(`sources: [{paths: [$DIR/logs/**/*.log], start_at: end}]`)
	r.stop()
	heal()
	r.append("c.log", "whole\n")
	r.start()
	r.append("nfs/b.log", "new\n")
	r.settle()
	r.expectAll("c.log:whole\n", "nfs/b.log:new\n")
}

func TestFileSystemsShareTheLimits(t *testing.T) {
	r := newRig(t, "limits: {open_files: 16, rate: 100KB/s}\n"+`sources: [{paths: [$DIR/logs/*/*.log]}]`)
	r.mounts = []string{"one", "two"}
	r.start()
	for _, folder := range r.mounts {
		for i := range 30 {
			r.append(fmt.Sprint(folder, "/f", i, ".log"), lines(fmt.Sprint(folder, i), 10_000))
		}
		r.run(15 * time.Second)
	}
	open := map[string]int{}
	for _, s := range r.openStreams() {
		open[s.follower.calls.Own.Point]++
	}
	if open[r.path("one")] != 8 || open[r.path("two")] != 8 || r.chunkBytes < 2850e3 || r.chunkBytes > 3150e3 {
		t.Errorf("open: %v; %d bytes were sent in 30 s", open, r.chunkBytes)
	}
}

func TestALoadThatComesBackUnsentIsReadAgain(t *testing.T) {
	r := newRig(t, oneLog)
	r.start()
	r.away = true
	r.append("a.log", "one\n")
	r.poll()
	r.loads[0].Delivered(12)
	r.quiet()
	load := r.loads[1]
	r.loads = nil
	load.Returned()
	r.quiet()
	r.poll()
	if !load.NeedsSync || len(r.loads) != 1 || !r.loads[0].NeedsSync {
		t.Fatalf("a new stream's loads must wait for a sync: %+v, then %+v", load, r.loads)
	}
	r.away = false
	r.poll()
	r.expectAll("a.log:one\n")
}

func TestManyFileSystemsShareTheLimitOfOpenFiles(t *testing.T) {
	r := newRig(t, "limits: {open_files: 8}\nsources: [{paths: [$DIR/logs/*/*.log]}]")
	r.options.Notifications = true
	var names, want []string
	for i := range discover.MaxWatchers + 4 {
		r.mounts = append(r.mounts, fmt.Sprint("pod", i))
		names = append(names, fmt.Sprint("pod", i, "/a.log"), fmt.Sprint("pod", i, "/b.log"))
	}
	for _, name := range names {
		r.append(name, "one\n")
		want = append(want, name+":one\ntwo\n")
	}
	r.away = true
	r.start()
	r.run(time.Second)
	if open := len(r.openStreams()); open > 8 {
		t.Errorf("%d files are open", open)
	}
	r.away = false
	for _, name := range names {
		r.append(name, "two\n")
	}
	r.run(10 * time.Second)
	r.expectAll(want...)
}
