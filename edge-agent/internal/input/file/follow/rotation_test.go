package follow

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/ship"
)

// rotations turn a.log into generation n. All leave a.log empty or absent.
var rotations = map[string]func(r *rig, n int){
	"rename":           func(r *rig, n int) { r.shift(n, ""); r.rename("a.log", "a.log.1") },
	"rename to a date": func(r *rig, n int) { r.rename("a.log", fmt.Sprintf("a-2027-01-%02d.log", n)) },
	"copy":             func(r *rig, n int) { r.shift(n, ""); r.copyTruncate("a.log", "a.log.1") },
	"rename and gzip":  func(r *rig, n int) { r.shift(n, ".gz"); r.rename("a.log", "a.log.1"); r.compress("a.log.1") },
	"copy and gzip":    func(r *rig, n int) { r.shift(n, ".gz"); r.copyTruncate("a.log", "a.log.1"); r.compress("a.log.1") },
	"gzip later": func(r *rig, n int) {
		if n > 1 {
			r.compress("a.log.1")
		}
		r.shift(n, ".gz")
		r.rename("a.log", "a.log.1")
	},
	"move":          func(r *rig, n int) { r.rename("a.log", fmt.Sprint("old/a.log.", n)) },
	"copy far away": func(r *rig, n int) { r.copyTruncate("a.log", fmt.Sprint("old/a.log.", n)) },
}

func (r *rig) shift(n int, suffix string) {
	for n--; n > 0; n-- {
		r.rename(fmt.Sprint("a.log.", n, suffix), fmt.Sprint("a.log.", n+1, suffix))
	}
}

func TestEveryGenerationIsShippedOnce(t *testing.T) {
	for style, rotate := range rotations {
		for _, during := range []string{"running", "idle", "one poll", "outage", "stop", "kill"} {
			for _, glob := range []string{"a.log", "a*"} {
				for _, start := range []string{"", header} {
					t.Run(fmt.Sprintf("%s/%s/%s/header %d", style, during, glob, len(start)), func(t *testing.T) {
						r := newRig(t, fmt.Sprintf(`sources: [{paths: ["$DIR/logs/%s"], rotated: [$DIR/logs/old]}]`, glob))
						generations(r, rotate, during, start, glob == "a.log")
					})
				}
			}
		}
	}
}

func TestCopiesThatAGlobFindsInAFolderBelow(t *testing.T) {
	for style, rotate := range map[string]func(*rig, int){
		"copy": rotations["copy far away"],
		"move and gzip": func(r *rig, n int) {
			name := fmt.Sprintf("2027/01/a-01-04-2027-%d.log", n)
			r.rename("a.log", name)
			r.compress(name)
		},
	} {
		for _, during := range []string{"running", "outage", "stop"} {
			t.Run(style+"/"+during, func(t *testing.T) {
				generations(newRig(t, `sources: [{paths: [$DIR/logs/**]}]`), rotate, during, header, false)
			})
		}
	}
}

func generations(r *rig, rotate func(*rig, int), during, start string, onePath bool) {
	text := start + lines("first", 50)
	r.append("a.log", text)
	r.start()
	switch during {
	case "outage":
		r.away = true
	case "stop":
		r.stop()
	case "kill":
		r.kill()
	}
	var want []string
	for n := 1; n <= 5; n++ {
		unread := lines(fmt.Sprint("unread ", n), 3)
		r.append("a.log", unread)
		rotate(r, n)
		want = append(want, "a.log:"+text+unread)
		text = start + lines(fmt.Sprint("generation ", n), 20+40*(n%3))
		r.append("a.log", text)
		r.run(map[string]time.Duration{"running": time.Second, "outage": 7 * time.Second, "idle": 35 * time.Second}[during])
	}
	r.away = false
	if r.in == nil {
		r.start()
	}
	r.run(8 * time.Second)
	r.stop()
	r.start()
	r.run(8 * time.Second)
	for _, s := range r.streams {
		if !onePath { // a generation that a glob first matches under its rotated name keeps that name
			s.origin.Path = r.path("a.log")
		}
	}
	r.expectAll(append(want, "a.log:"+text)...)
}

func TestAWriterGoesOnInARenamedFile(t *testing.T) {
	for _, to := range []string{"a.log.1", "a.log.bak", "unwatched/a.log"} {
		t.Run(to, func(t *testing.T) {
			r := newRig(t, oneLog)
			old := r.writer("a.log", os.O_APPEND)
			defer old.Close()
			r.write(old, "one\nhal")
			r.start()
			r.rename("a.log", to)
			r.append("a.log", "new\n")
			r.run(10 * time.Second)
			if r.streams[0].final {
				t.Error("a renamed file was ended")
			}
			r.write(old, "f\n")
			r.settle()
			r.expectAll("a.log:one\nhalf\n", "a.log:new\n")
		})
	}
}

func TestAFileRenamedWhileStoppedIsFoundByItsInode(t *testing.T) {
	r := newRig(t, oneLog)
	r.append("a.log", "one\n")
	r.start()
	r.stop()
	r.append("a.log", "two\n")
	r.rename("a.log", "saved-by-hand")
	r.start()
	r.expectAll("a.log:one\ntwo\n")
}

func TestTheRestOfARotatedFileGoesFirst(t *testing.T) {
	r := newRig(t, oneLog)
	r.append("a.log", "one\n")
	r.start()
	rest := lines("rest", 100_000)
	r.append("a.log", rest)
	r.rename("a.log", "a.log.1")
	r.append("a.log", "new\n")
	for r.loadsPerPoll = 1; len(r.streams) < 2; {
		r.poll()
	}
	r.expectAll("a.log:one\n"+rest, "a.log:new\n")
}

func TestPollsDuringCopyAndTruncate(t *testing.T) {
	r := newRig(t, `sources: [{paths: [$DIR/logs/a.log*]}]`)
	text := lines("first", 200)
	r.append("a.log", text)
	r.start()
	r.append("a.log.1", "")
	r.poll()
	r.append("a.log.1", text[:10])
	r.poll()
	r.append("a.log.1", text[10:])
	r.settle()
	r.expect("a.log:" + text)
	r.append("a.log.1", "unread\n")
	r.truncate("a.log")
	r.append("a.log", lines("regrown", 300))
	r.settle()
	r.expectAll("a.log:"+text+"unread\n", "a.log:"+lines("regrown", 300))
}

func TestLinesReadAfterTheCopyWasMadeDoNotRepeatIt(t *testing.T) {
	for _, seen := range []bool{true, false} {
		t.Run(fmt.Sprint("copy seen: ", seen), func(t *testing.T) {
			r := newRig(t, oneLog)
			text := lines("first", 200)
			r.append("a.log", text)
			r.start()
			r.append("hidden/copy", text)
			if seen {
				r.rename("hidden/copy", "a.log.1")
			}
			r.append("a.log", "in no copy\n")
			r.poll()
			r.truncate("a.log")
			if !seen {
				r.rename("hidden/copy", "a.log.1")
			}
			r.run(2 * time.Minute)
			r.compress("a.log.1")
			r.settle()
			r.expectAll("a.log:" + text + "in no copy\n")
		})
	}
}

func TestAShortCopyMadeBeforeTheLastLines(t *testing.T) {
	for name, c := range map[string]struct{ sent, unsent, late string }{
		"all was sent":       {"one\ntwo\n", "", "in no copy\n"},
		"some was not sent":  {"one\n", "two\n", "in no copy\n"},
		"late lines are big": {"one\n", "two\n", lines("in no copy", 100)},
	} {
		for _, archive := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s/gzip %v", name, archive), func(t *testing.T) {
				r := newRig(t, oneLog)
				r.append("a.log", c.sent)
				r.start()
				r.must(r.in.SetPaused("", c.unsent != ""))
				r.append("a.log", c.unsent)
				copied, text := "a.log.1", r.read("a.log")
				if archive {
					copied, text = "a.log.1.gz", packed(text)
				}
				r.append("hidden/copy", text)
				r.append("a.log", c.late)
				r.poll()
				r.truncate("a.log")
				r.rename("hidden/copy", copied)
				r.poll()
				r.must(r.in.SetPaused("", false))
				r.settle()
				if c.unsent == "" {
					r.expectAll("a.log:" + c.sent + c.late)
					return
				}
				r.expect("a.log:" + c.sent + c.unsent)
				if r.lostBytes() != int64(len(c.late)) {
					t.Errorf("counted as lost: %v", r.in.Status().Losses)
				}
			})
		}
	}
}

func TestRegrowthUnderTheSameHeaderAfterAnUnacknowledgedChunk(t *testing.T) {
	r := newRig(t, oneLog)
	r.append("a.log", header)
	r.start()
	r.deaf = true
	r.append("a.log", "first life\n")
	r.poll()
	r.kill()
	r.truncate("a.log")
	r.append("a.log", header+"second life, longer\n")
	r.deaf = false
	r.start()
	r.settle()
	r.expect("a.log:"+header+"first life\n", "a.log:"+header+"second life, longer\n")
}

func TestAHalfWrittenArchive(t *testing.T) {
	for _, share := range []int{0, 1, 30, 90} {
		t.Run(fmt.Sprint(share, "%"), func(t *testing.T) {
			r := newRig(t, oneLog)
			read, unread := lines("read", 5000), lines("unread", 5000)+"no newline"
			r.append("a.log", read)
			r.start()
			r.stop()
			r.remove("a.log")
			archive := packed(read + unread)
			r.append("a.log.1.gz", archive[:len(archive)*share/100])
			r.start()
			r.run(3 * time.Minute)
			r.append("a.log.1.gz", archive[len(archive)*share/100:])
			r.settle()
			r.expectAll("a.log:" + read + unread)
			if r.chunkBytes != len(read+unread) || !r.streams[0].final {
				t.Errorf("%d bytes were sent for %d, final: %v", r.chunkBytes, len(read+unread), r.streams[0].final)
			}
		})
	}
}

func TestCopiesFromBeforeTheAgentAreLeftAlone(t *testing.T) {
	r := newRig(t, `sources: [{paths: [$DIR/logs/*.log], exclude: ["*.9"]}]`)
	r.append("a.log.2.gz", packed(lines("older", 100)))
	r.append("a.log.1", lines("old", 100))
	r.append("a.log", "one\n")
	r.start()
	r.stop()
	r.rename("a.log.2.gz", "a.log.3.gz")
	r.rename("a.log.1", "a.log.2")
	r.compress("a.log.2")
	r.rename("a.log", "a.log.1")
	r.append("a.log.9", "excluded\n")
	r.append("b.log.1", "born and rotated unseen\n")
	r.append("b.log", "b\n")
	r.start()
	r.settle()
	r.expectAll("a.log:one\n", "b.log:born and rotated unseen\n", "b.log:b\n")
}

func TestTruncationWithNoCopyCountsWhatWasLost(t *testing.T) {
	r := newRig(t, oneLog)
	r.append("a.log", "one\n")
	r.start()
	r.must(r.in.SetPaused("", true))
	r.append("a.log", "lost\n")
	r.poll()
	r.truncate("a.log")
	r.append("a.log", "new\n")
	r.must(r.in.SetPaused("", false))
	r.run(5 * time.Minute)
	r.expect("a.log:one\n", "a.log:new\n")
	if losses := r.in.Status().Losses; len(losses) != 1 || losses[0].Bytes != 5 || losses[0].Path != r.path("a.log") || !r.streams[0].final {
		t.Errorf("losses: %v, final: %v", losses, r.streams[0].final)
	}
}

func TestAHotFileMovesToAnotherPartition(t *testing.T) {
	r := newRig(t, allLogs)
	r.append("a.log", "a\n")
	r.append("b.log", "b\n")
	r.start()
	for block := lines("hot", 50_000); r.chunkBytes < ship.HotStream; r.poll() {
		r.append("a.log", block)
	}
	r.rename("a.log", "a.log.1")
	r.append("a.log", "next\n")
	r.poll()
	if s := r.streams; s[0].partition != s[1].partition || s[2].partition == s[0].partition {
		t.Errorf("partitions: %d, %d and %d", s[0].partition, s[1].partition, s[2].partition)
	}
}
