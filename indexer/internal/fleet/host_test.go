package fleet

import (
	"testing"
	"time"

	"github.com/tailrace-logs/tailrace/proto/fleetpb"
)

func TestABacklogOutlivesItsAgent(t *testing.T) {
	f := newFleet(10)
	f.hear(one, "dead", time.Minute, &fleetpb.Heartbeat{BehindBytes: 41e6, BehindSeconds: 5, Rate: 9})
	f.hear(one, "off", time.Minute, &fleetpb.Heartbeat{BehindBytes: 1e6, Stopped: true})
	report := f.Report(Query{})
	if dead := report.Hosts[0]; report.Totals.BehindBytes != 42e6 || dead.Rate != 0 || dead.BehindSeconds != 65 {
		t.Errorf("the totals are %+v, and the dead host is %+v", report.Totals, dead)
	}
	points := f.roster.hosts["dead"].charted(now)
	if last := points[len(points)-1]; last != newPoint(now, 0, 41e6, 0) {
		t.Errorf("its chart ends at %+v", last)
	}
}

func TestASourceWithNoFileIsFlaggedAfterAnyGraverFault(t *testing.T) {
	f := newFleet(10)
	f.hear(one, "a", 0, &fleetpb.Heartbeat{UnmatchedSources: []string{"app", "db"}})
	f.hear(one, "b", 0, &fleetpb.Heartbeat{UnmatchedSources: []string{"app"}, Problem: "full"})
	f.expect(t, "b failing, a unmatched", "")
	if found := f.Report(Query{Words: []string{`"no file matches the sources app and db"`}}); found.Matches != 1 {
		t.Errorf("the hosts are %+v", f.Report(Query{}).Hosts)
	}
}
