package verify

import (
	"context"
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/indexer/internal/inspect/inspecttest"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
)

// The remedy for an extra document is to delete it, and one in a gap of the archive may be the only copy.
func TestDocumentsInAGapOfTheArchiveAreNotJudged(t *testing.T) {
	rules := inspecttest.Rules(t, `multiline: {start: '^\d'}`)
	topic := inspecttest.Topic{at("web", 0, "1\n2\n"), at("web", 4, " x\n3\n4\n"), at("web", 11, " y\n5\n6\n")}
	e := indexAll(t, topic, rules)
	for hasGap, want := range map[bool]string{true: agreement, false: "1 missing, 2 extra, 1 different."} {
		reader := inspecttest.Topic{topic[0], topic[2]}.Reader(rules)
		reader.Range.Archive = &source.Holdings{Count: func(source.Range) int64 { return 0 }, HasGap: func() bool { return hasGap }}
		if got := outcome(t, reader, e, &group{committed: 3}); !strings.Contains(got, want) || strings.Contains(got, "Not judged: 4 ") != hasGap {
			t.Errorf("with hasGap %v it says\n%s", hasGap, got)
		}
	}
}

func TestWhatUnreadableLaterRecordsMayHaveWrittenIsNotJudged(t *testing.T) {
	rules := inspecttest.Rules(t, `multiline: {start: '^\d'}`)
	topic := inspecttest.Topic{at("web", 0, "1\n2\n"), at("db", 0, "1\n"), at("web", 4, " x\n3\n")}
	e := indexAll(t, inspecttest.Topic{topic[0], topic[2]}, rules)
	check := Check{
		Reader: topic[:2].Reader(rules), Kafka: &group{committed: 3}, Engine: e, Places: 10,
		ReadLater: func(context.Context, source.Visitor) error { return errLaterUnknown },
	}
	report, err := check.Run(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	if err := report.Print(&out); err == nil || !strings.Contains(out.String(), "Not judged: 2 ") || !strings.HasSuffix(out.String(), "1 missing, 0 extra, 0 different.\n") {
		t.Errorf("it gives %v, and says\n%s", err, &out)
	}
}
