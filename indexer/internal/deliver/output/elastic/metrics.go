package elastic

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

type metrics struct {
	requests, retries, refusals *prometheus.CounterVec
	operations, bytes           prometheus.Counter
	statesLost, statesExpired   prometheus.Counter
	indicesLost                 prometheus.Counter
	freezes                     prometheus.Counter
	seconds                     prometheus.Histogram
	byteLimit, flightLimit      prometheus.Gauge
	up, shardBytes              *prometheus.GaugeVec
}

func newMetrics(registerer prometheus.Registerer) *metrics {
	const prefix = "tailrace_indexer_engine_"
	with := promauto.With(registerer)
	counter := func(name, help string) prometheus.CounterOpts {
		return prometheus.CounterOpts{Name: prefix + name, Help: help}
	}
	gauge := func(name, help string) prometheus.GaugeOpts { return prometheus.GaugeOpts(counter(name, help)) }
	m := &metrics{
		requests:      with.NewCounterVec(counter("bulk_requests_total", "Bulk requests, by the answer to the whole request."), []string{"result"}),
		retries:       with.NewCounterVec(counter("retries_total", "Operations that had to be tried again, by cause."), []string{"reason"}),
		refusals:      with.NewCounterVec(counter("refusals_total", "Operations refused for good: misfit or refused."), []string{"reason"}),
		operations:    with.NewCounter(counter("bulk_operations_total", "Operations sent, state and retries included.")),
		bytes:         with.NewCounter(counter("bulk_bytes_total", "Bytes of bulk bodies sent, after compression.")),
		statesLost:    with.NewCounter(counter("state_index_lost_total", "Times that the state index was found deleted.")),
		indicesLost:   with.NewCounter(counter("indices_lost_total", "Times that a live index was found deleted, or replaced by an older copy.")),
		freezes:       with.NewCounter(counter("freezes_total", "Times that this process stood still for over half an hour.")),
		statesExpired: with.NewCounter(counter("states_expired_total", "State entries deleted after 30 idle days.")),
		byteLimit:     with.NewGauge(gauge("bulk_limit_bytes", "The size that bulk requests are held to just now.")),
		flightLimit:   with.NewGauge(gauge("bulk_limit_requests", "The bulk requests allowed in flight just now.")),
		up:            with.NewGaugeVec(gauge("up", "Whether the URL answered its last request."), []string{"url"}),
		shardBytes:    with.NewGaugeVec(gauge("oversized_shard_bytes", "The largest shard of each written index that has passed 50 GB."), []string{"index"}),
		seconds: with.NewHistogram(prometheus.HistogramOpts{Name: prefix + "bulk_seconds", Help: "Time that bulk requests took.",
			Buckets: prometheus.ExponentialBuckets(0.01, 3, 9)}),
	}
	// A series that starts at zero lets an alert see its first increase.
	m.requests.WithLabelValues("ok")
	for v := range misfit {
		m.retries.WithLabelValues(v.String())
	}
	m.refusals.WithLabelValues(misfit.String())
	m.refusals.WithLabelValues(refused.String())
	return m
}

func (m *metrics) observe(r *request, sent int64, f *fault) {
	result := "ok"
	if f != nil {
		result = f.waitedOut().verdict.String()
	}
	m.requests.WithLabelValues(result).Inc()
	m.operations.Add(float64(r.ops))
	m.bytes.Add(float64(sent))
	m.seconds.Observe(time.Since(r.started).Seconds())
}
