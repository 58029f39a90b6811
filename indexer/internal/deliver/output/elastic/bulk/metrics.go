package bulk

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/elastic/client"
)

type metrics struct {
	requests, retries, refusals *prometheus.CounterVec
	operations, bytes, freezes  prometheus.Counter
	seconds                     prometheus.Histogram
	byteLimit, flightLimit      prometheus.Gauge
}

func newMetrics(registerer prometheus.Registerer) *metrics {
	with := promauto.With(registerer)
	m := &metrics{
		requests:    with.NewCounterVec(prometheus.CounterOpts{Name: "bulk_requests_total", Help: "Bulk requests, by the answer to the whole request."}, []string{"result"}),
		retries:     with.NewCounterVec(prometheus.CounterOpts{Name: "retries_total", Help: "Operations that had to be tried again, by cause."}, []string{"reason"}),
		refusals:    with.NewCounterVec(prometheus.CounterOpts{Name: "refusals_total", Help: "Operations refused for good: misfit or refused."}, []string{"reason"}),
		operations:  with.NewCounter(prometheus.CounterOpts{Name: "bulk_operations_total", Help: "Operations sent, state and retries included."}),
		bytes:       with.NewCounter(prometheus.CounterOpts{Name: "bulk_bytes_total", Help: "Bytes of bulk bodies sent, after compression."}),
		freezes:     with.NewCounter(prometheus.CounterOpts{Name: "freezes_total", Help: "Times that this process stood still for over half an hour."}),
		byteLimit:   with.NewGauge(prometheus.GaugeOpts{Name: "bulk_limit_bytes", Help: "The size that bulk requests are held to just now."}),
		flightLimit: with.NewGauge(prometheus.GaugeOpts{Name: "bulk_limit_requests", Help: "The bulk requests allowed in flight just now."}),
		seconds: with.NewHistogram(prometheus.HistogramOpts{Name: "bulk_seconds", Help: "Time that bulk requests took.",
			Buckets: prometheus.ExponentialBuckets(0.01, 3, 9)}),
	}
	// A series that starts at zero lets an alert see its first increase.
	m.requests.WithLabelValues("ok")
	for class := range client.Misfit {
		m.retries.WithLabelValues(class.String())
	}
	m.refusals.WithLabelValues(client.Misfit.String())
	m.refusals.WithLabelValues(client.Refused.String())
	return m
}

func (m *metrics) observe(r *request, sent int64, f *client.Failure) {
	result := "ok"
	if f != nil {
		result = f.Retryable().Class.String()
	}
	m.requests.WithLabelValues(result).Inc()
	m.operations.Add(float64(r.ops))
	m.bytes.Add(float64(sent))
	m.seconds.Observe(time.Since(r.started).Seconds())
}
