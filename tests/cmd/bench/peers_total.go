package main

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/tailrace-logs/tailrace/tests/harness"
	"github.com/tailrace-logs/tailrace/tests/loggen"
)

func init() {
	register(scenario{name: "peers-total", about: "both tiers on the app corpus, beside the cheapest pair of peers; draws the chart", run: total})
}

func total(b *bench) {
	in := b.generate(loggen.App, b.MB*1e6)
	edge, steady, centre := edgeBacklog(b, in, 1, "zstd"), edgeSteady(b, 100, 10_000, 10), central(b, in)
	both := make(contest, b.Runs)
	for run := range both {
		both[run] = []cost{
			sum(product, edge[run][0], centre[run][0]),
			sum("the cheapest pair of peers", bestPeer(edge[run]), bestPeer(centre[run])),
		}
	}
	b.print("both tiers", both)
	harness.Must(b, os.MkdirAll(filepath.Dir(b.Chart), 0o755))
	harness.Must(b, os.WriteFile(b.Chart, drawChart("CPU-seconds per GB of logs (less is better)",
		panel{"Files to Kafka, a backlog", bars(edge)},
		panel{"Files to Kafka, 10,000 lines/s over 100 files", bars(steady)},
		panel{"Kafka to bulk requests, five fields parsed", bars(centre)},
		panel{"Both tiers, a backlog", bars(both)},
	), 0o644))
	b.Logf("\nThe chart is in %s.", b.Chart)
}

// sum has no bytes, and so no cost per GB, if a tier had no peer.
func sum(name string, edge, centre cost) cost {
	return cost{
		name: name, ours: edge.ours, bytes: min(edge.bytes, centre.bytes), cpu: edge.cpu + centre.cpu,
		peakMiB: edge.peakMiB + centre.peakMiB, anonymousMiB: edge.anonymousMiB + centre.anonymousMiB,
	}
}

// bars leaves out whoever did not deliver everything in every round.
func bars(rounds contest) (all []bar) {
	for i, first := range rounds[0] {
		if first.bytes == 0 || slices.ContainsFunc(rounds, func(round []cost) bool { return round[i].missing > 0 }) {
			continue
		}
		next := bar{name: first.name}
		for _, round := range rounds {
			next.values = append(next.values, round[i].perGB())
		}
		all = append(all, next)
	}
	return all
}
