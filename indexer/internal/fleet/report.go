package fleet

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/health"
)

// Totals sum up the whole fleet.
type Totals struct {
	Hosts map[State]int `json:"hosts"`
	// Rate leaves out silent and stopped hosts. BehindBytes counts what they last had waiting.
	Rate          uint64 `json:"bytes_per_second"`
	BehindBytes   uint64 `json:"behind_bytes"`
	LostBytes     uint64 `json:"lost_bytes"`
	LostRecords   uint64 `json:"lost_records"`
	WaitingChunks int64  `json:"waiting_chunks"`
}

// Report is the fleet at one moment.
type Report struct {
	// AsOf is zero until all heartbeats have been read once.
	AsOf    time.Time `json:"as_of,omitzero"`
	Notices []string  `json:"notices"`
	Totals  Totals    `json:"totals"`
	// Stale says that the last reading of the heartbeats failed, or that three are overdue.
	Stale bool `json:"stale"`
	// Matches counts the hosts that the query matches, of which Hosts may be a part.
	Matches    int         `json:"matches"`
	Hosts      []Host      `json:"hosts"`
	Partitions []Partition `json:"partitions"`
	health.Overview
}

// Query chooses hosts. Its zero value is all of them.
type Query struct {
	// Words must each be a host's state or one of its labels as name=value, or else occur in its name, labels, version, config or problem.
	Words       []string
	Skip, Limit int
	// LogText lets the report hold failing lines.
	LogText bool
}

// Report gives the hosts of most concern first.
func (f *Fleet) Report(q Query) Report {
	search := parseSearch(q.Words)
	f.mu.Lock()
	defer f.mu.Unlock()
	var found []*host
	for _, h := range f.roster.hosts {
		if search.finds(h, f.asOf) {
			found = append(found, h)
		}
	}
	slices.SortFunc(found, func(a, b *host) int {
		state := a.state(f.asOf)
		order := cmp.Compare(state, b.state(f.asOf))
		if order == 0 && state == Lagging {
			order = cmp.Compare(b.BehindBytes, a.BehindBytes)
		}
		return cmp.Or(order, strings.Compare(a.Name, b.Name), strings.Compare(a.ID, b.ID))
	})
	report := Report{
		AsOf: f.asOf.UTC(), Notices: append(f.notices(), f.healthNotices...), Totals: f.totals(), Matches: len(found), Hosts: []Host{},
		Partitions: f.partitionsWithRates(), Overview: f.health.Shown(q.LogText),
	}
	found = found[min(max(q.Skip, 0), len(found)):]
	if q.Limit > 0 {
		found = found[:min(q.Limit, len(found))]
	}
	for _, h := range found {
		report.Hosts = append(report.Hosts, h.judged(f.asOf))
	}
	report.Stale = f.faults.heartbeats != nil || time.Since(f.asOf) > 3*refreshEvery
	return report
}

// History gives the points of the fleet's charts.
func (f *Fleet) History() []Point {
	f.mu.Lock()
	defer f.mu.Unlock()
	return append([]Point{}, f.history...)
}

func (f *Fleet) totals() Totals {
	totals := Totals{Hosts: map[State]int{}}
	for state := range states {
		totals.Hosts[state] = 0
	}
	for _, h := range f.roster.hosts {
		state := h.state(f.asOf)
		totals.Hosts[state]++
		totals.LostBytes += h.LostBytes
		totals.LostRecords += h.LostRecords
		totals.BehindBytes += h.BehindBytes
		if state != Silent && state != Stopped {
			totals.Rate += h.Rate
		}
	}
	for _, p := range f.partitions {
		totals.WaitingChunks += p.WaitingChunks
	}
	return totals
}

func (f *Fleet) notices() []string {
	notices := []string{}
	switch {
	case f.faults.heartbeats != nil:
		notices = append(notices, fmt.Sprintf("The hosts below are out of date, as the heartbeats could not all be read: %v.", f.faults.heartbeats))
	case f.asOf.IsZero():
		notices = append(notices, "The heartbeats are still being read.")
	case len(f.roster.hosts) == 0:
		notices = append(notices, "No host is known. An agent shows up within seconds of its start, unless it runs with --once or logs that its heartbeat topic is refused.")
	}
	if f.faults.partitions != nil && f.faults.heartbeats == nil {
		notices = append(notices, fmt.Sprintf("The partitions cannot be listed: %v.", f.faults.partitions))
	}
	return append(notices, f.roster.notices(f.asOf)...)
}
