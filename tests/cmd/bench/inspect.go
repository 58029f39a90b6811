package main

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/tailrace-logs/tailrace/tests/audit"
	"github.com/tailrace-logs/tailrace/tests/harness"
	"github.com/tailrace-logs/tailrace/tests/loggen"
)

func init() {
	register(
		scenario{name: "cat", about: "a backlog from Kafka to a file, as text and as documents", run: catCost},
		scenario{name: "verify", about: "one missing, one extra and one altered document among a million (needs --real)", long: true, run: verifyCost},
	)
}

func catCost(b *bench) {
	for _, in := range b.inputs() {
		harness.Must(b, b.scope(func(b *bench) {
			rig := b.rig(false)
			in.show(rig, "bench")
			rig.CorpusAgent("bench").Once()
			file, err := os.ReadFile(in.path)
			rig.Must(err)
			lines := map[string]int{"text": bytes.Count(file, []byte("\n")), "json": in.events}
			indexer := rig.CorpusIndexer("bench")
			indexer.Wrapper = []string{"sh", "-c", `exec "$@" >printed`, "sh"}
			for _, format := range []string{"text", "json"} {
				b.repeat(in.corpus.Name+", "+format, func(b *bench) []figure {
					start := time.Now()
					usage := indexer.Launch("cat", "-c", "$CONFIG", "--format", format).Measure()
					elapsed := time.Since(start)
					printed, err := os.ReadFile(rig.Path("printed"))
					if got := bytes.Count(printed, []byte("\n")); err != nil || got != lines[format] {
						b.Fatalf("printed %d lines, not %d (%v)", got, lines[format], err)
					}
					return []figure{{"CPU-s/GB", cpuPerGB(usage.CPU, in.bytes)}, {"MB/s", float64(in.bytes) / 1e6 / elapsed.Seconds()}, {"peak MiB", usage.PeakMiB}}
				})
			}
		}))
	}
}

func verifyCost(b *bench) {
	if !b.Real {
		b.Fatalf("the engine in memory cannot search so many documents; add --real")
	}
	rig, events := b.rig(false), 0
	for i := range 4 {
		generator, path := loggen.App.Generator(b.Seed+uint64(i)), rig.CorpusFile("bench", loggen.App, fmt.Sprint(i, ".log")).Path
		for events < b.scaled(250_000*(i+1)) {
			more, err := generator.AppendFile(path, 1<<20)
			rig.Must(err)
			events += more
		}
	}
	rig.CorpusAgent("bench").Once()
	indexer := rig.CorpusIndexer("bench")
	indexer.Once()
	plantFaults(rig)
	b.repeat("app", func(b *bench) []figure {
		start, logged := time.Now(), len(indexer.Log())
		usage := indexer.Launch("verify", "-c", "$CONFIG").MeasureToEnd()
		if report := indexer.Log()[logged:]; indexer.Wait() == nil || !strings.Contains(report, ": 1 missing, 1 extra, 1 different.") {
			b.Fatalf("verify printed:\n%s", report)
		}
		return []figure{{"documents", float64(events)}, {"seconds", time.Since(start).Seconds()}, {"CPU-s", usage.CPU.Seconds()}, {"peak MiB", usage.PeakMiB}}
	})
}

func plantFaults(rig *harness.Rig) {
	var found struct {
		Hits struct{ Hits []audit.Document }
	}
	rig.Request(http.MethodPost, "/$PREFIX-*/_refresh", "", nil)
	rig.Request(http.MethodPost, "/$PREFIX-*/_search", `{"size":3,"query":{"function_score":{"random_score":{}}}}`, &found)
	d := found.Hits.Hits
	rig.Request(http.MethodDelete, "/"+d[0].Index+"/_doc/"+d[0].ID, "", nil)
	rig.Request(http.MethodPost, "/"+d[1].Index+"/_doc", string(d[1].Source), nil)
	rig.Request(http.MethodPut, "/"+d[2].Index+"/_doc/"+d[2].ID, strings.Replace(string(d[2].Source), `"message":"`, `"message":"x`, 1), nil)
}
