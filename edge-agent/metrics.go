package main

import (
	"cmp"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/settings"
	"github.com/tailrace-logs/tailrace/internal/endpoint"
	"github.com/tailrace-logs/tailrace/internal/outage"
)

func (a *agent) serveMetrics(outages *outage.Tracker) (stop func(), err error) {
	registry := endpoint.NewRegistry()
	registry.MustRegister(collector{a.inputs.Set, a.config.Sources, outages})
	ready := func() error { return cmp.Or(outages.Err(), a.inputs.Files.Stall()) }
	stop, err = endpoint.Serve(a.config.Address(), registry, ready, nil)
	if err != nil && a.config.HTTP == nil {
		a.log.Warn("the default metrics port is taken, so there are no metrics", zap.Error(err))
		return func() {}, nil
	}
	return stop, err
}

// collector asks the inputs at each scrape, so shipping pays nothing for metrics.
type collector struct {
	inputs  *input.Set
	sources []settings.Source
	outages *outage.Tracker
}

func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(metrics chan<- prometheus.Metric) {
	totals := c.inputs.Totals()
	emitFor := func(labels prometheus.Labels, kind prometheus.ValueType, name string, value int64, help string) {
		metrics <- prometheus.MustNewConstMetric(prometheus.NewDesc("tailrace_agent_"+name, help, nil, labels), kind, float64(value))
	}
	emit := func(kind prometheus.ValueType, name string, value int64, help string) {
		emitFor(nil, kind, name, value, help)
	}
	const counter, gauge = prometheus.CounterValue, prometheus.GaugeValue
	one := map[bool]int64{true: 1}
	emit(counter, "sent_bytes_total", int64(totals.SentBytes), "File bytes that Kafka has acknowledged.")
	emit(counter, "lost_bytes_total", totals.LostBytes, "File bytes that left the disk unsent.")
	emit(counter, "missing_generations_total", totals.MissingGenerations, "Rotated files that are known to have existed, and were not found.")
	emit(gauge, "behind_bytes", totals.BehindBytes, "File bytes that are not in Kafka yet.")
	emit(gauge, "spool_bytes", totals.SpoolBytes, "Size of the spool on disk.")
	emit(gauge, "files", int64(totals.Files), "Files that are followed.")
	emit(gauge, "open_files", int64(totals.OpenFiles), "Files that are held open.")
	emit(gauge, "failing_files", int64(totals.FailingFiles), "Files that match and cannot be read.")
	emit(gauge, "stalled_mounts", int64(len(totals.Stalls)), "File systems that do not answer.")
	emit(gauge, "spool_full", one[totals.SpoolFull], "1 while the journal, syslog or standard input has no room in the spool.")
	emit(counter, "lost_records_total", totals.LostRecords, "Journal entries and syslog messages that were lost before they could be stored.")
	for _, drop := range totals.Drops {
		labels := prometheus.Labels{"source": drop.Source, "reason": drop.Reason}
		emitFor(labels, counter, "source_lost_records_total", drop.Records, "The lost records of each source, by reason.")
	}
	for _, source := range c.sources {
		failing := slices.ContainsFunc(totals.Faults, func(fault input.Fault) bool { return fault.Source == source.Name })
		emitFor(prometheus.Labels{"source": source.Name}, gauge, "source_failing", one[failing], "1 while a source as a whole does not work.")
	}
	emit(counter, "unknown_pods_total", totals.UnknownPods, "Streams that were shipped without their pod's metadata.")
	emit(gauge, "paused", one[totals.AnyPaused()], "1 while any source is paused.")
	emit(gauge, "state_ok", one[totals.StateError == ""], "0 if the state was damaged at start or cannot be written or synced.")
	emit(gauge, "kafka_up", one[c.outages.Err() == nil], "0 while a broker or topic is not available.")
}
