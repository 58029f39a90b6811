package health

import (
	"slices"

	"github.com/prometheus/client_golang/prometheus"
)

// maxSourceSeries bounds the sources that have metrics of their own, since agents choose their names.
const maxSourceSeries = 100

// Gauges passes the overview to emit, with names that lack their common prefix.
func (o Overview) Gauges(emit func(name string, value float64, help string, labels prometheus.Labels)) {
	indexers := map[State]float64{}
	for _, indexer := range o.Indexers {
		indexers[indexer.State]++
	}
	for _, state := range []State{OK, Failing, Silent, Stopped, Unknown} {
		emit("indexers", indexers[state], "Indexers in each state.", prometheus.Labels{"state": string(state)})
	}
	engine := map[State]float64{o.Engine.State: 1}
	for _, state := range []State{OK, Unreachable, Refusing, Closed, Blocked, Unknown} {
		emit("engine", engine[state], "1 for the worst state that any indexer finds the engine in.", prometheus.Labels{"state": string(state)})
	}
	for of, lag := range map[string]*Lag{"archive": o.Archive, "forward": o.Forward} {
		if lag != nil {
			emit("lag_seconds", float64(lag.Seconds), "How long the oldest chunk has waited for the archive, or the oldest document for a forward topic.", prometheus.Labels{"of": of})
		}
	}
	type named struct {
		pipeline string
		*Source
	}
	var sources []named
	for _, p := range o.Pipelines {
		emit("pipeline_failing_sources", float64(p.FailingSources), "Sources of which 1% or more of the recent events failed or did not fit the mapping.", prometheus.Labels{"pipeline": p.Name})
		for result, count := range p.byResult() {
			emit("pipeline_events", float64(count), "A pipeline's events in the last 5 minutes.", prometheus.Labels{"pipeline": p.Name, "result": result})
		}
		for step, count := range p.Steps {
			emit("pipeline_step_failures", float64(count), "Events on which a step failed in the last 5 minutes.", prometheus.Labels{"pipeline": p.Name, "step": step})
		}
		for i := range p.Sources {
			sources = append(sources, named{p.Name, &p.Sources[i]})
		}
	}
	slices.SortStableFunc(sources, func(a, b named) int { return byConcern(a.Source, b.Source) })
	for _, s := range sources[:min(len(sources), maxSourceSeries)] {
		for result, count := range s.byResult() {
			emit("source_events", float64(count), "A source's events in the last 5 minutes, for the 100 sources of most concern.",
				prometheus.Labels{"pipeline": s.pipeline, "source": s.Name, "result": result})
		}
	}
}

func (c *Counts) byResult() map[string]uint64 {
	return map[string]uint64{"all": c.Events, "failed": c.Failed, "dropped": c.Dropped, "misfit": c.Misfits, "untimed": c.Untimed}
}
