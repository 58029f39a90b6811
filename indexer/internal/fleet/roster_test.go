package fleet

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/internal/format/heartbeat"
	"github.com/tailrace-logs/tailrace/proto/fleetpb"
)

var (
	now        = time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)
	one, other = source.Partition{Topic: "one"}, source.Partition{Topic: "other"}
)

func newFleet(limit int) *Fleet {
	return &Fleet{asOf: now, roster: roster{limit: limit, hosts: map[string]*host{}}}
}

// hear takes a nil heartbeat as the host's being forgotten.
func (f *Fleet) hear(place source.Partition, name string, age time.Duration, beat *fleetpb.Heartbeat) {
	record := &kgo.Record{Key: []byte(name), Timestamp: now.Add(-age)}
	if beat != nil {
		beat.Version, beat.Host, beat.Interval = max(1, beat.Version), name, 15
		record.Value, _ = beat.MarshalVT()
	}
	f.roster.take(place, record, now)
	clear(record.Value) // nothing may alias it
}

func (f *Fleet) expect(t *testing.T, hosts, notice string) {
	t.Helper()
	report := f.Report(Query{})
	var got []string
	for _, h := range report.Hosts {
		got = append(got, fmt.Sprint(h.Name, " ", h.State))
	}
	if strings.Join(got, ", ") != hosts || !strings.Contains(strings.Join(report.Notices, " "), notice) {
		t.Errorf("got %q with %q, want %q with %q", got, report.Notices, hosts, notice)
	}
}

func TestSilenceAndExpiry(t *testing.T) {
	f := newFleet(10)
	f.hear(one, "late", 45*time.Second, &fleetpb.Heartbeat{})
	f.hear(one, "dead", 46*time.Second, &fleetpb.Heartbeat{Paused: true, Problem: "full", Rate: 5})
	f.hear(one, "off", heartbeat.Expiry, &fleetpb.Heartbeat{Stopped: true})
	f.hear(one, "retired", heartbeat.Expiry+time.Second, &fleetpb.Heartbeat{})
	f.hear(one, "ahead", -time.Hour, &fleetpb.Heartbeat{Rate: 7})
	f.expect(t, "dead silent, ahead skewed, late ok, off stopped", "LogAppendTime")
	if rate := f.totals().Rate; rate != 7 {
		t.Errorf("the rate is %d", rate)
	}
	f.asOf = now.Add(time.Minute)
	f.roster.expire(f.asOf)
	f.expect(t, "ahead silent, dead silent, late silent", "")
}

func TestTheLatestWordWinsAcrossTopics(t *testing.T) {
	f := newFleet(10)
	f.hear(one, "a", time.Second, &fleetpb.Heartbeat{})
	f.hear(other, "a", time.Hour, &fleetpb.Heartbeat{Stopped: true})
	f.hear(other, "a", time.Minute, nil)
	f.expect(t, "a ok", "")
	f.hear(one, "a", time.Minute, nil) // within a partition, order counts and time does not
	f.expect(t, "", "No host")
}

func TestTheRosterIsBounded(t *testing.T) {
	f := newFleet(2)
	for i := range 100 {
		f.hear(one, "a", time.Duration(100-i)*time.Second, &fleetpb.Heartbeat{Labels: strings.Repeat("x", 1e5), Flows: make([]*fleetpb.Flow, 100)})
	}
	if h := f.roster.hosts["a"]; len(h.history) != hostPoints || len(h.Labels) > heartbeat.MaxLabels || len(h.flows) > heartbeat.MaxFlows {
		t.Errorf("a host holds %+v", h)
	}
	f.hear(one, "b", 0, &fleetpb.Heartbeat{Stopped: true})
	f.hear(one, "c", 0, &fleetpb.Heartbeat{})
	f.expect(t, "a ok, b stopped", "raise limits.memory")
	f.roster.expire(now)
	f.hear(one, "c", 0, &fleetpb.Heartbeat{})
	f.expect(t, "a ok, c ok", "")
}

func TestTenThousandHostsTakeAnEighthOfTheirShare(t *testing.T) {
	const hosts = 10_000
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before, f := heap(), newFleet(hosts)
	beat := &fleetpb.Heartbeat{Release: "1.0.0", Config: "5e1f07a2", Labels: "env=prod site=eu-west", Flows: []*fleetpb.Flow{{Topic: "one"}}, Details: make([]byte, 1000)}
	for i := range hosts {
		name := fmt.Sprintf("web-%05d.eu-west.example", i)
		for age := hostPoints; age >= 0; age-- {
			f.hear(one, name, time.Duration(age)*time.Second, beat)
		}
	}
	each := (heap() - before) / hosts
	if report := f.Report(Query{Limit: 50}); each > memoryPerHost/8 || report.Matches != hosts {
		t.Errorf("%d hosts take %d bytes each", report.Matches, each)
	}
}

func TestANewerFormatIsNamed(t *testing.T) {
	f := newFleet(10)
	f.hear(one, "a", 0, &fleetpb.Heartbeat{Version: heartbeat.Version + 1})
	f.expect(t, "", "upgrade the indexers")
}
