package verify

import (
	"testing"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/source"
)

func TestAReplayIsComparedOnlyWithWhatKafkaStillHolds(t *testing.T) {
	id := source.Partition{Topic: "logs"}
	for earliest, want := range map[int64]int64{0: 6, 4: 6, 7: 3} {
		held := source.Range{From: source.Offsets{id: earliest}, Whole: time.Unix(1e9, 0)}
		records := stillHeld(source.Offsets{id: 4}, source.Offsets{id: 10}, held)
		if records.Count() != want || (records.Shortfall() != "") != (earliest > 4) {
			t.Errorf("with Kafka from %d it has %d records, and says %q", earliest, records.Count(), records.Shortfall())
		}
	}
}
