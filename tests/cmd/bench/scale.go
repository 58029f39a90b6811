package main

import (
	"context"
	"encoding/binary"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-logs/tailrace/internal/chunk"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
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
				b.once(fmt.Sprint(mb, " MB"), func(b *bench) []figure { return backlog(b, mb, 0) })
			}
		}},
		scenario{name: "scale-stall", about: "the indexer's memory while the engine answers nothing and 1 GB waits", long: true, run: func(b *bench) {
			stall := time.Duration(b.scaled(60)) * time.Second
			b.once(fmt.Sprint("stalled for ", stall), func(b *bench) []figure { return backlog(b, b.scaled(1000), stall) })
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
	origins  [][]byte
	offsets  []uint64
	rejected atomic.Pointer[error]
}

func newFleet(rig *harness.Rig, streams int) *fleet {
	_, err := rig.Admin().CreateTopic(context.Background(), partitions, 1, nil, rig.Topic)
	rig.Must(err)
	f := &fleet{rig: rig, offsets: make([]uint64, streams), client: rig.Kafka(
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchCompression(kgo.ZstdCompression().WithLevel(1)), kgo.MaxBufferedBytes(64<<20))}
	for stream := range streams {
		origin, err := (&chunkpb.Origin{
			Host: fmt.Sprintf("host-%d", stream/100), Ips: []string{"192.0.2.1"}, Path: fmt.Sprintf("/var/log/apps/service-%d.log", stream%100),
			Source: loggen.App.Name, Encoding: "utf-8", Timezone: "UTC",
		}).MarshalVT()
		rig.Must(err)
		f.origins = append(f.origins, origin)
	}
	return f
}

func (f *fleet) send(stream int, data []byte) {
	var id chunk.StreamID
	binary.BigEndian.PutUint64(id[:], uint64(stream+1)*0x9E3779B97F4A7C15) // spread, as random ids are
	value, err := (&chunkpb.Chunk{
		Version: chunk.Version, Stream: id[:], Offset: f.offsets[stream], Origin: f.origins[stream], ReadTime: time.Now().UnixMilli(), Data: data,
	}).MarshalVT()
	f.rig.Must(err)
	f.offsets[stream] += uint64(len(data))
	f.client.Produce(context.Background(), &kgo.Record{Partition: int32(stream % partitions), Value: value}, func(_ *kgo.Record, err error) {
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
	fleet, generator := newFleet(rig, streams), loggen.App.Generator(b.Seed)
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

func backlog(b *bench, mb int, stall time.Duration) []figure {
	const streams = 10 * partitions
	rig, sink := b.sinkRig(false)
	fleet, generator := newFleet(rig, streams), loggen.App.Generator(b.Seed)
	// A few runs of events, sent again and again at later offsets, make gigabytes quickly.
	runs, eventsIn := make([][]byte, 31), make([]int, 31)
	for i := range runs {
		for ; len(runs[i]) < chunk.MaxData-32<<10; eventsIn[i]++ {
			runs[i] = generator.Append(runs[i])
		}
	}
	events, bytes := 0, int64(0)
	for i := 0; bytes < int64(mb)*1e6; i++ {
		fleet.send(i%streams, runs[i%len(runs)])
		events, bytes = events+eventsIn[i%len(runs)], bytes+int64(len(runs[i%len(runs)]))
	}
	fleet.flush()
	indexer := rig.CorpusIndexer("bench")
	sink.stall.Lock()
	time.AfterFunc(stall, sink.stall.Unlock)
	usage := indexer.MeasureOnce("--timeout", "10m")
	sink.expect(b, events)
	return []figure{{"CPU-s/GB", cpuPerGB(usage.CPU, bytes)}, {"peak MiB", usage.PeakMiB}}
}

// takeover waits until each partition has given a document that was written after the kill.
func takeover(b *bench) []figure {
	rig, sink := b.sinkRig(false)
	var mu sync.Mutex
	newest := map[string]time.Time{} // by path, which is by partition
	sink.watch = func(document []byte, _ time.Time) {
		written, _ := time.Parse(time.RFC3339, string(between(document, `"@timestamp":"`)))
		mu.Lock()
		defer mu.Unlock()
		if path := string(between(document, `"path":"`)); written.After(newest[path]) {
			newest[path] = written
		}
	}
	fleet, generator, admin := newFleet(rig, partitions), loggen.App.Generator(b.Seed), rig.Admin()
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
	rig.WaitFor("each replica to have half the partitions", func() bool {
		groups, _ := admin.DescribeGroups(context.Background(), rig.Group)
		halves := 0
		for _, member := range groups[rig.Group].Members {
			if assigned, ok := member.Assigned.AsConsumer(); ok && len(assigned.Topics) == 1 && len(assigned.Topics[0].Partitions) == partitions/2 {
				halves++
			}
		}
		return halves == 2
	})
	shared := time.Now()
	rig.WaitFor("every partition to flow", func() bool { return flowingSince(shared) })
	victim.Kill()
	killed := time.Now()
	rig.WaitFor("every partition to flow again", func() bool { return flowingSince(killed) })
	return []figure{{"seconds", time.Since(killed).Seconds()}}
}
