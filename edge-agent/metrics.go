package main

import (
	"cmp"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/follow"
	"github.com/tailrace-logs/tailrace/internal/endpoint"
	"github.com/tailrace-logs/tailrace/internal/outage"
)

func (a *agent) serveMetrics(outages *outage.Tracker) (stop func(), err error) {
	registry := endpoint.NewRegistry()
	registry.MustRegister(collector{a.files, outages})
	ready := func() error { return cmp.Or(outages.Err(), a.files.Stall()) }
	stop, err = endpoint.Serve(a.config.Address(), registry, ready, nil)
	if err != nil && a.config.HTTP == nil {
		a.log.Warn("the default metrics port is taken, so there are no metrics", zap.Error(err))
		return func() {}, nil
	}
	return stop, err
}

// collector asks the input at each scrape, so shipping pays nothing for metrics.
type collector struct {
	files   *follow.Input
	outages *outage.Tracker
}

func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(metrics chan<- prometheus.Metric) {
	totals := c.files.Totals()
	emit := func(kind prometheus.ValueType, name string, value int64, help string) {
		metrics <- prometheus.MustNewConstMetric(prometheus.NewDesc("tailrace_agent_"+name, help, nil, nil), kind, float64(value))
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
	emit(gauge, "paused", one[totals.AnyPaused()], "1 while any source is paused.")
	emit(gauge, "state_ok", one[totals.StateError == ""], "0 if the state was damaged at start or cannot be written or synced.")
	emit(gauge, "kafka_up", one[c.outages.Err() == nil], "0 while a broker or topic is not available.")
}
