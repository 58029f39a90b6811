package main

import (
	"bytes"
	"fmt"
	"os"
	"strconv"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/tailrace-logs/tailrace/tests/harness"
	"github.com/tailrace-logs/tailrace/tests/loggen"
)

func init() {
	register(
		scenario{name: "growth-tenfold", about: "a backlog, and then ten times its bytes, files, partitions or pipelines", long: true, run: tenfold},
		scenario{name: "growth-cores", about: "one hot partition on one core and on two, which the broker and the sink share", long: true, run: cores},
	)
}

func tenfold(b *bench) {
	text, err := os.ReadFile(b.generate(loggen.App, b.MB*1e6).path)
	harness.Must(b, err)
	agent := func(label string, repeats, files int) {
		b.repeat("agent, "+label, func(b *bench) []figure {
			c := catchUp(b, ourAgent, bytes.Repeat(text, repeats), files, "zstd", "utf-8")
			return []figure{{"CPU-s/GB", c.perGB()}, {"peak MiB", c.peakMiB}}
		})
	}
	agent("100 files", 1, 100)
	agent("ten times the bytes", 10, 100)
	agent("ten times the files", 10, 1000)

	// Each needs enough bytes to outweigh the start.
	mb := 4 * b.MB
	b.repeat("indexer, 12 partitions, 10 pipelines", backlog{mb: mb, config: pipelinesFor(10)}.measure)
	b.repeat("indexer, ten times the bytes", backlog{mb: 10 * mb, config: pipelinesFor(10)}.measure)
	b.repeat("indexer, ten times the partitions", backlog{mb: mb, partitions: 10 * partitions, config: pipelinesFor(10)}.measure)
	b.repeat("indexer, ten times the pipelines", backlog{mb: mb, config: pipelinesFor(100)}.measure)
}

// pipelinesFor shares a fleet's paths among so many pipelines, each with an index of its own.
func pipelinesFor(count int) string {
	config := []byte("pipelines:\n")
	for i := count - 1; i >= 0; i-- {
		config = fmt.Appendf(config, "- {match: {path: '/var/log/apps/service-*%d.log'}, index: '$PREFIX-%[1]d-{yyyy.MM}', steps: %s}\n", i, loggen.App.Steps)
	}
	return string(config)
}

func cores(b *bench) {
	var all, some unix.CPUSet
	harness.Must(b, unix.SchedGetaffinity(0, &all))
	if all.Count() < 2 {
		b.Fatalf("this needs two cores")
	}
	defer confine(b, &all)
	for cpu := 0; some.Count() < 2; cpu++ {
		if all.IsSet(cpu) {
			some.Set(cpu)
			confine(b, &some)
			b.repeat("cores: "+strconv.Itoa(some.Count()), backlog{mb: 4 * b.MB, streams: 1, partitions: 1}.measure)
		}
	}
}

// confine applies to this process and to those that it starts.
func confine(b *bench, cpus *unix.CPUSet) {
	threads, err := procfs.AllThreads(os.Getpid())
	harness.Must(b, err)
	for _, thread := range threads {
		_ = unix.SchedSetaffinity(thread.PID, cpus) // it may have ended
	}
}
