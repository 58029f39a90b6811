package forward

import (
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

type metrics struct {
	documents, tombstones, truncated, failures *prometheus.CounterVec
	// waiting has, for each round that is not durable yet, the time at which its first record came.
	waiting sync.Map
}

func newMetrics(registry prometheus.Registerer) *metrics {
	factory := promauto.With(registry)
	counter := func(name, help string) *prometheus.CounterVec {
		return factory.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{"topic"})
	}
	m := &metrics{
		documents:  counter("tailrace_indexer_forward_documents_total", "Documents written to a forward topic, with rewrites of events that grew."),
		tombstones: counter("tailrace_indexer_forward_tombstones_total", "Tombstones written to a forward topic."),
		truncated:  counter("tailrace_indexer_forward_truncated_total", "Documents that were forwarded cut short, because they were larger than the topic allows."),
		failures:   counter("tailrace_indexer_forward_failures_total", "Failed attempts to create or write to a forward topic. Each is tried again."),
	}
	factory.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "tailrace_indexer_forward_lag_seconds", Help: "How long the oldest document that is indexed but not yet forwarded has waited.",
	}, m.lag)
	return m
}

// show makes a topic's counters begin at 0, so that an alert sees their first increase.
func (m *metrics) show(topic string) {
	for _, counter := range []*prometheus.CounterVec{m.documents, m.tombstones, m.truncated, m.failures} {
		counter.WithLabelValues(topic)
	}
}

func (m *metrics) lag() (seconds float64) {
	for _, since := range m.waiting.Range {
		seconds = max(seconds, time.Since(since.(time.Time)).Seconds())
	}
	return seconds
}

// count takes records that a topic has committed.
func (m *metrics) count(topic string, records []Record) {
	tombstones, truncated := 0, 0
	for i := range records {
		if records[i].Source == nil {
			tombstones++
		} else if records[i].wholeSize > 0 {
			truncated++
		}
	}
	m.documents.WithLabelValues(topic).Add(float64(len(records) - tombstones))
	m.tombstones.WithLabelValues(topic).Add(float64(tombstones))
	m.truncated.WithLabelValues(topic).Add(float64(truncated))
}

// OutageSubject, with a topic's name after it, begins the report of that topic's outage.
const OutageSubject = "The forward topic "

// LagSeconds is how long the oldest document that is indexed but not yet forwarded has waited.
func (f *Forwarder) LagSeconds() float64 { return f.metrics.lag() }
