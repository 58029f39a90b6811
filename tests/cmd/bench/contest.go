package main

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/tailrace-logs/tailrace/tests/harness"
)

// A program that delivers nothing for giveUpAfter is taken to have delivered all that it will.
const giveUpAfter = 20 * time.Second

// entrant is a running program, ours or a peer, and the count of what it has delivered.
type entrant struct {
	*harness.Program
	rig       *harness.Rig
	name      string
	ours      bool
	delivered func() int64
	// stored, if set, gives the size of its topic. That stands for the bytes sent where no link counts them.
	stored func() int64

	atStart cost
}

// cost is what an entrant took for one load.
type cost struct {
	name string
	ours bool
	// bytes is the load's size in its files, and wire what was sent to Kafka.
	bytes, wire int64
	// childrensCPU is a part of cpu.
	cpu, childrensCPU time.Duration
	peakMiB           float64
	// anonymousMiB is what is resident at the end and backed by no file, so that the system cannot just drop it.
	anonymousMiB float64
	// missing counts the lines or events that never arrived.
	missing int64
	// rest is nil unless the whole bill was measured.
	rest *restOfBill
}

func (c cost) perGB() float64 { return cpuPerGB(c.cpu, c.bytes) }

// begin waits for the first so many deliveries of all entrants, and leaves the cost until then out of the measurement.
func begin(first int64, entrants ...*entrant) {
	await(first, entrants, func(int) {})
	for _, e := range entrants {
		e.atStart = e.soFar()
	}
}

// finish waits for so many deliveries in all from each entrant, and ends it there and
// then, so that none is charged for the time that another takes.
func finish(total, bytes int64, entrants ...*entrant) []cost {
	costs := make([]cost, len(entrants))
	await(total, entrants, func(i int) {
		e := entrants[i]
		c := e.soFar()
		e.Kill()
		delivered := e.delivered()
		if e.ours && delivered != total {
			e.rig.T.Fatalf("%s delivered %d of %d", e.name, delivered, total)
		}
		if delivered > total {
			e.rig.T.Logf("%s delivered %d for %d, which adds to its cost", e.name, delivered, total)
		}
		c.bytes, c.missing, c.cpu, c.wire = bytes, max(0, total-delivered), c.cpu-e.atStart.cpu, c.wire-e.atStart.wire
		c.childrensCPU -= e.atStart.childrensCPU
		costs[i] = c
	})
	return costs
}

// await calls done for each entrant as soon as it has delivered so many, or has stalled.
func await(want int64, entrants []*entrant, done func(i int)) {
	type progress struct {
		delivered int64
		at        time.Time
	}
	waiting := map[int]progress{}
	for i := range entrants {
		waiting[i] = progress{at: time.Now()}
	}
	for ; len(waiting) > 0; time.Sleep(10 * time.Millisecond) {
		for i, last := range waiting {
			e := entrants[i]
			if !e.Running() {
				e.rig.T.Fatalf("%s ended by itself", e.name)
			}
			switch delivered := e.delivered(); {
			case delivered >= want || time.Since(last.at) > giveUpAfter:
				delete(waiting, i)
				done(i)
			case delivered != last.delivered:
				waiting[i] = progress{delivered, time.Now()}
			}
		}
	}
}

// soFar includes the entrant's child processes.
func (e *entrant) soFar() cost {
	usage := e.Usage()
	c := cost{name: e.name, ours: e.ours, peakMiB: usage.PeakMiB, anonymousMiB: usage.AnonymousMiB}
	own, err := cpuOf(e.Pid())
	e.rig.Must(err)
	c.childrensCPU = e.endedChildrensCPU()
	for _, child := range e.Children() {
		cpu, _ := cpuOf(child.PID) // it may have ended just now
		status, _ := child.NewStatus()
		c.childrensCPU += cpu
		c.peakMiB += float64(status.VmHWM) / (1 << 20)
		c.anonymousMiB += float64(status.RssAnon) / (1 << 20)
	}
	c.cpu = own + c.childrensCPU
	if e.rig.KafkaLink != nil {
		c.wire = e.rig.KafkaLink.Sent.Load()
	} else if e.stored != nil {
		c.wire = e.stored()
	}
	return c
}

// cpuOf is clock_getcpuclockid(3). The times in /proc are too coarse for a short run.
func cpuOf(pid int) (time.Duration, error) {
	var cpu unix.Timespec
	err := unix.ClockGettime(int32(^pid<<3|2), &cpu)
	return time.Duration(cpu.Nano()), err
}

func (e *entrant) endedChildrensCPU() time.Duration {
	const tick = 10 * time.Millisecond
	process, err := procfs.NewProc(e.Pid())
	e.rig.Must(err)
	stat, err := process.Stat()
	e.rig.Must(err)
	return time.Duration(stat.CUTime+stat.CSTime) * tick
}

// contest is the costs of the same entrants in each of several rounds.
type contest [][]cost

// contest plays --runs rounds and prints them.
func (b *bench) contest(label string, round func(*bench) []cost) contest {
	rounds := make(contest, b.Runs)
	for i := range rounds {
		harness.Must(b, b.scope(func(b *bench) { rounds[i] = round(b) }))
	}
	b.print(label, rounds)
	return rounds
}

// alone runs one entrant of a round, and frees its servers before the next.
func (b *bench) alone(measure func(*bench) cost) (c cost) {
	harness.Must(b, b.scope(func(b *bench) { c = measure(b) }))
	return c
}

func (b *bench) print(label string, rounds contest) {
	hasChildren := slices.ContainsFunc(rounds[0], func(c cost) bool { return c.ours && c.childrensCPU > 0 })
	for i, first := range rounds[0] {
		b.rowOf(label+": "+first.name, rounds, func(round []cost) []figure {
			c := round[i]
			row := []figure{{"CPU-s/GB", c.perGB()}, {"peak MiB", c.peakMiB}, {"anonymous MiB", c.anonymousMiB}}
			if hasChildren {
				row = slices.Insert(row, 1, figure{"of that, children", cpuPerGB(c.childrensCPU, c.bytes)})
			}
			if first.wire > 0 {
				row = append(row, figure{"file ÷ wire bytes", float64(c.bytes) / float64(c.wire)})
			}
			return append(row, figure{"missing", float64(c.missing)}, figure{"best peer ÷ this", bestPeer(round).perGB() / c.perGB()})
		})
	}
}

// rowOf prints a row from the figures of each round.
func (b *bench) rowOf(label string, rounds contest, figures func(round []cost) []figure) {
	var runs [][]figure
	for _, round := range rounds {
		runs = append(runs, figures(round))
	}
	b.table.row(label, runs)
}

// bestPeer is the cheapest that delivered everything. With none, its cost per GB is not a number.
func bestPeer(round []cost) cost {
	whole := slices.DeleteFunc(slices.Clone(round), func(c cost) bool { return c.ours || c.missing > 0 })
	if len(whole) == 0 {
		return cost{name: "no peer", peakMiB: math.NaN(), anonymousMiB: math.NaN()}
	}
	return slices.MinFunc(whole, func(a, b cost) int { return cmp.Compare(a.perGB(), b.perGB()) })
}
