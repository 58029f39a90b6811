package follow

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/identity"
)

const allLogs = `sources: [{paths: [$DIR/logs/*.log]}]`

// pretend edits the record of the only stream, as if the system had numbered its file otherwise.
func (r *rig) pretend(edit func(*stream)) {
	for _, s := range r.in.catalog.byKey {
		edit(s)
		r.in.ledger.changed(s, saveAll)
	}
	r.in.store.Save(r.now)
	r.kill()
}

func TestANewFileOnAnOldInodeIsReadFromItsStart(t *testing.T) {
	old := lines("old", 40) // too short to be continued by a file that begins alike
	for name, next := range map[string]string{"longer": lines("new", 200), "shorter": lines("new", 5), "beginning alike": old + "more\n"} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, oneLog)
			r.append("a.log", old)
			r.start()
			r.remove("a.log")
			r.append("a.log", next)
			info, err := identity.Stat(r.path("a.log"))
			r.must(err)
			r.pretend(func(s *stream) { s.File, s.Birth = info.ID, s.Birth-1 })
			r.start()
			r.settle()
			r.expectAll("a.log:"+old, "a.log:"+next)
		})
	}
}

func TestFilesThatLookAlikeAreBothShipped(t *testing.T) {
	r := newRig(t, allLogs)
	want := map[string]string{"a.log": header + "a\n", "b.log": header + "b\n", "c.log": header, "job-1.log": "ok\n", "job-2.log": "ok\n"}
	var streams []string
	r.start()
	for name, text := range want {
		r.append(name, text)
		r.poll()
		streams = append(streams, name+":"+text)
	}
	r.remove("c.log")
	r.append("d.log", header)
	r.settle()
	r.expectAll(append(streams, "d.log:"+header)...)
}

func TestTinyAndEmptyFiles(t *testing.T) {
	r := newRig(t, allLogs)
	r.append("a.log", "x\n")
	want := []string{"a.log:x\ny\n"}
	for i := range 400 {
		r.append(fmt.Sprint("e", i, ".log"), "")
		want = append(want, fmt.Sprint("e", i, ".log:grown\n"))
	}
	r.start()
	r.expect("a.log:x\n")
	r.append("a.log", "y\n")
	for i := range 400 {
		r.append(fmt.Sprint("e", i, ".log"), "grown\n")
	}
	r.poll()
	r.stop()
	r.start()
	r.settle()
	r.expectAll(want...)
	if r.chunkBytes != 4+400*6 || r.logs.Len() > 0 {
		t.Errorf("%d bytes were sent, with warnings %v", r.chunkBytes, r.logs.All())
	}
}

func TestAChangedDeviceNumberResendsNothing(t *testing.T) {
	for _, late := range []bool{false, true} {
		t.Run(fmt.Sprint("mounted late: ", late), func(t *testing.T) {
			r := newRig(t, `sources: [{paths: [$DIR/logs/disk/*.log]}]`)
			r.append("disk/a.log", "one\n")
			r.start()
			r.pretend(func(s *stream) { s.File.Device++ })
			r.append("disk/a.log", "two\n")
			if late {
				r.rename("disk", "unmounted")
				r.start()
				r.run(5 * time.Minute)
				r.rename("unmounted", "disk")
			} else {
				r.start()
			}
			r.settle()
			r.expectAll("disk/a.log:one\ntwo\n")
			if r.streams[0].final {
				t.Error("a live file was ended")
			}
		})
	}
}

func TestOneInodeNumberOnTwoDevices(t *testing.T) {
	r := newRig(t, allLogs)
	r.append("a.log", "same\n")
	r.start()
	r.append("b.log", "same\n")
	info, err := identity.Stat(r.path("b.log"))
	r.must(err)
	r.remove("a.log")
	r.pretend(func(s *stream) { s.File = identity.ID{Device: info.Device + 1, Inode: info.Inode} })
	r.start()
	r.expectAll("a.log:same\n", "b.log:same\n")
}

func TestRetargetedLinks(t *testing.T) {
	r := newRig(t, `sources: [{paths: [$DIR/logs/current/*.log, $DIR/logs/*.log]}]`)
	r.append("v1/app.log", "one\n")
	r.append("files/first", "first\n")
	r.link("v1", "current")
	r.link("files/first", "link.log")
	r.link("nowhere", "dangling.log")
	r.link("loop.log", "loop.log")
	r.start()
	r.settle()
	r.append("v2/app.log", "new\n")
	r.append("files/second", "second\n")
	r.link("v2", "current")
	r.link("files/second", "link.log")
	r.run(10 * time.Second)
	r.append("v1/app.log", "late\n")
	r.append("files/first", "late\n")
	r.settle()
	r.expectAll("current/app.log:one\nlate\n", "current/app.log:new\n", "link.log:first\nlate\n", "link.log:second\n")
	for _, name := range []string{"dangling.log", "loop.log"} {
		if entry := r.entry(name); !strings.Contains(entry.Reason, "leads to no file") {
			t.Errorf("%+v", entry)
		}
	}
}

func TestAFileWithSeveralNamesIsShippedOnce(t *testing.T) {
	r := newRig(t, `sources: [{name: one, paths: [$DIR/logs/*.log, $DIR/logs/**/*]}, {name: two, paths: [$DIR/logs/m*]}]`)
	r.append("m.log", "one\n")
	r.link("m.log", "a.log")
	r.link(".", "again")
	r.must(os.Link(r.path("m.log"), r.path("z.log")))
	r.start()
	r.stop()
	r.append("m.log", "two\n")
	r.start()
	r.settle()
	r.remove("m.log")
	r.run(3 * time.Minute)
	r.append("z.log", "three\n")
	r.settle()
	r.expectAll("m.log:one\ntwo\nthree\n")
}

func TestAnAbsentFolderIsNotADeletion(t *testing.T) {
	r := newRig(t, `sources: [{paths: [$DIR/logs/disk/*.log]}]`)
	r.start()
	r.append("disk/a.log", "one\nhal")
	r.settle()
	for _, emptyMountPoint := range []bool{false, true} {
		r.rename("disk", "unmounted")
		if emptyMountPoint {
			r.must(os.Mkdir(r.path("disk"), 0o755))
		}
		r.run(5 * time.Minute)
		r.stop()
		r.start()
		r.run(5 * time.Minute)
		r.remove("disk")
		r.rename("unmounted", "disk")
		r.settle()
	}
	if r.streams[0].final {
		t.Error("the stream was ended")
	}
	r.append("disk/a.log", "f\n")
	r.poll()
	r.expectAll("disk/a.log:one\nhalf\n")
}

func TestOtherKindsOfFileAreNamedAndHoldNothingUp(t *testing.T) {
	r := newRig(t, `sources: [{paths: [$DIR/logs/*]}]`)
	r.must(syscall.Mkfifo(r.path("pipe.log"), 0o644))
	r.must(os.Mkdir(r.path("folder.log"), 0o755))
	r.append("packed.lz4", "\xfd7zXZ\x00")
	r.append("a.log", "one\n")
	r.start()
	r.settle()
	r.expectAll("a.log:one\n")
	for name, reason := range map[string]string{"pipe.log": "pipe", "folder.log": "folder", "packed.lz4": "gzip"} {
		if entry := r.entry(name); entry.State != "skipped" || !strings.Contains(entry.Reason, reason) {
			t.Errorf("%+v", entry)
		}
	}
	if r.logs.Len() != 3 {
		t.Errorf("each should be logged once: %v", r.logs.All())
	}
}

func TestStartAtEnd(t *testing.T) {
	r := newRig(t, `sources: [{paths: [$DIR/logs/*], start_at: end}]`)
	r.append("a.log", lines("history", 100))
	r.append("b.log", "history\nhal")
	r.append("c.log", "history\nnever ended")
	r.append("d.log.gz", packed("history\n"))
	r.start()
	r.settle()
	r.expect()
	r.append("a.log", "new\n")
	r.append("b.log", "f\n")
	r.append("later.log", "whole\n")
	r.poll()
	r.stop()
	r.append("stopped.log", "whole\n")
	r.remove("c.log")
	r.start()
	r.settle()
	r.expectAll("a.log:new\n", "b.log:half\n", "later.log:whole\n", "stopped.log:whole\n")
}

func TestIgnoreOlder(t *testing.T) {
	r := newRig(t, `sources: [{paths: [$DIR/logs/*.log], ignore_older: 1h}]`)
	r.append("old.log", "history\n")
	r.now = r.now.Add(2 * time.Hour)
	r.append("recent.log", "recent\n")
	r.start()
	r.expect("recent.log:recent\n")
	r.append("old.log", "new\n")
	r.settle()
	r.expectAll("recent.log:recent\n", "old.log:new\n")
}

func TestOwnLogAndStateAreNotShipped(t *testing.T) {
	r := newRig(t, `sources: [{paths: [$DIR/**]}]`)
	r.append("agent.log", "mine\n")
	r.append("a.log", "one\n")
	info, err := identity.Stat(r.path("agent.log"))
	r.must(err)
	r.options.OwnLogs = []identity.ID{info.ID}
	r.start()
	r.copyTruncate("agent.log", "agent.log.1")
	r.append("agent.log", "mine again\n")
	r.settle()
	r.compress("agent.log.1")
	r.settle()
	r.expectAll("a.log:one\n")
}

func TestReloadingResendsNothing(t *testing.T) {
	r := newRig(t, `sources: [{name: a, paths: [$DIR/logs/a.log]}, {name: b, paths: [$DIR/logs/b.log]}]`)
	for _, name := range []string{"a.log", "b.log", "c.log"} {
		r.append(name, "one\n")
	}
	r.start()
	r.away = true
	r.append("a.log", "two\n")
	r.poll()
	r.configure(`sources: [{name: a, paths: [$DIR/logs/a.log]}]`)
	r.run(5 * time.Minute)
	r.configure("labels: {env: prod}\n" + `sources: [{name: b, paths: [$DIR/logs/b.log]}, {name: a, paths: [$DIR/logs/*.log]}]`)
	r.away = false
	r.settle()
	r.expectAll("a.log:one\ntwo\n", "b.log:one\n", "c.log:one\n")
	if labels := r.streams[0].origin.Labels; r.chunkBytes != 16 || len(labels) != 1 {
		t.Errorf("%d bytes were sent, the last with labels %v", r.chunkBytes, labels)
	}
}
