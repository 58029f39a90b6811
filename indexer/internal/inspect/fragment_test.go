package inspect_test

import (
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/indexer/internal/inspect"
	"github.com/tailrace-logs/tailrace/indexer/internal/inspect/inspecttest"
)

func TestARangeLeavesOutTheRestOfAnEarlierEvent(t *testing.T) {
	const (
		record  = "2026-01-02 03:04:05 INFO next\n"
		syslog  = "Jan  2 03:04:05 web-1 sshd[7]: next\n"
		crash   = "Exception in thread \"main\" java.lang.Error: x\n"
		json    = `{"level":"info","msg":"x"}` + "\n"
		redacts = `steps: [redact: {pattern: 'password=\S+'}]`
	)
	midFile := func(data string) inspecttest.Topic { return inspecttest.Topic{inspecttest.Chunk("b", 100, data)} }
	rotated := func(chunks ...string) (topic inspecttest.Topic) {
		for _, data := range chunks {
			topic = append(topic, inspecttest.After("a", 100, inspecttest.Chunk("b", 0, data)))
		}
		return topic
	}
	for name, c := range map[string]struct {
		rules string
		topic inspecttest.Topic
		want  string
	}{
		"the plain lines of a record":       {"", midFile("FROM b\n\nWHERE c\n" + record + "more\n"), record + "more\n"},
		"those after its indented lines":    {"", midFile("  a, b\nFROM b\n" + record), record},
		"a record among them":               {"", midFile("FROM b\n" + json + record), json + record},
		"a plain log":                       {"", midFile("one\ntwo\n"), "one\ntwo\n"},
		"a plain log that crashes":          {"", midFile("one\ntwo\n" + crash), "one\ntwo\n" + crash},
		"a rule that joins no plain lines":  {"multiline: {continue: '^\\s'}", midFile("one\n" + record), "one\n" + record},
		"half a secret":                     {redacts, rotated("er2", "er2 ok\n"+record), record},
		"half a secret, with no multiline":  {"multiline: none, " + redacts, rotated("er2", "er2 ok\ntwo\n"), "two\n"},
		"a record under rules that redact":  {redacts, rotated(syslog + record), syslog + record},
		"a first line that none would hide": {"", rotated("one\n" + record), "one\n" + record},
	} {
		var got strings.Builder
		err := inspect.Cat(t.Context(), &got, c.topic.Reader(inspecttest.Rules(t, c.rules)), inspect.Raw)
		if got.String() != c.want || err != nil {
			t.Errorf("%s: got %q and %v, want %q", name, got.String(), err, c.want)
		}
	}
}
