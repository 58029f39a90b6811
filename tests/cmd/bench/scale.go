package main

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/tests/harness"
	"github.com/tailrace-logs/tailrace/tests/loggen"
)

func init() {
	register(
		scenario{name: "scale-streams", about: "the indexer's memory with 100,000 live streams", long: true, run: func(b *bench) {
			b.once("an event in 10 s each", func(b *bench) []figure { return liveStreams(b, b.scaled(100_000), 10*time.Second, 7) })
		}},
		scenario{name: "scale-operations", about: "bulk operations per event, state included, with 50,000 streams", long: true, run: func(b *bench) {
			b.once("an event a second each", func(b *bench) []figure { return liveStreams(b, b.scaled(50_000), time.Second, 65) })
		}},
		scenario{name: "scale-backlog", about: "the indexer's memory with 100 MB and 10 GB waiting in Kafka", long: true, run: func(b *bench) {
			for _, mb := range []int{b.scaled(100), b.scaled(10_000)} {
				b.once(fmt.Sprint(mb, " MB"), func(b *bench) []figure { return backlog{mb: mb}.measure(b) })
			}
		}},
		scenario{name: "scale-stall", about: "the indexer's memory while the engine answers nothing and 1 GB waits", long: true, run: func(b *bench) {
			stall := time.Duration(b.scaled(60)) * time.Second
			b.once(fmt.Sprint("stalled for ", stall), func(b *bench) []figure { return backlog{mb: b.scaled(1000), stall: stall}.measure(b) })
		}},
		scenario{name: "scale-takeover", about: "from kill -9 of one of two replicas until every partition flows again", long: true, run: func(b *bench) {
			b.repeat("default settings", takeover)
		}},
	)
}

const partitions = 12

// fleet produces the chunks of many streams of the app corpus, as their agents would.
type fleet struct {
	rig      *harness.Rig
	client   *kgo.Client
	streams  []*harness.Stream
	rejected atomic.Pointer[error]
}

func newFleet(rig *harness.Rig, streams, partitions int) *fleet {
	rig.CreateTopic(partitions)
	f := &fleet{rig: rig, client: rig.Kafka(
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchCompression(kgo.ZstdCompression().WithLevel(1)), kgo.MaxBufferedBytes(64<<20))}
	for stream := range streams {
		host, path := fmt.Sprintf("host-%d", stream/100), fmt.Sprintf("/var/log/apps/service-%d.log", stream%100)
		f.streams = append(f.streams, rig.Stream(host, path, stream%partitions))
	}
	return f
}

func (f *fleet) send(stream int, data []byte) {
	f.client.Produce(context.Background(), f.streams[stream].Record(data), func(_ *kgo.Record, err error) {
		if err != nil {
			f.rejected.Store(new(err))
		}
	})
}

func (f *fleet) flush() {
	f.rig.Must(f.client.Flush(context.Background()))
	if err := f.rejected.Load(); err != nil {
		f.rig.Must(*err)
	}
}

// liveStreams lasts for two checkpoints or more, and sends each stream one event a round.
func liveStreams(b *bench, streams int, round time.Duration, rounds int) []figure {
	rig, sink := b.sinkRig(false)
	fleet, generator := newFleet(rig, streams, partitions), loggen.App.Generator(b.Seed)
	indexer := rig.CorpusIndexer("bench").Start()
	events, start := streams*rounds, time.Now()
	var event []byte
	for i := range events {
		if i%100 == 0 {
			time.Sleep(time.Until(start.Add(round * time.Duration(i) / time.Duration(streams))))
		}
		event = generator.Append(event[:0])
		fleet.send(i%streams, event)
	}
	fleet.flush()
	rig.WaitFor("every event", func() bool { return sink.documents.Load() >= int64(events) })
	elapsed, usage := time.Since(start), indexer.Usage()
	indexer.Stop()
	return []figure{
		{"streams", float64(streams)}, {"events/s", float64(events) / elapsed.Seconds()},
		{"operations per event", float64(sink.operations.Load()) / float64(events)},
		{"% of a core", 100 * usage.CPU.Seconds() / elapsed.Seconds()}, {"peak MiB", usage.PeakMiB},
	}
}

// backlog waits in Kafka. By default it has 120 streams, 12 partitions and the corpus's pipeline.
type backlog struct {
	mb, streams, partitions int
	// config is laid over the indexer's.
	config string
	stall  time.Duration
}

func (l backlog) measure(b *bench) []figure {
	streams := cmp.Or(l.streams, 10*partitions)
	rig, sink := b.sinkRig(false)
	fleet, generator := newFleet(rig, streams, cmp.Or(l.partitions, partitions)), loggen.App.Generator(b.Seed)
	// A few runs of events, sent again and again at later offsets, make gigabytes quickly.
	runs, eventsIn := make([][]byte, 31), make([]int, 31)
	for i := range runs {
		for ; len(runs[i]) < chunk.MaxData-32<<10; eventsIn[i]++ {
			runs[i] = generator.Append(runs[i])
		}
	}
	events, bytes := 0, int64(0)
	for i := 0; bytes < int64(l.mb)*1e6; i++ {
		fleet.send(i%streams, runs[i%len(runs)])
		events, bytes = events+eventsIn[i%len(runs)], bytes+int64(len(runs[i%len(runs)]))
	}
	fleet.flush()
	indexer, start := rig.CorpusIndexer("bench", l.config), time.Now()
	sink.stall.Lock()
	time.AfterFunc(l.stall, sink.stall.Unlock)
	usage := indexer.MeasureOnce("--timeout", "10m")
	sink.expect(b, events)
	return []figure{{"MB/s", float64(bytes) / 1e6 / time.Since(start).Seconds()}, {"CPU-s/GB", cpuPerGB(usage.CPU, bytes)}, {"peak MiB", usage.PeakMiB}}
}

// takeover waits until each partition has given a document that was written after the kill.
func takeover(b *bench) []figure {
	rig, sink := b.sinkRig(false)
	var mu sync.Mutex
	newest := map[string]time.Time{} // by path, which is by partition
	sink.watch = func(document []byte, _ time.Time) {
		written := timeOf(document)
		mu.Lock()
		defer mu.Unlock()
		if path := string(between(document, `"path":"`)); written.After(newest[path]) {
			newest[path] = written
		}
	}
	fleet, generator := newFleet(rig, partitions, partitions), loggen.App.Generator(b.Seed)
	flowingSince := func(since time.Time) bool {
		for stream := range partitions {
			generator.Time = time.Now().UTC()
			fleet.send(stream, generator.Append(nil))
		}
		mu.Lock()
		defer mu.Unlock()
		flowing := 0
		for _, written := range newest {
			if written.After(since) {
				flowing++
			}
		}
		return flowing == partitions
	}
	victim := rig.CorpusIndexer("victim").Start()
	rig.CorpusIndexer("survivor").Start()
	rig.WaitForMembers(2)
	shared := time.Now()
	rig.WaitFor("every partition to flow", func() bool { return flowingSince(shared) })
	victim.Kill()
	killed := time.Now()
	rig.WaitFor("every partition to flow again", func() bool { return flowingSince(killed) })
	return []figure{{"seconds", time.Since(killed).Seconds()}}
}
