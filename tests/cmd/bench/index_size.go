package main

import (
	"net/http"

	"github.com/tailrace-logs/tailrace/tests/harness"
)

func init() {
	register(scenario{name: "index-size", about: "the real engine's disk and CPU with our template, beside the engine's default codec", long: true, run: indexSize})
}

// plainTemplate takes back what our component does to save disk.
const plainTemplate = `{"index_patterns": ["$PREFIX-*"], "priority": 999, "composed_of": ["tailrace.$PREFIX-"],
	"template": {"settings": {"index.codec": "default", "index.gc_deletes": "1h"}}}`

func indexSize(b *bench) {
	if !b.Real {
		b.Logf("this scenario measures a real engine, so it runs only with --real, after: make up SUSTAINED=1")
		return
	}
	for _, in := range b.inputs() {
		b.repeat(in.corpus.Name, func(b *bench) []figure {
			rig := b.rig(false)
			in.show(rig, "bench")
			rig.CorpusAgent("bench").Once()
			rig.CorpusIndexer("warm", `kafka: {group: $GROUP-warm}`).Once()
			ours := measureLoad(rig, in.events, func() { rig.CorpusIndexer("ours").Once() })
			oursAsWritten, oursMerged := indexBytes(rig)

			rig.Request(http.MethodPut, "/_index_template/$PREFIX-plain", plainTemplate, nil)
			defer rig.Request(http.MethodDelete, "/_index_template/$PREFIX-plain", "", nil)
			plain := measureLoad(rig, in.events, func() { rig.CorpusIndexer("plain", `kafka: {group: $GROUP-plain}`).Once() })
			_, plainMerged := indexBytes(rig)
			return []figure{
				{"index ÷ log bytes", oursAsWritten / float64(in.bytes)},
				{"in one segment", oursMerged / float64(in.bytes)},
				{"plain, in one segment", plainMerged / float64(in.bytes)},
				{"engine CPU-s/GB", cpuPerGB(ours.engineCPU, in.bytes)},
				{"plain", cpuPerGB(plain.engineCPU, in.bytes)},
			}
		})
	}
}

// indexBytes gives the size of the rig's primary shards as they are, and then merged.
func indexBytes(rig *harness.Rig) (asWritten, merged float64) {
	size := func() float64 {
		var stats struct {
			All struct {
				Primaries struct {
					Store struct {
						Bytes float64 `json:"size_in_bytes"`
					}
				}
			} `json:"_all"`
		}
		rig.Request(http.MethodPost, "/$PREFIX-*/_flush", "", nil)
		rig.Request(http.MethodPost, "/$PREFIX-*/_refresh", "", nil)
		rig.Request(http.MethodGet, "/$PREFIX-*/_stats/store", "", &stats)
		return stats.All.Primaries.Store.Bytes
	}
	asWritten = size()
	rig.Request(http.MethodPost, "/$PREFIX-*/_forcemerge?max_num_segments=1", "", nil)
	return asWritten, size()
}
