package follow

import (
	"fmt"
	"os"
	"slices"
	"testing"
	"time"
)

// move does what mv does between file systems.
func (r *rig) move(from, to string) {
	r.t.Helper()
	r.copyKeepingTime(from, to)
	r.remove(from)
}

func (r *rig) copyKeepingTime(from, to string) {
	r.t.Helper()
	info, err := os.Stat(r.path(from))
	r.must(err)
	r.append(to, r.read(from))
	r.must(os.Chtimes(r.path(to), info.ModTime(), info.ModTime()))
}

const allBelow = `sources: [{paths: ["$DIR/logs/[mn]/**/*.log*"]}]`

func TestAFileMovedToAnotherFileSystemIsShippedOnce(t *testing.T) {
	for name, move := range map[string]func(*rig){
		"mv":                func(r *rig) { r.move("m/a.log", "n/a.log") },
		"slow mv":           func(r *rig) { r.copyKeepingTime("m/a.log", "n/a.log"); r.run(time.Second); r.remove("m/a.log") },
		"copy and truncate": func(r *rig) { r.copyTruncate("m/a.log", "n/a.log") },
		"gzip":              func(r *rig) { r.append("n/a.log.1.gz", packed(r.read("m/a.log"))); r.remove("m/a.log") },
		"any name":          func(r *rig) { r.copyTruncate("m/a.log", "m/snapshot.log") },
	} {
		for _, during := range []string{"open", "idle", "kill"} {
			t.Run(name+"/"+during, func(t *testing.T) {
				r := newRig(t, allBelow)
				r.mounts = []string{"n"}
				text := lines("read", 100)
				r.append("m/a.log", text)
				r.append("n/other", "")
				r.start()
				switch during {
				case "idle":
					r.locked(func() { r.in.sources[0].CloseIdle = time.Second })
					r.run(3 * time.Second)
				case "kill":
					r.kill()
				}
				r.append("m/a.log", "unread\n")
				move(r)
				if r.in == nil {
					r.start()
				}
				r.run(25 * time.Second)
				r.expectAll("m/a.log:" + text + "unread\n")
				r.expectMissing(0)
			})
		}
	}
}

func TestAWriterFollowsItsMovedFile(t *testing.T) {
	for _, text := range []string{"short\n", lines("long", 100)} {
		t.Run(fmt.Sprint(len(text)), func(t *testing.T) {
			r := newRig(t, allBelow)
			r.mounts = []string{"n"}
			r.append("m/a.log", text)
			r.append("n/other", "")
			r.start()
			r.move("m/a.log", "n/a.log")
			r.run(20 * time.Second)
			r.append("n/a.log", "hal")
			r.run(time.Second)
			r.append("n/a.log", "f\n")
			r.run(time.Second)
			r.expectAll("m/a.log:" + text + "half\n")
		})
	}
}

func TestANamesakeWithTheSameLinesIsAnotherLog(t *testing.T) {
	r := newRig(t, allBelow)
	r.append("m/1/a.log", header)
	r.start()
	r.append("m/2/a.log", header)
	r.run(5 * time.Second)
	r.remove("m/1/a.log")
	r.remove("m/2/a.log")
	r.run(20 * time.Second)
	r.append("m/3/a.log", header)
	r.run(5 * time.Second)
	r.expectAll("m/1/a.log:"+header, "m/2/a.log:"+header, "m/3/a.log:"+header)
}

func TestAFileThatAnOverlayCopiesUp(t *testing.T) {
	for _, text := range []string{"OK\n", lines("long", 100)} {
		for _, more := range []string{"", "more\n"} {
			t.Run(fmt.Sprint(len(text), " ", len(more)), func(t *testing.T) {
				r := newRig(t, `sources: [{paths: [$DIR/logs/overlay/a.log]}]`)
				r.mounts = []string{"overlay"}
				r.append("overlay/a.log", text)
				r.start()
				if more != "" {
					r.append("overlay/a.log", more)
				}
				r.pretend(func(s *stream) { s.Birth-- })
				r.start()
				r.run(10 * time.Second)
				r.expectAll("overlay/a.log:" + text + more)
			})
		}
	}
}

func TestBackupsThatAGlobMatches(t *testing.T) {
	r := newRig(t, allFiles)
	text := lines("first", 10)
	r.append("a.log", text)
	r.append("a.log.old.gz", packed(text))
	r.start()
	for _, name := range []string{"a.log.old", "a.bak.log", "a.log~", "old-a.log"} {
		r.append(name, text)
	}
	r.settle()
	r.expectAll("a.log:" + text)
}

func TestAFileOrItsCopyTurnsUpMuchLater(t *testing.T) {
	long := lines("long", 100)
	for name, c := range map[string]struct {
		text string
		back func(*rig)
		want []string
	}{
		"the file":            {"OK\n", func(r *rig) { r.append("away/a.log", "more\n"); r.rename("away/a.log", "a.log") }, []string{"OK\nmore\n"}},
		"from a backup":       {"OK\n", func(r *rig) { r.move("away/a.log", "a.log") }, []string{"OK\n"}},
		"an upload":           {long, func(r *rig) { r.append("a.log", long+"more\n") }, []string{long + "more\n"}},
		"an archive":          {long, func(r *rig) { r.append("a.log.1.zip", zipOf(long+"more\n")) }, []string{long + "more\n"}},
		"the next night's OK": {"OK\n", func(r *rig) { r.append("a.log", "OK\n") }, []string{"OK\n", "OK\n"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, `sources: [{paths: [$DIR/logs/a.log*]}]`)
			r.append("a.log", c.text)
			r.start()
			r.stop()
			r.rename("a.log", "away/a.log")
			r.start()
			r.run(70 * time.Second)
			r.stop()
			r.start()
			c.back(r)
			r.run(5 * time.Second)
			var want []string
			for _, text := range c.want {
				want = append(want, "a.log:"+text)
			}
			r.expectAll(want...)
		})
	}
}

func TestAnEarlyCopyIsKnownAfterARestart(t *testing.T) {
	for _, text := range []string{"one\ntwo\n", lines("long", 100)} {
		for _, isLater := range []bool{false, true} {
			t.Run(fmt.Sprint(len(text), " bytes with a later time: ", isLater), func(t *testing.T) {
				r := newRig(t, oneLog)
				r.append("a.log", text)
				r.start()
				r.append("hidden/copy", text)
				r.append("a.log", "in no copy\n")
				r.poll()
				r.stop()
				r.truncate("a.log")
				r.rename("hidden/copy", "a.log.1")
				if isLater {
					r.compress("a.log.1")
				}
				r.start()
				r.run(10 * time.Second)
				r.expectAll("a.log:" + text + "in no copy\n")
			})
		}
	}
}

func TestAGenerationThatHoldsOnlyTheFirstBytesOfAnEarlierOne(t *testing.T) {
	for name, texts := range map[string][]string{"a header": {header + "first\n", header}, "the same line": {"OK\n", "OK\n"}} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, oneLog)
			r.append("a.log", texts[0])
			r.start()
			r.stop()
			r.copyTruncate("a.log", "a.log.2")
			r.append("a.log", texts[1])
			r.copyTruncate("a.log", "a.log.1")
			r.start()
			r.settle()
			r.expectAll("a.log:"+texts[0], "a.log:"+texts[1])
		})
	}
}

// The names shift between any two steps of the agent, as they do at 60 rotations a second.
func TestNamesThatShiftWhileTheyAreLookedAt(t *testing.T) {
	const kept, count = 40, 100
	r := newRig(t, oneLog)
	r.append("a.log", "generation 0\n")
	want := []string{"a.log:generation 0\n"}
	looks, shifts := 0, 0
	r.options.Clock = func() time.Time {
		looks++
		if shifts > 0 && looks%3 == 0 {
			shifts--
			r.shift(min(len(want), kept), "")
			r.rename("a.log", "a.log.1")
			text := fmt.Sprintln("generation", len(want))
			r.append("a.log", text)
			want = append(want, "a.log:"+text)
		}
		return r.now
	}
	r.start()
	r.run(4 * time.Second)
	for len(want) < count {
		r.locked(func() { shifts = 10 })
		r.poll()
	}
	r.locked(func() { shifts = 0 })
	r.run(20 * time.Second)
	r.expectAll(slices.Clone(want)...)
}
