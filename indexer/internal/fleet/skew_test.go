package fleet

import (
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-logs/tailrace/proto/fleetpb"
)

func TestASkewedHostIsFlaggedAndNotSilent(t *testing.T) {
	f := newFleet(10)
	f.hear(one, "fast", 0, &fleetpb.Heartbeat{ClockSkew: 7200})
	f.hear(one, "near", 0, &fleetpb.Heartbeat{ClockSkew: -29})
	f.hear(one, "broken", 0, &fleetpb.Heartbeat{ClockSkew: 7200, Problem: "no disk"})
	// This one cannot know its skew, and dates its own heartbeat, which was not there at the last refresh.
	f.roster.reach(one, now.Add(-5*time.Second))
	f.hear(one, "slow", 8*24*time.Hour, &fleetpb.Heartbeat{})
	f.expect(t, "broken failing, fast skewed, slow skewed, near ok", "")
	hosts := f.Report(Query{Words: []string{"skewed"}}).Hosts
	if len(hosts) != 2 || !strings.Contains(hosts[0].Problem, "2h0m0s ahead of") || hosts[1].ClockSkew != 5-8*24*3600 {
		t.Errorf("the skewed hosts are %+v", hosts)
	}
}

func TestAnIndexerWhoseClockIsFastBlamesNoHost(t *testing.T) {
	f := newFleet(10)
	f.roster.reach(one, now.Add(-5*time.Second))
	value, _ := (&fleetpb.Heartbeat{Version: 1, Host: "web", Interval: 15}).MarshalVT()
	f.roster.take(one, &kgo.Record{Key: []byte("web"), Value: value, Timestamp: now.Add(-time.Hour), Headers: []kgo.RecordHeader{{Key: "clock", Value: []byte("broker")}}}, now)
	f.expect(t, "web ok", "This machine's clock is about 1h0m0s from Kafka's")
}
