package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-logs/tailrace/tests/audit"
	"github.com/tailrace-logs/tailrace/tests/harness"
	"github.com/tailrace-logs/tailrace/tests/loggen"
)

func init() {
	register(
		scenario{name: "features-auto", about: "preview with no rules on each real program's log, repeated to a quarter of --mb, beside no step", long: true, run: autoCosts},
		scenario{name: "features-outputs", about: "the archive and forward, beside the indexer without them and one compression", long: true, run: outputCosts},
		scenario{name: "features-grep", about: "cat --archive --grep, beside zstd's unpacking", long: true, run: grepCosts},
		scenario{name: "features-expire", about: "expire on 100 days of an archive, beside rm", long: true, run: expireCost},
		scenario{name: "features-promote", about: "replay and promote of 100,000 files, beside indexing them, with the engine's CPU (needs --real)", long: true, run: promoteCosts},
	)
}

// autoCosts uses preview, which makes the same documents as run, since there are too many logs to start servers for each.
func autoCosts(b *bench) {
	rig := b.rig(false)
	auto, noStep := rig.Indexer("auto", "pipelines: []"), rig.Indexer("floor", "pipelines: [{multiline: none}]")
	preview := func(indexer *harness.Program, text []byte, copies int) (cpu time.Duration, events int) {
		rig.Must(os.WriteFile(rig.Path("input.log"), bytes.Repeat(text, copies), 0o600))
		indexer.Wrapper = []string{"sh", "-c", `exec "$@" >printed`, "sh"}
		cpu = indexer.Launch("preview", "-c", "$CONFIG", "--format", "json", "input.log").Measure().CPU
		printed, err := os.ReadFile(rig.Path("printed"))
		rig.Must(err)
		return cpu, bytes.Count(printed, []byte("\n"))
	}
	logs, _ := filepath.Glob(filepath.Join(harness.Root(b), "indexer/testdata/programs/*.log")) // The pattern is well formed.
	for _, path := range logs {
		text, err := os.ReadFile(path)
		rig.Must(err)
		// Every copy but the first follows another, and so adds as many events as the second.
		_, once := preview(auto, text, 1)
		_, twice := preview(auto, text, 2)
		b.tenfold(strings.TrimSuffix(filepath.Base(path), ".log"), b.MB*1e6/4, func(b *bench, size int) timing {
			more := size / len(text)
			cpu, events := preview(auto, text, 1+more)
			if want := once + more*(twice-once); events != want {
				b.Fatalf("%s gave %d events, not %d", path, events, want)
			}
			floor, _ := preview(noStep, text, 1+more)
			return timing{cpu, floor}
		})
	}
}

func outputCosts(b *bench) {
	measure := func(config string, check func(*harness.Rig, input) (compressed string)) func(*bench, int) timing {
		return func(b *bench, size int) timing {
			rig, sink := b.sinkRig(false)
			in := b.generate(loggen.App, size)
			in.show(rig, "bench")
			rig.CorpusAgent("bench").Once()
			plain := rig.CorpusIndexer("plain", "kafka: {group: $TOPIC-plain}").MeasureOnce()
			sink.documents.Store(0)
			usage := rig.CorpusIndexer("bench", config).MeasureOnce()
			sink.expect(b, in.events)
			compressing, _ := readAndCompress(b, check(rig, in), "zstd")
			return timing{usage.CPU, plain.CPU + compressing}
		}
	}
	b.tenfold("archive", b.MB*1e6, measure(harness.FolderArchive, func(rig *harness.Rig, in input) string {
		archiveRatio(rig, in.bytes)
		return in.path
	}))
	b.tenfold("forward", b.MB*1e6, measure("forward: [{topic: $TOPIC-json}]", func(rig *harness.Rig, in input) string {
		var documents []byte
		rig.Forwarded(rig.Topic+"-json", harness.ReadCommitted, func(d audit.Document) { documents = append(append(documents, d.Source...), '\n') })
		if forwarded := bytes.Count(documents, []byte("\n")); forwarded < in.events {
			rig.T.Fatalf("%d of %d events were forwarded", forwarded, in.events)
		}
		return rig.Append("forwarded", string(documents))
	}))
}

func grepCosts(b *bench) {
	for _, search := range searches {
		b.tenfold(search.name, b.MB*1e6, func(b *bench, size int) timing {
			rig, in := b.rig(false), b.generate(loggen.App, size)
			in.show(rig, "bench")
			rig.Append(rig.CorpusFile("bench", loggen.App, "wanted.log").Path, search.sample+"\n")
			rig.CorpusAgent("bench").Once()
			rig.Indexer("writer", archivingOnly).Once()
			reader := rig.Indexer("reader", archivingOnly, "pipelines: []")
			usage := reader.Launch("cat", "-c", "$CONFIG", "--archive", "--grep", search.pattern).Measure()
			if found := strings.Count(reader.Log(), search.sample); found != 1 {
				b.Fatalf("%s printed %q %d times", search.pattern, search.sample, found)
			}
			return timing{usage.CPU, shell(b, `zstd -dc "$0" "$@"`, rig.ArchivedFiles("archive")...)}
		})
	}
}

func expireCost(b *bench) {
	b.tenfold("12 partitions", b.scaled(100), func(b *bench, days int) timing {
		rig := b.rig(false)
		fleet := newFleet(rig, partitions, partitions)
		var records []*kgo.Record
		for day := range days {
			for _, stream := range fleet.streams {
				records = append(records, shippedAt(rig, stream.Record([]byte("a line\n")), time.Now().AddDate(0, 0, day-days-3)))
			}
		}
		rig.Produce(records...)
		indexer := rig.Indexer("bench", archivingOnly)
		indexer.Once()
		shell(b, `cp -r "$0" "$1"`, rig.Path("archive"), rig.Path("copy"))
		usage := rig.Indexer("expire", archivingOnly, "archive: {retention: 1 days}").Launch("expire", "-c", "$CONFIG").Measure()
		if left := rig.ArchivedFiles("archive"); len(left) > 0 {
			b.Fatalf("expire left %d objects", len(left))
		}
		return timing{usage.CPU, shell(b, `rm -r "$0"`, rig.Path("copy"))}
	})
}

func promoteCosts(b *bench) {
	if !b.needsReal() {
		return
	}
	for _, midFile := range []bool{false, true} {
		// One run of each size gives both rows, since the promote needs the replay.
		promotes := map[int]timing{}
		label := map[bool]string{false: ", whole files", true: ", from their middle"}[midFile]
		single, options := *b, *b.options
		options.Runs, single.options = 1, &options
		single.tenfold("replay"+label, b.scaled(100_000), func(b *bench, files int) (replay timing) {
			replay, promotes[files] = replayAndPromote(b, files, midFile)
			return replay
		})
		single.tenfold("promote"+label, b.scaled(100_000), func(_ *bench, files int) timing { return promotes[files] })
	}
}

// replayAndPromote gives each file two events. With midFile, only the second is replayed.
func replayAndPromote(b *bench, files int, midFile bool) (replay, promote timing) {
	rig, generator := b.rig(false), loggen.App.Generator(b.Seed)
	fleet := newFleet(rig, files, partitions)
	for _, age := range []time.Duration{3 * time.Hour, time.Hour} {
		var records []*kgo.Record
		for _, stream := range fleet.streams {
			records = append(records, shippedAt(rig, stream.Record(generator.Append(nil)), time.Now().Add(-age)))
		}
		rig.Produce(records...)
	}
	indexer := rig.CorpusIndexer("bench")
	run := func(command string) time.Duration {
		before := engineCPU(rig)
		own := indexer.Launch(strings.Fields(command + " -c $CONFIG")...).Measure().CPU
		return own + engineCPU(rig) - before
	}
	floor := run("run --once")
	replay = timing{run("replay --prefix v2-" + map[bool]string{true: " --from 2h"}[midFile]), floor}
	promote = timing{run("promote --prefix v2-"), floor}
	if got := rig.Count(); got != 2*files || strings.Contains(indexer.Log(), "keep their live documents") {
		b.Fatalf("%d events have %d documents after the promote:\n%s", 2*files, got, indexer.Log())
	}
	return replay, promote
}
