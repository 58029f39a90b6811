package fleet

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// staleAfter is when the view has missed too many refreshes to be trusted.
const staleAfter = time.Minute

// Describe implements prometheus.Collector.
func (*Fleet) Describe(chan<- *prometheus.Desc) {}

// Collect gives sums only: no label names a host, so the series are bounded for a fleet of any size.
func (f *Fleet) Collect(metrics chan<- prometheus.Metric) {
	f.mu.Lock()
	totals := f.totals()
	partitions := f.partitionsWithRates()
	current := time.Since(f.asOf) < staleAfter
	full := len(f.roster.hosts) >= f.roster.limit
	overview := f.health
	f.mu.Unlock()
	emit := func(name string, value float64, help string, labels prometheus.Labels) {
		metrics <- prometheus.MustNewConstMetric(prometheus.NewDesc("tailrace_fleet_"+name, help, nil, labels), prometheus.GaugeValue, value)
	}
	one := map[bool]float64{true: 1}
	emit("view_ok", one[current && !full], "0 while heartbeats cannot be read, or there is no room for more hosts.", nil)
	overview.Gauges(emit)
	if !current {
		return
	}
	for state, count := range totals.Hosts {
		emit("hosts", float64(count), "Hosts in each state.", prometheus.Labels{"state": state.String()})
	}
	var waited, lagging, hot float64
	for _, p := range partitions {
		waited = max(waited, float64(p.WaitingSeconds))
		lagging += one[p.Lagging]
		hot += one[p.Hot]
	}
	emit("sent_bytes_per_second", float64(totals.Rate), "File bytes that the running hosts ship in a second.", nil)
	emit("behind_bytes", float64(totals.BehindBytes), "File bytes of the known hosts that are not in Kafka yet.", nil)
	emit("lost_bytes", float64(totals.LostBytes), "File bytes that ever left the disks of the known hosts unsent.", nil)
	emit("lost_records", float64(totals.LostRecords), "Journal entries and syslog messages that the known hosts ever lost.", nil)
	emit("waiting_seconds", waited, "How long the oldest chunk after the group's checkpoint has waited.", nil)
	emit("lagging_partitions", lagging, "Partitions whose checkpoint is over a minute late.", nil)
	emit("hot_partitions", hot, "Partitions that take far more bytes than the others.", nil)
}
