package main

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"os"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-logs/tailrace/tests/harness"
	"github.com/tailrace-logs/tailrace/tests/loggen"
)

func init() {
	register(
		scenario{name: "archive-store", about: "an indexer's backlog with no archive, with one in a folder, and with forward too", run: archiveCost},
		scenario{name: "archive-fleet", about: "the archive of 1,000 hosts that send small chunks, on a clock that runs 60 times as fast", long: true, run: archiveFleet},
	)
}

func archiveCost(b *bench) {
	for _, in := range b.inputs() {
		for _, c := range []struct {
			name    string
			configs []string
		}{
			{"no archive", nil},
			{"archive", []string{harness.FolderArchive}},
			{"and forward", []string{harness.FolderArchive, "forward: [{topic: $TOPIC-json}]"}},
		} {
			b.repeat(in.corpus.Name+", "+c.name, func(b *bench) []figure {
				rig, sink := b.sinkRig(false)
				in.show(rig, "bench")
				rig.CorpusAgent("bench").Once()
				usage := rig.CorpusIndexer("bench", c.configs...).MeasureOnce()
				sink.expect(b, in.events)
				ratio := math.NaN()
				if c.configs != nil {
					ratio = archiveRatio(rig, in.bytes)
				}
				return []figure{{"CPU-s/GB", cpuPerGB(usage.CPU, in.bytes)}, {"peak MiB", usage.PeakMiB}, {"log ÷ archive", ratio}}
			})
		}
	}
}

// archiveRatio fails the run unless the archive's text has just so many bytes.
func archiveRatio(rig *harness.Rig, want int64) float64 {
	decoder, err := zstd.NewReader(nil)
	rig.Must(err)
	defer decoder.Close()
	var stored, text int64
	for _, path := range rig.ArchivedFiles("archive") {
		content, err := os.ReadFile(path)
		rig.Must(err)
		rig.Must(decoder.Reset(bytes.NewReader(content)))
		n, err := io.Copy(io.Discard, decoder)
		rig.Must(err)
		stored += int64(len(content))
		text += n
	}
	if text != want {
		rig.T.Fatalf("the logs have %d bytes and the archive has %d", want, text)
	}
	return float64(text) / float64(stored)
}

// archiveFleet lets a second stand for a minute, and so shortens the usual wait of five minutes to five seconds.
func archiveFleet(b *bench) {
	const hosts, chunksAMinute = 1000, 12
	minutes := b.scaled(60)
	for _, events := range []int{1, 10} {
		b.once(fmt.Sprintf("%d events a chunk", events), func(b *bench) []figure {
			rig, _ := b.sinkRig(false)
			rig.CreateTopic(partitions)
			indexer := rig.CorpusIndexer("bench", harness.FolderArchive+"  wait: 5s").Start()
			var streams []*harness.Stream
			var logs []*loggen.Generator
			for i := range hosts {
				streams = append(streams, rig.Stream(fmt.Sprint("web-", i), "/var/log/app.log", i%partitions))
				logs = append(logs, loggen.App.Generator(b.Seed+uint64(i)))
			}
			var sent int64
			start := time.Now()
			for minute := range minutes {
				var records []*kgo.Record
				for i := range hosts * chunksAMinute {
					var data []byte
					logs[i%hosts].Time = logs[i%hosts].Time.Add(time.Minute / chunksAMinute)
					for range events {
						data = logs[i%hosts].Append(data)
					}
					sent += int64(len(data))
					records = append(records, streams[i%hosts].Record(data))
				}
				rig.Produce(records...)
				time.Sleep(time.Until(start.Add(time.Duration(minute+1) * time.Second)))
			}
			rig.WaitForArchive()
			hours := time.Since(start).Minutes()
			return []figure{
				{"objects an hour", float64(len(rig.ArchivedFiles("archive"))) / hours}, {"log ÷ archive", archiveRatio(rig, sent)}, {"peak MiB", indexer.Usage().PeakMiB},
			}
		})
	}
}
