package main

import (
	"strings"
	"time"

	"github.com/tailrace-logs/tailrace/tests/harness"
	"github.com/tailrace-logs/tailrace/tests/loggen"
)

func init() {
	register(scenario{name: "commands", about: "start-up, archives, the spool and the other commands, each beside the least that it could cost", run: commands})
}

func commands(b *bench) {
	small, large := b.generate(loggen.App, 1), b.generate(loggen.App, b.MB*1e6)
	b.repeat("edge-agent, one event", func(b *bench) []figure {
		rig := b.rig(false)
		small.show(rig, "bench")
		usage := rig.CorpusAgent("bench").MeasureOnce()
		expectInKafka(rig, small.bytes)
		return startUp(usage)
	})
	b.repeat("indexer, one event", func(b *bench) []figure {
		rig, sink := b.sinkRig(false)
		small.show(rig, "bench")
		rig.CorpusAgent("bench").Once()
		usage := rig.CorpusIndexer("bench").MeasureOnce()
		sink.expect(b, small.events)
		return startUp(usage)
	})
	archiveAndSpool(b, large)
	for _, command := range []string{
		"preview -c $CONFIG --source app --timezone UTC --format json " + large.path,
		"cat -c $CONFIG --format json", "cat -c $CONFIG --format raw",
	} {
		label, _, _ := strings.Cut(strings.Replace(command, " -c $CONFIG", "", 1), " --source")
		b.repeat(label+", beside run", func(b *bench) []figure {
			rig, sink := b.sinkRig(false)
			large.show(rig, "bench")
			rig.CorpusAgent("bench").Once()
			floor := rig.CorpusIndexer("run").MeasureOnce()
			sink.expect(b, large.events)
			printer := rig.CorpusIndexer("print").Launch(strings.Fields(command)...)
			usage := printer.Measure()
			if printed := strings.Count(printer.Log(), "seq="); printed != large.events {
				b.Fatalf("%s printed %d of %d events", label, printed, large.events)
			}
			return besideFloor(usage, floor.CPU, large.bytes)
		})
	}
	if b.Real {
		onEngine(b, b.generate(loggen.App, b.MB*1e6/4))
	} else {
		b.Logf("\nverify and replay need an engine, so they run only with --real")
	}
}

func startUp(usage harness.Usage) []figure {
	return []figure{{"CPU ms", usage.CPU.Seconds() * 1e3}, {"peak MiB", usage.PeakMiB}}
}

func besideFloor(usage harness.Usage, floor time.Duration, bytes int64) []figure {
	return []figure{{"CPU-s/GB", cpuPerGB(usage.CPU, bytes)}, {"times the floor", usage.CPU.Seconds() / floor.Seconds()}, {"peak MiB", usage.PeakMiB}}
}

// onEngine is checked by verify, which fails on any difference.
func onEngine(b *bench, in input) {
	for _, command := range []string{"verify", "replay --prefix v2-"} {
		args := append(strings.Fields(command), "-c", "$CONFIG")
		b.repeat(args[0]+", beside run", func(b *bench) []figure {
			rig := b.rig(false)
			in.show(rig, "bench")
			rig.CorpusAgent("bench").Once()
			indexer := rig.CorpusIndexer("bench")
			floor := indexer.MeasureOnce()
			usage := indexer.Launch(args...).Measure()
			if args[0] == "replay" {
				indexer.Launch("verify", "--prefix", "v2-", "-c", "$CONFIG").Succeed()
			}
			return besideFloor(usage, floor.CPU, in.bytes)
		})
	}
}
