package main

import (
	"github.com/tailrace-logs/tailrace/tests/audit"
	"github.com/tailrace-logs/tailrace/tests/harness"
)

func init() {
	register(scenario{name: "forward", about: "the indexer's cost with no forward topic, with one that wants nothing, and with one that wants all", run: forwardCost})
}

func forwardCost(b *bench) {
	for _, in := range b.inputs() {
		for _, c := range []struct {
			name, config string
			forwardsAll  bool
		}{
			{"no forward", "", false},
			{"none wanted", `forward: [{topic: $TOPIC-json, if: 'event.dataset == "other"'}]`, false},
			{"all wanted", `forward: [{topic: $TOPIC-json, if: 'event.dataset != "other"'}]`, true},
		} {
			b.repeat(in.corpus.Name+", "+c.name, func(b *bench) []figure {
				rig, sink := b.sinkRig(false)
				in.show(rig, "bench")
				rig.CorpusAgent("bench").Once()
				usage := rig.CorpusIndexer("bench", c.config).MeasureOnce()
				sink.expect(b, in.events)
				forwarded := 0
				rig.Forwarded(rig.Topic+"-json", harness.ReadCommitted, func(audit.Document) { forwarded++ })
				if c.forwardsAll && forwarded < in.events || !c.forwardsAll && forwarded > 0 {
					b.Fatalf("%d of %d events were forwarded", forwarded, in.events)
				}
				return []figure{{"CPU-s/GB", cpuPerGB(usage.CPU, in.bytes)}, {"peak MiB", usage.PeakMiB}}
			})
		}
	}
}
