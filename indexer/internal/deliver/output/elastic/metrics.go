package elastic

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// metricPrefix begins the name of each metric of this package and its subpackages.
const metricPrefix = "tailrace_indexer_engine_"

type metrics struct {
	statesLost, statesExpired, indicesLost prometheus.Counter
	shardBytes                             *prometheus.GaugeVec
}

func newMetrics(registerer prometheus.Registerer) *metrics {
	with := promauto.With(registerer)
	return &metrics{
		statesLost:    with.NewCounter(prometheus.CounterOpts{Name: "state_index_lost_total", Help: "Times that the state index was found deleted."}),
		statesExpired: with.NewCounter(prometheus.CounterOpts{Name: "states_expired_total", Help: "State entries deleted after 30 idle days."}),
		indicesLost:   with.NewCounter(prometheus.CounterOpts{Name: "indices_lost_total", Help: "Times that a live index was found deleted, or replaced by an older copy."}),
		shardBytes:    with.NewGaugeVec(prometheus.GaugeOpts{Name: "oversized_shard_bytes", Help: "The largest shard of each written index that has passed 50 GB."}, []string{"index"}),
	}
}
