package main

import (
	"net/http"

	"github.com/tailrace-logs/tailrace/tests/harness"
)

func init() {
	register(scenario{name: "index-size", about: "the real engine's disk and CPU with our template, beside the engine's default codec and every field indexed", long: true, run: indexSize})
}

// plainTemplate takes back what our component does to save disk.
const plainTemplate = `{"index_patterns": ["$PREFIX-*"], "priority": 999, "composed_of": ["tailrace.$PREFIX-"],
	"template": {"settings": {"index.codec": "default", "index.gc_deletes": "1h"}, "mappings": {"properties": {
		"log": {"properties": {"offset": {"type": "long"}}}, "event": {"properties": {"created": {"type": "date"}}}}}}}`

func indexSize(b *bench) {
	if !b.Real {
		b.Logf("this scenario measures a real engine, so it runs only with --real, after: make up SUSTAINED=1")
		return
	}
	for _, in := range b.inputs() {
		runs := 0
		b.repeat(in.corpus.Name, func(b *bench) []figure {
			rig := b.rig(false)
			in.show(rig, "bench")
			rig.CorpusAgent("bench").Once()
			rig.CorpusIndexer("warm", `kafka: {group: $GROUP-warm}`).Once()
			var ours, plain load
			var ourBytes, plainBytes float64
			turns := []func(){
				func() {
					ours = measureLoad(rig, in.events, func() { rig.CorpusIndexer("ours").Once() })
					ourBytes = indexBytes(rig)
				},
				func() {
					rig.Request(http.MethodPut, "/_index_template/$PREFIX-plain", rig.Expand(plainTemplate), nil)
					defer rig.Request(http.MethodDelete, "/_index_template/$PREFIX-plain", "", nil)
					plain = measureLoad(rig, in.events, func() { rig.CorpusIndexer("plain", `kafka: {group: $GROUP-plain}`).Once() })
					plainBytes = indexBytes(rig)
				},
			}
			runs++
			for i := range turns { // The engine gets faster as it runs, so they take turns at going first.
				turns[(runs+i)%len(turns)]()
			}
			return []figure{
				{"index ÷ log bytes", ourBytes / float64(in.bytes)},
				{"plain", plainBytes / float64(in.bytes)},
				{"engine CPU-s/GB", cpuPerGB(ours.engineCPU, in.bytes)},
				{"plain", cpuPerGB(plain.engineCPU, in.bytes)},
			}
		})
	}
}

// indexBytes gives the size of the rig's segments as they were written, with no forced merge.
// The size of the store would be cached, and would count both the parts and the result of a merge.
func indexBytes(rig *harness.Rig) (total float64) {
	var segments []struct {
		Size       float64 `json:"size,string"`
		Searchable bool    `json:"searchable,string"`
	}
	rig.Request(http.MethodPost, "/$PREFIX-*/_refresh", "", nil)
	rig.Request(http.MethodGet, "/_cat/segments/$PREFIX-*?format=json&bytes=b&h=size,searchable", "", &segments)
	for _, segment := range segments {
		if segment.Searchable {
			total += segment.Size
		}
	}
	return total
}
