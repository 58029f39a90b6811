package inspect_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/tailrace-logs/tailrace/indexer/internal/inspect"
	"github.com/tailrace-logs/tailrace/indexer/internal/inspect/inspecttest"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

const traces = "multiline: java"

var at = inspecttest.Chunk

func final(c *chunkpb.Chunk) *chunkpb.Chunk {
	c.Final = true
	return c
}

func renamed(c *chunkpb.Chunk) *chunkpb.Chunk {
	c.Origin = inspecttest.Origin("a", "/app.log.1", "utf-8")
	return c
}

func anHourLater(c *chunkpb.Chunk) *chunkpb.Chunk {
	c.ReadTime += time.Hour.Milliseconds()
	return c
}

func cat(t *testing.T, reader *inspect.Reader, format inspect.Format) string {
	t.Helper()
	var out strings.Builder
	if err := inspect.Cat(t.Context(), &out, reader, format); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestCatPrintsEachSelectedEventOnce(t *testing.T) {
	rules := inspecttest.Rules(t, traces+", drop: {contains: noise}")
	for name, c := range map[string]struct {
		topic     inspecttest.Topic
		selection source.Selection
		want      string
	}{
		"a trace stays together": {
			topic: inspecttest.Topic{at("a", 0, "one\n"), at("b", 0, "two\n"), at("a", 4, "\tat x\n")},
			want:  "one\n\tat x\ntwo\n",
		},
		"a rule drops an event": {topic: inspecttest.Topic{at("a", 0, "noise\none\n")}, want: "one\n"},
		"chunks come again, and the file grows after its end": {
			topic: inspecttest.Topic{at("a", 0, "one\n"), final(at("a", 0, "one\ntwo\n")), at("a", 4, "two\n"), at("a", 4, "two\nthree\n")},
			want:  "one\ntwo\nthree\n",
		},
		"the range begins inside a trace": {
			topic: inspecttest.Topic{at("a", 100, "\tat x\n"), at("a", 106, "\tat y\ntwo\n")},
			want:  "two\n",
		},
		"a trace that began before the end is finished": {
			topic:     inspecttest.Topic{at("a", 0, "one\n"), anHourLater(at("a", 4, "\tat x\ntwo\n")), anHourLater(at("b", 0, "three\n"))},
			selection: source.Selection{To: inspecttest.ReadTime.Add(time.Minute)},
			want:      "one\n\tat x\n",
		},
		"one host is chosen": {
			topic:     inspecttest.Topic{at("a", 0, "one\n"), at("b", 0, "two\n")},
			selection: source.Selection{Flags: source.SelectionFlags{Host: []string{"b"}}},
			want:      "two\n",
		},
		"the encoding is corrected": {
			topic:     inspecttest.Topic{at("a", 0, "\xd6\xd0\n")},
			selection: source.Selection{Flags: source.SelectionFlags{Encoding: "gb2312"}},
			want:      "中\n",
		},
	} {
		reader := c.topic.Reader(rules)
		reader.Selection = &c.selection
		if got := cat(t, reader, inspect.Raw); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAnEventIsNamedByThePathThatItWasReadAt(t *testing.T) {
	reader := inspecttest.Topic{at("a", 0, "one\n\tat x\n"), renamed(at("a", 10, "two\n"))}.Reader(inspecttest.Rules(t, traces))
	if got := cat(t, reader, inspect.Text); got != "a:/app.log: one\na:/app.log: \tat x\na:/app.log.1: two\n" {
		t.Errorf("got %q", got)
	}
	first, second, _ := strings.Cut(cat(t, reader, inspect.JSON), "\n")
	if !strings.Contains(first, `"path":"/app.log"`) || !strings.Contains(second, `"path":"/app.log.1"`) {
		t.Errorf("got %s and %s", first, second)
	}
}

func TestUnreadableRecordsAreCountedAndPassedOver(t *testing.T) {
	unknown := at("b", 0, "two\n")
	unknown.Origin = inspecttest.Origin("b", "/app.log", "runes")
	reader := inspecttest.Topic{at("a", 0, "one\n"), {}, unknown}.Reader(inspecttest.Rules(t, traces))
	core, logs := observer.New(zap.WarnLevel)
	reader.Log = zap.New(core)
	got := cat(t, reader, inspect.Raw)
	if warned := logs.FilterMessageSnippet("2 records").FilterMessageSnippet("at offset 1 of tailrace/0"); got != "one\n" || warned.Len() != 1 {
		t.Errorf("printed %q, and logged %v", got, logs.All())
	}
}

// slowTopic is followed: a second passes after each record.
type slowTopic struct{ inspecttest.Topic }

func (s slowTopic) Read(ctx context.Context, _ source.Range, v source.Visitor) error {
	for offset := range s.Topic {
		if err := s.Topic.Read(ctx, s.Range(offset, offset+1), v); err != nil {
			return err
		}
		time.Sleep(time.Second)
		if err := v.Paused(); err != nil {
			return err
		}
	}
	return context.Canceled
}

func TestFollowingShowsAnOpenEventAndThenOnlyWhatItGains(t *testing.T) {
	topic := inspecttest.Topic{at("a", 0, "one\n"), at("b", 0, "two\n"), at("a", 4, "\tat x\n"), at("a", 10, "three\n")}
	reader := topic.Reader(inspecttest.Rules(t, traces))
	reader.Chunks = slowTopic{topic}
	reader.Range.Ends = nil
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		err := inspect.Cat(t.Context(), &out, reader, inspect.Raw)
		if out.String() != "one\ntwo\n\tat x\nthree\n" || !errors.Is(err, context.Canceled) {
			t.Errorf("got %q and %v", &out, err)
		}
	})
}

func TestADryRunCountsEachDocumentOnce(t *testing.T) {
	const log = "INFO one\nINFO noise\n???\n"
	topic := inspecttest.Topic{at("a", 0, log), at("a", 0, log), at("b", 0, "INFO two\n")}
	rules := inspecttest.Rules(t, `drop: {contains: noise}, steps: [regex: '^INFO (?P<message>.*)']`)
	var out strings.Builder
	if err := inspect.DryRun(t.Context(), &out, topic.Reader(rules), "v2-"); err != nil {
		t.Fatal(err)
	}
	got := strings.Join(strings.Fields(out.String()), " ")
	for _, want := range []string{"Records to read: 3", "33 B in 2 files", "a rule drops: 1", "3 1 v2-tailrace-app-2026.01", `"message":"one"`, `"message":"???"`} {
		if !strings.Contains(got, want) {
			t.Errorf("%s is not in %s", want, got)
		}
	}
}
