package follow

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

// scheme is a way to name the generations of a log.
type scheme struct {
	log    string
	name   func(n int) string
	shifts bool // the latest is always number 1
	// hints says that the name is enough if no known generation is left to show it.
	hints bool
}

func numbered(format string) func(int) string {
	return func(n int) string { return fmt.Sprintf(format, n) }
}

var schemes = map[string]scheme{
	"svlogd":            {log: "current", name: numbered("@40000000695a%04x1d46491c.s"), hints: true},
	"java.util.logging": {log: "server.0.log", name: numbered("server.%d.log"), shifts: true},
	"log4j2":            {log: "app.log", name: numbered("app-2027-01-04-%d.log"), hints: true},
	"fixed window":      {log: "app.log", name: numbered("app.%d.log"), shifts: true, hints: true},
	"NLog":              {log: "log.txt", name: numbered("log2027%04d.txt"), hints: true},
	"padded":            {log: "log.txt", name: numbered("log_%03d.txt"), hints: true},
	"prefix":            {log: "app.log", name: numbered("2027-01-%02d.app.log"), hints: true},
	"UUID":              {log: "app.log", name: numbered("app.log.0a1b2c3d-%04x-4abc-8000-0123456789ab"), hints: true},
	"another stem":      {log: "app.log", name: numbered("history-%d.txt")},
	"weekday":           {log: "app.log", name: func(n int) string { return "app.log." + time.Weekday(n % 7).String()[:3] }, hints: true},
}

// rotate makes the log generation n, and gives its name. All generations have the same extension.
func (s scheme) rotate(r *rig, n int, extension string, copies bool) string {
	to := s.name(n)
	if s.shifts {
		for i := n - 1; i > 0; i-- {
			if _, err := os.Stat(r.path(s.name(i) + extension)); err == nil {
				r.rename(s.name(i)+extension, s.name(i+1)+extension)
			}
		}
		to = s.name(1)
	}
	if copies {
		r.copyTruncate(s.log, to)
	} else {
		r.rename(s.log, to)
	}
	if extension != "" {
		r.append(to+extension, packers[extension](r.read(to)))
		r.remove(to)
	}
	return to + extension
}

func (s scheme) config() string { return `sources: [{paths: ["$DIR/logs/` + s.log + `"]}]` }

// miss rotates so many times from generation first on, and gives what each new one holds as expect wants it.
func (s scheme) miss(r *rig, first, count int, extension string, copies bool) (want []string) {
	for n := first; n < first+count; n++ {
		s.rotate(r, n, extension, copies)
		text := lines(fmt.Sprint("generation ", n), 40)
		r.append(s.log, text)
		want = append(want, s.log+":"+text)
	}
	return want
}

func (r *rig) expectMissing(generations int64) {
	r.t.Helper()
	status := r.in.Status()
	if logged := r.logs.FilterFieldKey("generations").Len(); status.MissingGenerations != generations || (logged > 0) != (generations > 0) {
		r.t.Errorf("%d generations are missing, want %d: %+v, logged %v", status.MissingGenerations, generations, status.Losses, r.logs.All())
	}
}

func (r *rig) expectSkipped(name string, why doubt) {
	r.t.Helper()
	entries := r.in.Status().Entries
	if !slices.ContainsFunc(entries, func(e Entry) bool {
		return e.Location == r.path(name) && e.State == Skipped && e.Reason == why.String()
	}) {
		r.t.Errorf("%s is not skipped since %s: %+v", name, why, entries)
	}
}

func TestMissedGenerationsAreFoundUnderAnyName(t *testing.T) {
	for name, s := range schemes {
		for _, way := range []string{"rename", "copy", "gzip", "gzip while running"} {
			t.Run(name+"/"+way, func(t *testing.T) {
				r := newRig(t, s.config())
				for _, neighbour := range []string{"lock", s.log + ".lck"} {
					r.append(neighbour, "")
				}
				r.append(s.log, lines("read", 40))
				r.start()
				r.run(4 * time.Second)
				extension := map[bool]string{true: ".gz"}[strings.HasPrefix(way, "gzip")]
				if way != "gzip while running" {
					r.kill()
				}
				r.append(s.log, "unread\n")
				want := s.miss(r, 1, 3, extension, way == "copy")
				r.append("other.1.log", lines("other", 40))
				if r.in == nil {
					r.start()
				}
				r.run(25 * time.Second)
				r.expectAll(append(want, s.log+":"+lines("read", 40)+"unread\n")...)
				r.expectMissing(0)
			})
		}
	}
}

func TestMissedGenerationsWhoseKnownOneWasDeleted(t *testing.T) {
	for name, s := range schemes {
		for _, seenBefore := range []bool{false, true} {
			t.Run(fmt.Sprint(name, "/shape seen before: ", seenBefore), func(t *testing.T) {
				r := newRig(t, s.config())
				r.append(s.log, "first\n")
				r.start()
				r.run(4 * time.Second)
				want := []string{s.log + ":first\n"}
				if seenBefore {
					want = append(want, s.miss(r, 1, 1, "", false)...)
					r.run(2 * time.Second)
					r.remove(s.name(1))
					r.run(2 * time.Minute)
				}
				r.stop()
				r.remove(s.log)
				r.append(s.log, "missed\n")
				want = append(want, s.miss(r, 2, 1, "", false)...)
				r.start()
				r.run(10 * time.Second)
				switch {
				case seenBefore || s.hints:
					want = append(want, s.log+":missed\n")
				case s.shifts:
					r.expectSkipped(s.name(1), doubtName)
				}
				r.expectAll(want...)
				r.expectMissing(1)
			})
		}
	}
}

func TestAHoleInTheNumbersIsReported(t *testing.T) {
	for _, name := range []string{"java.util.logging", "padded"} {
		t.Run(name, func(t *testing.T) {
			s := schemes[name]
			r := newRig(t, s.config())
			r.append(s.log, "first\n")
			r.start()
			r.stop()
			s.miss(r, 1, 5, "", false)
			r.remove(s.name(2))
			r.remove(s.name(3))
			r.start()
			r.run(10 * time.Second)
			r.stop()
			r.start()
			r.run(10 * time.Second)
			r.expectMissing(2)
		})
	}
}

func TestALogThatWasMadeAndRotatedUnseen(t *testing.T) {
	for _, name := range []string{"svlogd", "log4j2", "fixed window"} {
		t.Run(name, func(t *testing.T) {
			s := schemes[name]
			r := newRig(t, s.config())
			r.start()
			r.run(5 * time.Second)
			r.stop()
			r.append(s.log, "first\n")
			want := s.miss(r, 1, 2, "", false)
			r.start()
			r.run(10 * time.Second)
			r.expectAll(append(want, s.log+":first\n")...)
		})
	}
}

func TestNeighboursAreNeverShipped(t *testing.T) {
	r := newRig(t, `sources: [{name: a, paths: [$DIR/logs/worker.log], exclude: ["*-8.log"]}, {name: b, paths: [$DIR/logs/worker-9.log]}]`)
	s := scheme{log: "worker.log", name: numbered("worker-%d.log")}
	r.append("worker.log.bak", "last year\n")
	r.run(time.Hour)
	r.append("worker.log", "first\n")
	r.start()
	r.run(5 * time.Second)
	r.append("worker-5.log", "begun while the agent ran\n")
	r.run(5 * time.Second)
	r.stop()
	want := s.miss(r, 1, 1, "", false)
	for _, name := range []string{"worker-6.log", "worker-8.log", "worker-9.log", "worker.log.old", "other-1.log", "worker-5.log"} {
		r.append(name, name+"\n")
	}
	want = append(want, s.miss(r, 2, 1, "", false)...)
	r.start()
	for range 5 {
		r.append("worker-6.log", "still written\n")
		r.run(time.Second)
	}
	r.settle()
	r.stop()
	r.start()
	r.settle()
	want = append(want, "worker.log:first\n", "worker-9.log:worker-9.log\n")
	r.expectAll(want...)
	r.expectSkipped("worker.log.bak", doubtAge)
	r.expectSkipped("worker-5.log", doubtName)
	r.expectSkipped("worker-6.log", doubtTime)
	r.expectSkipped("worker.log.old", doubtName)

	r.configure(`sources: [{name: a, paths: [$DIR/logs/worker.log]}, {name: b, paths: ["$DIR/logs/worker-[69].log"], exclude: ["*-8.log"]}]`)
	r.run(time.Second)
	if entry := r.entry("worker-6.log"); entry.Offset != int64(len(r.read("worker-6.log"))) {
		t.Errorf("a glob matches it now: %+v", entry)
	}
}

func TestANeighbourWithTheSameHeaderIsNoCopy(t *testing.T) {
	r := newRig(t, oneLog)
	r.append("a.log", header)
	r.start()
	r.stop()
	r.remove("a.log")
	r.append("b.log", "")
	r.append("b.log.1.gz", packed(header+"b\n"))
	r.start()
	r.settle()
	r.expectAll("a.log:" + header)
}

// This runs on the system's clock, as only that dates the births of files.
func TestANeighbourThatIsOlderThanTheKnownGenerationsLastLine(t *testing.T) {
	s := schemes["java.util.logging"]
	r := newRig(t, s.config())
	r.now = time.Now()
	r.append(s.log, "first\n")
	r.start()
	r.run(5 * time.Second)
	r.append("server.7.log", "another program\n")
	r.stop()
	r.append(s.log, "unread\n")
	want := s.miss(r, 1, 1, "", false)
	r.append("server.7.log", "its last line\n")
	r.start()
	r.run(10 * time.Second)
	r.expectAll(append(want, s.log+":first\nunread\n")...)
	r.expectSkipped("server.7.log", doubtTime)
}
