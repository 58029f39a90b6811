package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"time"

	"github.com/tailrace-logs/tailrace/tests/harness"
	"github.com/tailrace-logs/tailrace/tests/loggen"
)

func init() {
	register(
		scenario{name: "agent-steady", about: "10,000 events a second over 100 files", run: func(b *bench) {
			b.once("default settings", steady)
		}},
		scenario{name: "agent-idle", about: "100,000 idle files, and the delay of a write to one of them", long: true, run: func(b *bench) {
			b.once("100 folders", func(b *bench) []figure { return idle(b, 100, true) })
			b.once("1 folder", func(b *bench) []figure { return idle(b, 1, true) })
			b.once("no notifications", func(b *bench) []figure { return idle(b, 100, false) })
		}},
		scenario{name: "agent-outage", about: "memory with 100 MB and 10 GB of files waiting while Kafka is away", long: true, run: func(b *bench) {
			for _, mb := range []int{b.scaled(100), b.scaled(10_000)} {
				b.once(fmt.Sprint(mb, " MB"), func(b *bench) []figure { return waiting(b, mb) })
			}
		}},
		scenario{name: "agent-rate", about: "how closely limits.rate holds", long: true, run: func(b *bench) {
			for _, kb := range []int{100, 5000} {
				b.once(fmt.Sprint(kb, " KB/s"), func(b *bench) []figure { return limited(b, kb*1000) })
			}
		}},
		scenario{name: "agent-churn", about: "200,000 short-lived files, and as many that no glob matches", long: true, run: func(b *bench) {
			b.once("1,000 a second", churn)
		}},
	)
}

// shareOfCore is in percent, over the time that work takes.
func shareOfCore(agent *harness.Program, work func()) float64 {
	before, start := agent.Usage().CPU, time.Now()
	work()
	return 100 * (agent.Usage().CPU - before).Seconds() / time.Since(start).Seconds()
}

const everyLog = `sources: [{name: app, paths: ["$DIR/logs/**/*.log"]}]`

func steady(b *bench) []figure {
	rig := b.rig(true)
	got, generator, written := bytesInKafka(rig), loggen.App.Generator(b.Seed), 0
	files := make([]*os.File, 100)
	for i := range files {
		file, err := os.OpenFile(rig.Append(fmt.Sprintf("logs/service%d.log", i), ""), os.O_WRONLY|os.O_APPEND, 0)
		rig.Must(err)
		b.Cleanup(func() { _ = file.Close() })
		files[i] = file
	}
	write := func(duration time.Duration) {
		for start, due := time.Now(), time.Duration(0); due < duration; due += 10 * time.Millisecond {
			time.Sleep(time.Until(start.Add(due)))
			for _, file := range files {
				n, err := file.Write(generator.Append(nil))
				rig.Must(err)
				written += n
			}
		}
	}
	agent := rig.Agent("bench", everyLog).Start()
	write(2 * time.Second)
	share := shareOfCore(agent, func() { write(time.Duration(b.scaled(60)) * time.Second) })
	expectBytes(rig, got, written)
	usage := agent.Usage()
	return []figure{
		{"% of a core", share}, {"peak MiB", usage.PeakMiB}, {"anonymous MiB", usage.AnonymousMiB},
		{"file ÷ wire bytes", float64(written) / float64(rig.KafkaLink.Sent.Load())},
	}
}

func idle(b *bench, folders int, notified bool) []figure {
	const line = "one line\n"
	rig, count := b.rig(false), b.scaled(100_000)
	name := func(i int) string { return fmt.Sprintf("logs/tenant%d/service%d.log", i%folders, i) }
	for i := range count {
		rig.Append(name(i), line)
	}
	got, agent := bytesInKafka(rig), rig.Agent("bench", everyLog, fmt.Sprint("notifications: ", notified))
	start := time.Now()
	agent.Start()
	expectBytes(rig, got, count*len(line))
	rig.WaitFor("the end of the first scan", func() bool { return strings.Contains(agent.Log(), "\tshipping\t") })
	first, firstPeak := time.Since(start), agent.Usage().PeakMiB
	agent.Stop()

	start = time.Now()
	agent.Start()
	rig.WaitFor("the restart", func() bool { return strings.Count(agent.Log(), "\tshipping\t") == 2 })
	restart := time.Since(start)
	time.Sleep(5 * time.Second)
	share := shareOfCore(agent, func() { time.Sleep(time.Duration(b.scaled(45)) * time.Second) })
	start, random := time.Now(), rand.New(rand.NewPCG(b.Seed, 0))
	for range 20 {
		rig.Append(name(random.IntN(count)), line)
	}
	expectBytes(rig, got, (count+20)*len(line))
	delay, usage := time.Since(start), agent.Usage()
	start = time.Now()
	if files := totals(rig, agent).Files; files != count {
		b.Fatalf("status shows %d of %d files", files, count)
	}
	return []figure{
		{"files", float64(count)}, {"first run s", first.Seconds()}, {"restart s", restart.Seconds()}, {"status s", time.Since(start).Seconds()},
		{"% of a core", share}, {"peak MiB", max(firstPeak, usage.PeakMiB)}, {"descriptors", float64(usage.Descriptors)}, {"longest delay s", delay.Seconds()},
	}
}

func totals(rig *harness.Rig, agent *harness.Program) (status struct {
	Files  int
	Behind int64 `json:"behind_bytes"`
}) {
	text, _, err := agent.Command("status", "--json", "-c", "$CONFIG")
	rig.Must(err)
	rig.Must(json.Unmarshal([]byte(text), &status))
	return status
}

// appText is about a megabyte of whole events.
func appText(b *bench) string {
	var text []byte
	for generator := loggen.App.Generator(b.Seed); len(text) < 1e6; {
		text = generator.Append(text)
	}
	return string(text)
}

func waiting(b *bench, mb int) []figure {
	rig, text := b.rig(true), appText(b)
	got := bytesInKafka(rig)
	rig.Append("logs/service0.log", text)
	agent := rig.Agent("bench", everyLog).Start()
	expectBytes(rig, got, len(text))
	rig.KafkaLink.Down()
	for i := range mb {
		rig.Append(fmt.Sprintf("logs/service%d.log", i%20), text)
	}
	rig.WaitFor("the whole backlog to be seen", func() bool { return totals(rig, agent).Behind == int64(mb*len(text)) })
	share := shareOfCore(agent, func() { time.Sleep(time.Duration(b.scaled(20)) * time.Second) })
	return []figure{{"peak MiB", agent.Usage().PeakMiB}, {"% of a core", share}}
}

func limited(b *bench, rate int) []figure {
	rig, text, seconds := b.rig(false), appText(b), max(10, b.scaled(30))
	for i := range 3 + rate*(seconds+5)/len(text) {
		rig.Append(fmt.Sprintf("logs/service%d.log", i%3), text)
	}
	got := bytesInKafka(rig)
	rig.Agent("bench", everyLog, fmt.Sprintf("limits: {rate: %dB/s}", rate)).Start()
	rig.WaitFor("the first bytes", func() bool { return got.Load() > 0 })
	time.Sleep(time.Second)
	before, start := got.Load(), time.Now()
	time.Sleep(time.Duration(seconds) * time.Second)
	return []figure{{"% of the limit", 100 * float64(got.Load()-before) / time.Since(start).Seconds() / float64(rate)}}
}

// churn deletes each file two seconds after it was written.
func churn(b *bench) []figure {
	const line, perSecond = "one line\n", 1000
	rig, count := b.rig(false), b.scaled(200_000)
	got, agent := bytesInKafka(rig), rig.Agent("bench", everyLog).Start()
	share := shareOfCore(agent, func() {
		for start, i := time.Now(), 0; i < count+2*perSecond; i++ {
			time.Sleep(time.Until(start.Add(time.Duration(i) * time.Second / perSecond)))
			for _, suffix := range []string{".log", ".tmp"} {
				if i < count {
					rig.Append(fmt.Sprint("logs/job-", i, suffix), line)
				}
				if i >= 2*perSecond {
					rig.Must(os.Remove(rig.Path(fmt.Sprint("logs/job-", i-2*perSecond, suffix))))
				}
			}
		}
	})
	expectBytes(rig, got, count*len(line))
	time.Sleep(90 * time.Second) // a file is remembered for a minute after it is closed
	state, err := os.Stat(rig.Path("state/bench/state"))
	rig.Must(err)
	return []figure{{"files", float64(count)}, {"% of a core", share}, {"peak MiB", agent.Usage().PeakMiB}, {"state KiB at the end", float64(state.Size() >> 10)}}
}
