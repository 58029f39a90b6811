package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tailrace-logs/tailrace/tests/harness"
	"github.com/tailrace-logs/tailrace/tests/loggen"
)

func init() {
	register(scenario{name: "peers-total", about: "every target beside the peers, and the whole bill, on real servers; draws the chart", long: true, run: total})
}

func total(b *bench) {
	if !b.needsReal() {
		return
	}
	// The agents go first, since the engine goes on compiling and collecting after a load.
	backlog := edgeBacklog(b, b.generate(loggen.App, b.BacklogMB*1e6), 1, "zstd")
	busy := edgeBusy(b)
	usual := edgeUsual(b)
	app := wholeBill(b)
	index := func(corpus *loggen.Corpus) contest {
		return central(b, b.generate(corpus, b.MB*1e6), centralJobs[corpus].contenders(b))
	}
	json := index(loggen.JSON)
	container := index(loggen.ContainerJSON)
	whole := billed(app)

	b.compare("Indexer, app", app, map[string]float64{"layout": 5, "auto": 4})
	b.compare("Indexer, JSON", json, map[string]float64{"json": 4})
	b.compare("Indexer, containers", container, map[string]float64{"json": 4, "auto": 4})
	b.compare("Agent, 10,000 lines/s", busy, map[string]float64{"": 4})
	b.compare("Agent, a usual host", usual, map[string]float64{"": 5})
	b.compare("Agent, backlog", backlog, map[string]float64{"": math.NaN()})
	b.compare("The whole bill", whole, map[string]float64{"layout": math.NaN(), "auto": math.NaN()})
	b.rowOf("Agent, backlog", backlog, func(round []cost) []figure {
		ours, floor := round[0].perGB(), round[len(round)-1].perGB()
		return []figure{{"CPU-s/GB", ours}, {"the floor", floor}, {"times the floor", ours / floor}, {"target, at most", 1.2}}
	})
	b.rowOf("Agent, 10,000 lines/s", busy, func(round []cost) []figure {
		ours, least := round[0].anonymousMiB, leastAnonymous(round)
		return []figure{{"anonymous MiB", ours}, {"least of a peer", least}, {"times that", ours / least}, {"target, at most", 1}}
	})

	harness.Must(b, os.MkdirAll(filepath.Dir(b.Chart), 0o755))
	harness.Must(b, os.WriteFile(b.Chart, drawChart("CPU-seconds per GB of logs, on real servers (less is better)",
		panel{"Files to Kafka, a backlog", bars(backlog)},
		panel{"Files to Kafka, 10,000 lines/s over 100 files", bars(busy)},
		panel{"Files to Kafka, 50 lines/s over 20 files", bars(usual)},
		panel{"Kafka to Elasticsearch, Java logs", bars(app)},
		panel{"Kafka to Elasticsearch, JSON", bars(json)},
		panel{"Kafka to Elasticsearch, JSON in containers' logs", bars(container)},
		panel{"Agent, broker, indexer and engine together, Java logs", bars(whole)},
	), 0o644))
	b.Logf("\nThe chart is in %s.", b.Chart)
}

// compare prints a row for each of our ways that has a target: how many times less CPU than the best peer it is to take.
// The agent's way has no name.
func (b *bench) compare(label string, rounds contest, targets map[string]float64) {
	for i, first := range rounds[0] {
		way, _ := strings.CutPrefix(first.name, product)
		target, found := targets[strings.TrimPrefix(way, ", ")]
		if !found {
			continue
		}
		b.rowOf(fmt.Sprintf("%s%s, beside %s", label, way, bestPeer(rounds[0]).name), rounds, func(round []cost) []figure {
			ours, best := round[i].perGB(), bestPeer(round).perGB()
			return []figure{{"CPU-s/GB", ours}, {"best peer", best}, {"times less", best / ours}, {"target, at least", target}}
		})
	}
}

func leastAnonymous(round []cost) float64 {
	least := math.NaN()
	for _, c := range round {
		if !c.ours && (math.IsNaN(least) || c.anonymousMiB < least) {
			least = c.anonymousMiB
		}
	}
	return least
}

// bars leaves out whoever did not deliver everything in every round.
func bars(rounds contest) (all []bar) {
	for i, first := range rounds[0] {
		if slices.ContainsFunc(rounds, func(round []cost) bool { return round[i].missing > 0 }) {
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
