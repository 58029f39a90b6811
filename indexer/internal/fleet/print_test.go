package fleet

import (
	"strings"
	"testing"
	"time"

	"github.com/tailrace-logs/tailrace/proto/fleetpb"
)

func TestLostRecordsStandBesideLostBytes(t *testing.T) {
	var h host
	h.update(&fleetpb.Heartbeat{Host: "web-1", LostBytes: 2000, LostRecords: 3}, time.Now())
	var out strings.Builder
	if err := (Report{Hosts: []Host{h.Host}}).Print(&out); err != nil || !strings.Contains(out.String(), "2.0 kB, 3 records") {
		t.Errorf("%s, %v", out.String(), err)
	}
}
