package admin

import (
	"errors"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/settings"
	"github.com/tailrace-logs/tailrace/internal/outage"
)

func TestRatesAndLag(t *testing.T) {
	r := newReporter(settings.Default(), outage.NewTracker(zap.NewNop()), input.Totals{SentBytes: 1000}, time.Unix(0, 0))
	r.report(time.Unix(10, 0), &input.Status{SentBytes: 1000, BehindBytes: 900}, nil)
	beat := r.report(time.Unix(20, 0), &input.Status{SentBytes: 1500, BehindBytes: 400}, map[topicPartition]int64{{"a", 1}: 100, {"a", 2}: 400})
	if beat.Rate != 50 || beat.BehindSeconds != 10 || len(beat.Flows) != 2 || beat.Flows[0].Partition != 2 || beat.Flows[0].Rate != 40 {
		t.Errorf("while behind: %v", beat)
	}
	beat = r.report(time.Unix(30, 0), &input.Status{SentBytes: 5000, BehindBytes: 400}, nil)
	if beat.BehindSeconds != 0 {
		t.Errorf("while keeping up: %v", beat)
	}
}

func TestProblems(t *testing.T) {
	shipping, now := outage.NewTracker(zap.NewNop()), time.Now()
	r := newReporter(settings.Default(), shipping, input.Totals{}, now)
	expect := func(status *input.Status, want string) {
		t.Helper()
		if got := r.report(now, status, nil).Problem; !strings.Contains(got, want) || (want == "") != (got == "") {
			t.Errorf("the problem is %q, want %q", got, want)
		}
	}
	expect(nil, "stuck")
	expect(&input.Status{Losses: []input.Loss{{Path: "/a", Bytes: 5, Time: now.Add(-2 * time.Hour)}}}, "")
	expect(&input.Status{Losses: []input.Loss{{Path: "/a", Bytes: 5, Time: now}}}, "5 B of /a")
	expect(&input.Status{FailingFiles: 2, Entries: []input.Entry{{Path: "/b", State: "failing", Reason: "denied"}}}, "2 files cannot be read, such as /b: denied")
	expect(&input.Status{StateError: "disk full"}, "disk full")
	expect(&input.Status{Stalls: []string{"/mnt does not answer"}}, "/mnt does not answer")
	shipping.Fail("Kafka topic logs", errors.New("refused"))
	expect(&input.Status{}, "Kafka topic logs")
}
