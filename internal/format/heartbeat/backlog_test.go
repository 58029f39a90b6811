package heartbeat

import (
	"testing"
	"time"
)

func TestTheOldestItemsWait(t *testing.T) {
	for name, c := range map[string]struct {
		added, taken func(second int64) int64
		least, most  time.Duration
	}{
		"busy and keeping up":  {func(s int64) int64 { return s*100 + 5 }, func(s int64) int64 { return s * 100 }, 0, 0},
		"stuck":                {func(s int64) int64 { return s + 1 }, func(int64) int64 { return 0 }, 1000 * time.Second, 1000 * time.Second},
		"ever a minute behind": {func(s int64) int64 { return s + 60 }, func(s int64) int64 { return s }, 55 * time.Second, time.Minute},
		"falling behind":       {func(s int64) int64 { return 2 * s }, func(s int64) int64 { return s }, 100 * time.Second, 500 * time.Second},
		"withdrawn, then busy": {func(s int64) int64 { return s + 1 + 1e6*max(0, 10-s) }, func(s int64) int64 { return s }, 0, 0},
	} {
		var clock BacklogAge
		var waited time.Duration
		for second := range int64(1001) {
			waited = clock.Observe(time.Unix(second, 0), c.added(second), c.taken(second))
		}
		if waited < c.least || waited > c.most || len(clock.marks) > maxMarks {
			t.Errorf("%s: waited %v with %d marks, want %v to %v", name, waited, len(clock.marks), c.least, c.most)
		}
	}
}
