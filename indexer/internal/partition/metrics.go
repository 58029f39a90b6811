package partition

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// Metrics count what owners read.
type Metrics struct {
	bytes, repeatedBytes, gapBytes, metMidFile               prometheus.Counter
	missed, logCuts, splitEvents, unterminated, lostProgress prometheus.Counter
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
		missed:        counter("tailrace_indexer_missed_chunks_total", "Records that Kafka's retention removed before they were read."),
		splitEvents:   counter("tailrace_indexer_split_events_total", "Streams that were met inside an event, or where that cannot be told."),
		unterminated:  counter("tailrace_indexer_unterminated_lines_total", "Files that fell silent in a line that needs its newline to be indexed rightly."),
		logCuts:       counter("tailrace_indexer_log_cuts_total", "Times that Kafka lost a partition's latest records, or the whole topic."),
		lostProgress:  counter("tailrace_indexer_lost_progress_total", "Times that the state store's record of a partition was gone, or older than Kafka's commit."),
	}
}
