package main

import (
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/tailrace-logs/tailrace/tests/loggen"
)

func init() {
	register(scenario{name: "latency", about: "from a line's write to its bulk request, on the app corpus", run: func(b *bench) {
		b.once("1 file, 1 event in 1.3 s", func(b *bench) []figure { return latency(b, 1, 1300*time.Millisecond, 1) })
		b.once("100 files, 10,000 events/s", func(b *bench) []figure { return latency(b, 100, 10*time.Millisecond, 100) })
	}})
}

// latency writes so many events at each tick, to the files in turn. Each carries the time of its write.
func latency(b *bench, fileCount int, tick time.Duration, perTick int) []figure {
	rig, sink := b.sinkRig(false)
	var mu sync.Mutex
	var delays []time.Duration
	generator := loggen.App.Generator(b.Seed)
	began := time.Now().Add(-time.Second) // each file's first event is older, and does not count
	sink.watch = func(document []byte, arrived time.Time) {
		written := timeOf(document)
		mu.Lock()
		defer mu.Unlock()
		if written.After(began) {
			delays = append(delays, arrived.Sub(written))
		}
	}
	files := make([]*os.File, fileCount)
	for i := range files {
		path := rig.Append(rig.CorpusFile("bench", loggen.App, fmt.Sprintf("service%d.log", i)).Path, string(generator.Append(nil)))
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
		rig.Must(err)
		b.Cleanup(func() { _ = file.Close() })
		files[i] = file
	}
	agent, indexer := rig.CorpusAgent("bench").Start(), rig.CorpusIndexer("bench").Start()
	rig.WaitFor("each file's first event", func() bool { return sink.documents.Load() >= int64(fileCount) })

	events, start := 0, time.Now()
	for due := start; due.Sub(start) < time.Duration(b.scaled(30))*time.Second; due = due.Add(tick) {
		time.Sleep(time.Until(due))
		for range perTick {
			generator.Time = time.Now().UTC()
			_, err := files[events%fileCount].Write(generator.Append(nil))
			rig.Must(err)
			events++
		}
	}
	rig.WaitFor("every event", func() bool { return sink.documents.Load() >= int64(fileCount+events) })
	agent.Stop()
	indexer.Stop()
	mu.Lock()
	defer mu.Unlock()
	if len(delays) < events {
		b.Fatalf("%d events gave %d documents with their own time", events, len(delays))
	}
	slices.Sort(delays)
	percentile := func(p int) float64 { return float64(delays[(len(delays)-1)*p/100].Milliseconds()) }
	return []figure{{"events", float64(events)}, {"p50 ms", percentile(50)}, {"p99 ms", percentile(99)}, {"longest ms", percentile(100)}}
}
