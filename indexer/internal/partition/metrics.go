package partition

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// Metrics count what owners read.
type Metrics struct {
	bytes, repeatedBytes, gapBytes, metMidFile prometheus.Counter
}

// NewMetrics registers the metrics, unless registry is nil.
func NewMetrics(registry prometheus.Registerer) *Metrics {
	counter := func(name, help string) prometheus.Counter {
		return promauto.With(registry).NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	return &Metrics{
		bytes:         counter("tailrace_indexer_file_bytes_total", "File bytes regrouped."),
		repeatedBytes: counter("tailrace_indexer_repeated_bytes_total", "File bytes that came again and were dropped."),
		gapBytes:      counter("tailrace_indexer_gap_bytes_total", "File bytes that never arrived."),
		metMidFile:    counter("tailrace_indexer_streams_met_mid_file_total", "Streams first met after their start."),
	}
}
