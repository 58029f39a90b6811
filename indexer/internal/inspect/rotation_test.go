package inspect_test

import (
	"testing"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/inspect"
	"github.com/tailrace-logs/tailrace/indexer/internal/inspect/inspecttest"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
)

func TestCatPrintsAnEventThatARotationCutOnce(t *testing.T) {
	rules, after := inspecttest.Rules(t, traces), inspecttest.After
	const whole = "a:/app.log: one\na:/app.log: \tat x\na:/app.log: \tat y\n"
	for name, c := range map[string]struct {
		topic inspecttest.Topic
		to    time.Duration
		want  string
	}{
		"the final chunk comes later": {
			topic: inspecttest.Topic{at("a", 0, "one\n\tat x\n"), after("a", 10, at("b", 0, "\tat y\ntwo\n")), final(at("a", 10, ""))},
			want:  whole + "b:/app.log: two\n",
		},
		"the final chunks come first": {
			topic: inspecttest.Topic{final(at("a", 0, "one\n\ta")), after("a", 6, final(at("b", 0, "t x\n"))), after("b", 4, final(at("c", 0, "\tat y")))},
			want:  whole,
		},
		"the old file gains a line": {
			topic: inspecttest.Topic{at("a", 0, "one\n\tat x\n"), after("a", 10, at("b", 0, "\tat y\ntwo\n")), at("a", 10, "\tat z\n")},
			want:  whole + "a:/app.log: \tat z\nb:/app.log: two\n",
		},
		"the rest comes after --to": {
			topic: inspecttest.Topic{at("a", 0, "one\n"), anHourLater(after("a", 4, at("b", 0, "\tat x\n"))), anHourLater(after("b", 6, at("c", 0, "\tat y\ntwo\n")))},
			to:    time.Minute, want: whole,
		},
		"its beginning came before --from": {topic: inspecttest.Topic{after("a", 10, at("b", 0, "\tat y\ntwo\n"))}, want: "b:/app.log: two\n"},
	} {
		reader := c.topic.Reader(rules)
		if c.to > 0 {
			reader.Selection = &source.Selection{To: inspecttest.ReadTime.Add(c.to)}
		}
		if got := cat(t, reader, inspect.Text); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
