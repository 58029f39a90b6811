package follow

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

var seeds = flag.Int("seeds", 30, "how many histories TestRandomHistories runs")

// history is an application, its rotation and an unlucky host.
type history struct {
	*rig
	random    *rand.Rand
	written   map[string]int // how often each line was written
	serial    int
	unwritten map[string]string // the rest of each file's last line
	copies    map[string][]string
	header    string
	renamed   map[string]bool
	logNames  []string
	// format makes the name of a generation from the first letter of its log's, and a number.
	format    string
	extension string // of its archives
}

// formats are the names that rotators give, with the name of the log that each is for.
var formats = [][2]string{
	{"%s.log", "%s.log.%d"},
	{"%s.log", "%s-2027-01-04-%d.log"},
	{"%s.log", "%s.%d.log"},
	{"%s.log", "%s2027%04d.log"},
	{"%s.log", "2027-01-%[2]d.%[1]s.log"},
	{"%s.log", "%s.log.0a1b2c3d-%04x-4abc-8000-0123456789ab"},
	{"%s.0.log", "%s.%d.log"},
}

// Every line that was written arrives once. The rig checks that no stream's bytes ever differ.
func TestRandomHistories(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			log, format := formats[seed%len(formats)][0], formats[seed%len(formats)][1]
			glob := []string{fmt.Sprintf(log, "?"), "*.log*"}[seed%2]
			names := []string{fmt.Sprintf(log, "a"), fmt.Sprintf(log, "b")}
			h := &history{
				rig:    newRig(t, "limits: {memory: 1MiB}\n"+`sources: [{paths: ["$DIR/logs/`+glob+`"], rotated: [$DIR/logs/old]}]`),
				random: rand.New(rand.NewPCG(uint64(seed), 1)), header: []string{"", "", header}[seed%3],
				written: map[string]int{}, unwritten: map[string]string{}, copies: map[string][]string{},
				renamed: map[string]bool{}, logNames: names, format: format, extension: slices.Sorted(maps.Keys(packers))[seed/2%len(packers)],
			}
			if seed%5 >= 3 {
				h.mounts = []string{"old"}
			}
			h.loadsPerPoll = 1 + h.random.IntN(4)
			for _, name := range names {
				h.begin(name)
			}
			h.start()
			for range 120 {
				h.act(names[h.random.IntN(len(names))])
			}
			h.finish()
		})
	}
}

func (h *history) act(name string) {
	switch n := h.random.IntN(100); {
	case n < 2:
		h.replace(name)
	case n < 35:
		h.log(name, 1+h.random.IntN([]int{3, 100, 100, 10_000}[h.random.IntN(4)]))
	case n < 60:
		h.run(time.Duration(1+h.random.IntN(8)) * 250 * time.Millisecond)
	case n < 66:
		h.run(time.Duration(h.random.IntN(80)) * time.Second)
	case n < 78:
		h.rotate(name)
	case n < 83:
		h.compressOne(name)
	case n < 86:
		h.delete(name)
	case n < 92:
		h.away, h.deaf = h.random.IntN(3) == 0, h.random.IntN(4) == 0
		h.t.Log("away:", h.away, "deaf:", h.deaf)
	case h.in == nil:
		h.t.Log("start")
		h.start()
	case n < 96:
		h.t.Log("kill")
		h.kill()
	default:
		h.t.Log("stop")
		h.stop()
	}
}

func (h *history) maybePoll() {
	if h.random.IntN(3) == 0 {
		h.t.Log("poll")
		h.poll()
	}
}

func (h *history) note(text string) string {
	for line := range strings.Lines(text) {
		h.written[line]++
	}
	return text
}

func (h *history) begin(name string) {
	h.serial++
	h.append(name, h.note(h.header+lines(fmt.Sprint(name, " begins ", h.serial), 1)))
}

// log may stop inside a line.
func (h *history) log(name string, count int) {
	h.serial++
	text := h.unwritten[name] + h.note(lines(fmt.Sprint(name, " ", h.serial), count))
	cut := len(text) - h.random.IntN(2)*h.random.IntN(15)
	h.append(name, text[:cut])
	h.unwritten[name] = text[cut:]
}

func (h *history) rotate(name string) {
	h.endLine(name)
	h.serial++
	to := []string{"", "", "old/"}[h.random.IntN(3)] + fmt.Sprintf(h.format, name[:1], h.serial)
	h.copies[name] = append(h.copies[name], to)
	// Until a rename has shown the shape, a.3.log may be another log with the same lines as a.0.log.
	isAmbiguous := strings.HasSuffix(name, ".0.log") && !h.renamed[name]
	if h.random.IntN(2) == 0 || isAmbiguous {
		h.renamed[name] = true
		h.t.Log("rename", name, to)
		h.rename(name, to)
	} else {
		h.t.Log("copy and truncate", name, to)
		h.writeSlowly(to, h.read(name))
		h.truncate(name)
	}
	h.maybePoll()
	h.begin(name)
}

func (h *history) endLine(name string) {
	h.append(name, h.unwritten[name])
	h.unwritten[name] = ""
}

func (h *history) writeSlowly(name, text string) {
	cut := h.random.IntN(len(text))
	h.append(name, text[:cut])
	h.maybePoll()
	h.append(name, text[cut:])
	h.maybePoll()
}

func (h *history) compressOne(name string) {
	if copies := h.copies[name]; len(copies) > 0 {
		h.t.Log("compress", copies[0])
		h.writeSlowly(copies[0]+h.extension, packers[h.extension](h.read(copies[0])))
		h.remove(copies[0])
		h.copies[name] = copies[1:]
	}
}

// delete keeps to what the agent promises: it has seen the last write, and lives to spool the file.
func (h *history) delete(name string) {
	if h.in == nil {
		return
	}
	h.endLine(name)
	h.poll()
	if slices.ContainsFunc(h.in.Status().Entries, func(e Entry) bool { return e.Path == h.path(name) && e.Reason == string(waitRewrite) }) {
		return
	}
	h.t.Log("delete", name)
	if len(h.mounts) > 0 {
		// Unlike real file systems, these share inodes. A new file on the other follower's old inode is admitted a poll later.
		h.poll()
	}
	h.remove(name)
	h.begin(name)
	h.loadsPerPoll += 100
	h.run(4 * time.Second)
	h.loadsPerPoll -= 100
}

// replace brings the log a longer version of itself. It keeps to what the agent promises: it has seen 1 KiB of the old one.
func (h *history) replace(name string) {
	// The rig's file systems share inodes, so a file on another one could pass for the replaced one and take its stream there.
	if h.in == nil || len(h.mounts) > 0 {
		return
	}
	h.log(name, 50)
	h.run(2 * time.Second)
	h.serial++
	text := h.read(name) + h.unwritten[name] + h.note(lines(fmt.Sprint(name, " arrives ", h.serial), 20))
	h.unwritten[name] = ""
	if h.random.IntN(2) == 0 {
		h.t.Log("rsync", name)
		h.writeSlowly("."+name+".XaQ1", text)
		h.rename("."+name+".XaQ1", name)
	} else {
		h.t.Log("upload", name)
		h.truncate(name)
		h.writeSlowly(name, text)
	}
}

func (h *history) finish() {
	for _, name := range h.logNames {
		h.endLine(name)
	}
	h.away, h.deaf = false, false
	if h.in == nil {
		h.start()
	}
	h.run(2 * time.Minute)
	for _, s := range h.streams {
		for line := range strings.Lines(s.text()) {
			h.written[line]--
		}
		if s.missing > 0 {
			h.t.Errorf("%s has a gap of %d bytes", s.origin.Path, s.missing)
		}
	}
	faults := 0
	for line, left := range h.written {
		if left != 0 && faults < 5 {
			faults++
			h.t.Errorf("%q was written %+d times more than it arrived", line, left)
		}
	}
	for _, entry := range h.in.Status().Entries {
		if faults > 0 && entry.Reason != "" {
			h.t.Logf("%s -> %s: %s", entry.Path, entry.Location, entry.Reason)
		}
	}
	if totals := h.in.Totals(); totals.LostBytes+totals.BehindBytes+totals.SpoolBytes > 0 || totals.OpenFiles > 0 {
		h.t.Errorf("at the end: %+v", totals)
	}
}
