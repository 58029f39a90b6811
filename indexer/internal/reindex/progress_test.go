package reindex

import (
	"testing"
	"time"
)

func TestTheBarGivesRateAndTimeLeftAndIsNeverFullWhileItRuns(t *testing.T) {
	start := mark{at: time.Unix(0, 0), left: 100}
	for left, want := range map[int64]string{
		50: "[############            ]  50%  20,000 documents  2,000/s  10s left",
		0:  "[####################### ]  99%  20,000 documents  2,000/s  0s left",
	} {
		if have := describe(100, start, mark{time.Unix(10, 0), left, 20_000}); have != want {
			t.Errorf("have %q, want %q", have, want)
		}
	}
}
