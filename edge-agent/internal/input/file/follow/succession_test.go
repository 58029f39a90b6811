package follow

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/ship"
)

// expectChain checks that Kafka has these streams in this order, and that each names the one before it.
func (r *rig) expectChain(texts ...string) {
	r.t.Helper()
	if len(r.streams) != len(texts) {
		r.t.Fatalf("Kafka has %d streams, want %d", len(r.streams), len(texts))
	}
	for i, s := range r.streams {
		if s.text() != texts[i] {
			r.t.Fatalf("stream %d is %.60q, want %.60q", i, s.text(), texts[i])
		}
		if i > 0 && (s.predecessor != r.streams[i-1] || s.predecessorEnd != uint64(len(texts[i-1]))) {
			r.t.Fatalf("stream %d does not name the end of the one before it", i)
		}
	}
}

func (r *rig) expectNoPredecessor() {
	r.t.Helper()
	if slices.ContainsFunc(r.streams, func(s *received) bool { return s.predecessor != nil }) {
		r.t.Fatal("a stream names a predecessor")
	}
}

func TestEachGenerationNamesTheOneBeforeIt(t *testing.T) {
	rotations := map[string]func(r *rig, i int){
		"rename":            func(r *rig, i int) { r.rename("a.log", fmt.Sprint("a.log.", 9-i)) },
		"copy and truncate": func(r *rig, i int) { r.copyTruncate("a.log", fmt.Sprint("a.log.", i)) },
		"compress":          func(r *rig, i int) { r.rename("a.log", fmt.Sprint("a.log.", i)); r.compress(fmt.Sprint("a.log.", i)) },
		"compress late": func(r *rig, i int) {
			if i > 0 {
				r.compress(fmt.Sprint("a.log.20270104-08030", i-1))
			}
			r.rename("a.log", fmt.Sprint("a.log.20270104-08030", i))
		},
	}
	for name, rotate := range rotations {
		for _, state := range []string{"running", "stopped", "away"} {
			for _, glob := range []string{"a.log", "a.log*"} {
				t.Run(name+", "+state+", "+glob, func(t *testing.T) {
					r := newRig(t, `sources: [{paths: ['$DIR/logs/`+glob+`']}]`)
					texts := []string{"first\nhalf of ", "a line\nERROR\n", "\tat one\n", "\tat two\nand a cut", " line\n"}
					r.append("a.log", "first\n")
					r.start()
					r.run(5 * time.Second)
					r.away = state == "away"
					if state == "stopped" {
						r.stop()
					}
					r.append("a.log", "half of ")
					for i, text := range texts[1:] {
						rotate(r, i)
						r.append("a.log", text)
						r.run(time.Second)
					}
					r.away = false
					if state == "stopped" {
						r.start()
					}
					r.settle()
					r.expectChain(texts...)
				})
			}
		}
	}
}

func TestAMissedGenerationThatTheGlobMatchesKeepsItsLogsPath(t *testing.T) {
	texts := []string{"first\nhalf of ", "a line\nERROR\n", "\tat one\n", "\tat two\nand a cut", " line\n"}
	for _, format := range []string{"a.%d.log", "a-2027-01-0%d.log"} {
		for _, state := range []string{"stopped", "slow"} {
			// A rotator that compresses has yet to do so with the last.
			for _, compressed := range []int{0, 3} {
				t.Run(fmt.Sprint(format, " ", state, " ", compressed), func(t *testing.T) {
					r := newRig(t, allLogs)
					r.append("a.log", texts[0])
					r.start()
					r.run(5 * time.Second)
					if state == "stopped" {
						r.stop()
					}
					for i, text := range texts[1:] {
						r.rename("a.log", fmt.Sprintf(format, i+1))
						if i < compressed {
							r.compress(fmt.Sprintf(format, i+1))
						}
						r.append("a.log", text)
					}
					if state == "stopped" {
						r.start()
					}
					r.settle()
					r.expectChain(texts...)
					r.append(fmt.Sprintf(format, 9), "another program's\n")
					r.settle()
					want := []string{fmt.Sprintf(format, 9) + ":another program's\n"}
					for _, text := range texts {
						want = append(want, "a.log:"+text)
					}
					r.expectAll(want...)
				})
			}
		}
	}
}

func TestAPredecessorIsNamedAlikeAfterAKill(t *testing.T) {
	r := newRig(t, oneLog)
	old := r.writer("a.log", os.O_APPEND)
	defer old.Close()
	r.write(old, "ERROR\n")
	r.start()
	r.rename("a.log", "a.log.1")
	r.append("a.log", "")
	r.run(3 * time.Second)
	r.write(old, "\tat one\n")
	r.run(3 * time.Second)
	r.deaf = true
	r.append("a.log", "\tat two\n")
	r.run(3 * time.Second)
	r.kill()
	r.write(old, "late\n")
	r.deaf = false
	r.start()
	r.settle()
	if s := r.streams[1]; s.predecessor != r.streams[0] || s.predecessorEnd != uint64(len("ERROR\n\tat one\n")) {
		t.Errorf("the predecessor ends at %d", s.predecessorEnd)
	}
	r.expectAll("a.log:ERROR\n\tat one\nlate\n", "a.log:\tat two\n")
}

func TestFilesThatDoNotFollowEachOtherNameNoPredecessor(t *testing.T) {
	for name, steps := range map[string]func(r *rig){
		"overwritten": func(r *rig) { r.truncate("a.log"); r.run(time.Second); r.append("a.log", "DONE") },
		"deleted":     func(r *rig) { r.remove("a.log"); r.append("a.log", "DONE") },
		"a sibling":   func(r *rig) { r.append("a-2.log", "DONE") },
		"written later": func(r *rig) {
			r.stop()
			r.rename("a.log", "a.log.1")
			r.append("a.log", "DONE")
			r.append("a.log.1", " after all")
			r.start()
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, allLogs)
			r.append("a.log", "OK")
			r.start()
			r.settle()
			steps(r)
			r.settle()
			if len(r.streams) != 2 {
				t.Fatalf("Kafka has %d streams", len(r.streams))
			}
			r.expectNoPredecessor()
		})
	}
}

func TestAHotFileMovesOnlyBetweenEvents(t *testing.T) {
	r := newRig(t, oneLog)
	r.append("a.log", "first\n")
	r.start()
	block := lines("hot", 50_000)
	for i, first := range []string{"\tat a trace\n", "2027-01-04 10:00:00 next\n", "2027-01-04 10:00:01 next\n"} {
		for until := r.chunkBytes + ship.HotStream; r.chunkBytes < until; r.poll() {
			r.append("a.log", block)
		}
		r.rename("a.log", fmt.Sprint("a.log.", i))
		r.append("a.log", first)
		r.run(2 * time.Second)
		former, s := r.streams[i], r.streams[i+1]
		if moves := i == 1; (s.partition != former.partition) != moves || (s.predecessor == nil) != moves {
			t.Errorf("%q went from partition %d to %d, with a predecessor: %v", first, former.partition, s.partition, s.predecessor != nil)
		}
	}
}

func TestAChangeOfTopicWaitsForTheEndOfATrace(t *testing.T) {
	const cri = "2027-01-04T10:00:00Z stderr "
	for name, c := range map[string]struct{ before, rest, after string }{
		"between events": {"one\n", "", "two\n"},
		"java":           {"ERROR failed\n", "java.io.IOException: full\n\tat a\nCaused by: b\n\tat c\n", "INFO next\n\tat d\n"},
		"python":         {"Traceback (most recent call last):\n", "  File \"a\"\nValueError: no\n", "next\n"},
		"container":      {cri + "P half\n", cri + "F and half\n" + cri + "F \tat a\n", cri + "F next\n"},
	} {
		for _, restarts := range []bool{false, true} {
			t.Run(fmt.Sprint(name, " with a restart ", restarts), func(t *testing.T) {
				r := newRig(t, oneLog)
				r.append("a.log", c.before)
				r.start()
				if restarts {
					r.stop()
				}
				r.configure(`sources: [{paths: [$DIR/logs/a.log], topic: other}]`)
				if restarts {
					r.start()
				}
				r.append("a.log", c.rest+c.after)
				r.run(3 * time.Second)
				if r.byTopic["tailrace"] != c.before+c.rest || r.byTopic["other"] != c.after {
					t.Errorf("the topics have %q", r.byTopic)
				}
			})
		}
	}
}

func TestAnOldTopicThatRefusesIsLeftAllTheSame(t *testing.T) {
	r := newRig(t, oneLog)
	r.append("a.log", "ERROR\n")
	r.start()
	r.refusing = "tailrace"
	r.configure(`sources: [{paths: [$DIR/logs/a.log], topic: other}]`)
	r.append("a.log", "\tat a\nnext\n")
	r.run(oldTopicPatience + 3*time.Second)
	if got := r.byTopic["other"]; !strings.HasPrefix(got, "\tat a\nnext\n") {
		t.Errorf("the new topic has %q", got)
	}
}

func TestAShortGenerationIsNoCopyOfAnEarlierOneThatBeginsAlike(t *testing.T) {
	for name, c := range map[string]struct{ earlierIsPacked, missed bool }{"open": {}, "missed": {true, true}} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, oneLog)
			texts := []string{"[2027] one\n", "[202", "7] two\n"}
			r.append("a.log", texts[0])
			r.start()
			r.run(4 * time.Second)
			r.rename("a.log", "a.log.1")
			if c.earlierIsPacked {
				r.compress("a.log.1")
			}
			r.run(40 * time.Second)
			if c.missed {
				r.stop()
			}
			r.append("a.log", texts[1])
			r.run(4 * time.Second)
			r.rename("a.log", "a.log.2")
			r.compress("a.log.2")
			r.append("a.log", texts[2])
			if c.missed {
				r.start()
			}
			r.settle()
			r.expectChain(texts...)
		})
	}
}
