package main

import (
	"errors"
	"io"
	"os"
	"runtime"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/sys/unix"

	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/tests/audit"
	"github.com/tailrace-logs/tailrace/tests/harness"
)

func init() {
	register(
		scenario{name: "agent", about: "a backlog from one file to Kafka, beside the floor of only reading and compressing it", run: agentCost},
		scenario{name: "indexer", about: "a backlog from Kafka to bulk requests that are only counted", run: indexerCost},
		scenario{name: "ship", about: "three agents and two indexers into an engine, every document audited", long: true, run: ship},
	)
}

func agentCost(b *bench) {
	for _, in := range b.inputs() {
		for _, codec := range []string{"zstd", "snappy"} {
			b.repeat(in.corpus.Name+", "+codec, func(b *bench) []figure {
				rig := b.rig(true)
				in.show(rig, "bench")
				usage := rig.CorpusAgent("bench", "kafka: {compression: "+codec+"}").MeasureOnce()
				floor, _ := readAndCompress(b, in.path, codec)
				expectInKafka(rig, in.bytes)
				return []figure{
					{"CPU-s/GB", cpuPerGB(usage.CPU, in.bytes)},
					{"floor CPU-s/GB", cpuPerGB(floor, in.bytes)},
					{"times the floor", usage.CPU.Seconds() / floor.Seconds()},
					{"peak MiB", usage.PeakMiB},
					{"file ÷ wire bytes", float64(in.bytes) / float64(rig.KafkaLink.Sent.Load())},
				}
			})
		}
	}
}

// readAndCompress gives the CPU that one thread needs, at the codec's fastest level, in runs of a chunk's size.
func readAndCompress(b *bench, path, codec string) (cpu time.Duration, compressed int64) {
	compress := s2.EncodeSnappy
	if codec == "zstd" {
		encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(64<<10), zstd.WithEncoderConcurrency(1), zstd.WithEncoderCRC(false))
		harness.Must(b, err)
		compress = func(packed, run []byte) []byte { return encoder.EncodeAll(run, packed[:0]) }
	}
	file, err := os.Open(path)
	harness.Must(b, err)
	defer file.Close()
	run, packed := make([]byte, chunk.MaxData), make([]byte, 2*chunk.MaxData)
	cpu = onThread(b, func() {
		for {
			n, err := file.Read(run)
			if errors.Is(err, io.EOF) {
				return
			}
			harness.Must(b, err)
			compressed += int64(len(compress(packed, run[:n])))
		}
	})
	return cpu, compressed
}

// onThread gives the CPU that work takes.
func onThread(b *bench, work func()) time.Duration {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	start := threadCPU(b)
	work()
	return threadCPU(b) - start
}

func threadCPU(b *bench) time.Duration {
	var now unix.Timespec
	harness.Must(b, unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &now))
	return time.Duration(now.Nano())
}

func indexerCost(b *bench) {
	for _, in := range b.inputs() {
		b.repeat(in.corpus.Name, func(b *bench) []figure {
			rig, sink := b.sinkRig(false)
			in.show(rig, "bench")
			rig.CorpusAgent("bench").Once()
			indexer, start := rig.CorpusIndexer("bench"), time.Now()
			usage := indexer.MeasureOnce()
			elapsed := time.Since(start)
			sink.expect(b, in.events)
			return []figure{
				{"CPU-s/GB", cpuPerGB(usage.CPU, in.bytes)},
				{"thousand events per CPU-s", float64(in.events) / 1e3 / usage.CPU.Seconds()},
				{"MB/s", float64(in.bytes) / 1e6 / elapsed.Seconds()},
				{"peak MiB", usage.PeakMiB},
			}
		})
	}
}

func ship(b *bench) {
	inputs := b.inputs()
	b.once("all corpora", func(b *bench) []figure {
		rig := b.rig(false)
		hosts := []string{"host-a", "host-b", "host-c"}
		var files []audit.File
		var bytes int64
		for i, in := range inputs {
			files, bytes = append(files, in.show(rig, hosts[i%len(hosts)])), bytes+in.bytes
		}
		expected, err := audit.New(files...)
		rig.Must(err)
		programs := []*harness.Program{rig.CorpusIndexer("first"), rig.CorpusIndexer("second")}
		for _, host := range hosts {
			programs = append(programs, rig.CorpusAgent(host))
		}
		start := time.Now()
		for _, program := range programs {
			program.Start()
		}
		rig.WaitFor("as many documents as events", func() bool {
			time.Sleep(time.Second)
			return rig.Count() >= expected.Events()
		})
		elapsed := time.Since(start)
		for _, program := range programs {
			program.Stop()
		}
		result := expected.Check(rig.Scan())
		if !result.Clean() {
			b.Fatalf("%v", result)
		}
		return []figure{
			{"MB", float64(bytes) / 1e6}, {"events", float64(result.Events)}, {"seconds", elapsed.Seconds()},
			{"lost", float64(result.Lost)}, {"doubled", float64(result.Doubled)}, {"split", float64(result.Split)},
		}
	})
}
