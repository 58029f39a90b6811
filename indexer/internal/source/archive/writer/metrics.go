package writer

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/tailrace-logs/tailrace/internal/outage"
)

type metrics struct{ objects, read, stored, failures, lost prometheus.Counter }

func newMetrics(registry prometheus.Registerer, all *claims, outages *outage.Tracker) *metrics {
	const prefix = "tailrace_indexer_archive_"
	gauge := func(name, help string, value func() float64) {
		promauto.With(registry).NewGaugeFunc(prometheus.GaugeOpts{Name: prefix + name, Help: help}, value)
	}
	counter := func(name, help string) prometheus.Counter {
		return promauto.With(registry).NewCounter(prometheus.CounterOpts{Name: prefix + name, Help: help})
	}
	gauge("lag_chunks", "Records not yet archived, in the partitions that this replica archives.", func() float64 {
		chunks, _ := all.lag()
		return float64(chunks)
	})
	gauge("lag_seconds", "How long the oldest of those records has waited.", func() float64 {
		_, waited := all.lag()
		return waited.Seconds()
	})
	gauge("failing", "1 while the storage or Kafka is away, slow or refusing.", func() float64 {
		if outages.Err() != nil {
			return 1
		}
		return 0
	})
	return &metrics{
		objects:  counter("objects_total", "Objects stored."),
		read:     counter("read_bytes_total", "Bytes of the records in those objects."),
		stored:   counter("stored_bytes_total", "Bytes of those objects."),
		failures: counter("failures_total", "Calls to the storage that failed."),
		lost:     counter("lost_chunks_total", "Records that Kafka deleted before they were archived."),
	}
}

// Lag gives the records that this writer has yet to archive, and how long the oldest has waited.
func (w *Writer) Lag() (chunks int64, waited time.Duration) { return w.claims.lag() }

func (all *claims) lag() (chunks int64, waited time.Duration) {
	all.each(func(c *claim) {
		chunks += c.waiting
		if !c.since.IsZero() {
			waited = max(waited, time.Since(c.since))
		}
	})
	return chunks, waited
}
