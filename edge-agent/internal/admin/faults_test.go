package admin

import (
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/settings"
	"github.com/tailrace-logs/tailrace/internal/outage"
)

func TestAFailingSourceAndRecentDropsAreTheHostsProblem(t *testing.T) {
	now := time.Now()
	r := newReporter(settings.Default(), outage.NewTracker(zap.NewNop()), input.Totals{}, now)
	for want, totals := range map[string]input.Totals{
		"source system is failing: no journalctl":               {Faults: []input.Fault{{Source: "system", Reason: "no journalctl"}}},
		"source devices has lost 3 records in all (udp_kernel)": {LostRecords: 3, Drops: []input.Drop{{Source: "devices", Reason: "udp_kernel", Records: 3, Time: now}}},
		"": {LostRecords: 3, Drops: []input.Drop{{Records: 3, Time: now.Add(-2 * lossShownFor)}}},
	} {
		if beat := r.report(now, &input.Status{Totals: totals}, nil); beat.Problem != want || int64(beat.LostRecords) != totals.LostRecords {
			t.Errorf("got %v, want %q", beat, want)
		}
	}
}
