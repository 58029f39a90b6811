package kafka

import (
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-logs/tailrace/indexer/internal/source"
)

var now = time.Date(2027, 1, 31, 12, 0, 0, 0, time.UTC)

func resolve(t *testing.T, f source.SelectionFlags) *source.Selection {
	t.Helper()
	s, err := f.Resolve(now)
	must(t, err)
	return &s
}

func TestASelectionIsLocatedInWhatKafkaStillHolds(t *testing.T) {
	b := newFakeBroker(t, 2)
	// Partition 0 has a record for each of the last ten hours, and partition 1 none.
	for hours := 10; hours > 0; hours-- {
		b.produce(&kgo.Record{Topic: "logs", Timestamp: now.Add(-time.Duration(hours) * time.Hour)})
	}
	expect := func(f source.SelectionFlags, from, count int64, told string) {
		t.Helper()
		r, err := b.reader.Locate(t.Context(), resolve(t, f))
		must(t, err)
		if got := r.From[source.Partition{Topic: "logs"}]; got != from || r.Count() != count || !strings.Contains(r.Shortfall(), told) || told == "" && r.Shortfall() != "" {
			t.Errorf("%+v gives %d records from %d, and %q", f, r.Count(), got, r.Shortfall())
		}
	}
	expect(source.SelectionFlags{}, 0, 10, "")
	expect(source.SelectionFlags{From: "30d"}, 0, 10, "")
	expect(source.SelectionFlags{From: "8h", To: "5h"}, 2, 4, "") // and the hour after
	expect(source.SelectionFlags{From: "1m"}, 10, 0, "")

	must(t, b.DeleteRecords("logs", 0, 4))
	expect(source.SelectionFlags{}, 4, 6, "only from 2027-01-31T06:00:00Z")
	expect(source.SelectionFlags{From: "2027-01-31T06:00:00Z"}, 4, 6, "")
	for _, gone := range []source.SelectionFlags{{From: "8h"}, {To: "7h"}} {
		if _, err := b.reader.Locate(t.Context(), resolve(t, gone)); err == nil || !strings.Contains(err.Error(), "earliest record is from 2027-01-31T06:00:00Z") {
			t.Errorf("%+v gives %v", gone, err)
		}
	}
}
