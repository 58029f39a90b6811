package step

import (
	"testing"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
)

func TestStepsOfVersion1FillWhatTheyDid(t *testing.T) {
	grok := func(source string) Config {
		return Config{Grok: &Grok{Patterns: []string{source}, Definitions: map[string]string{"OWN": `%{WORD}`}}}
	}
	for _, c := range []struct {
		step                   Config
		text, field, then, now string
	}{
		{grok(`%{GREEDYDATA}%{NUMBER:x} ms`), "in 1234 ms", "x", "4", "1234"},
		{grok(`(?m)^(?<x>.*)`), "a\nb", "x", "a", "a\nb"},
		{grok(`user %{OWN:x}`), "user Jürgen", "x", "J", "Jürgen"},
		{Config{Layout: &Layout{Patterns: []string{"%d{HH:mm:ss:SSS} %p %m%n"}}}, "22:15:29:8 INFO up", "log.level", "", "INFO"},
		{Config{Preset: "syslog"}, "Nov 28 06:43:28 2025 sw sshd: up", "log.syslog.hostname", "2025", "sw"},
		{Config{Syslog: &Syslog{Field: "message"}}, "<13>up", "log.level", "", "notice"},
	} {
		stored := []Config{c.step}
		for want, steps := range map[string][]Config{c.then: FromVersion1(stored), c.now: stored} {
			fields := NewFields()
			compiled, err := Compile(steps, fields, Env{})
			if err != nil {
				t.Fatal(err)
			}
			field, err := fields.Read(c.field)
			if err != nil {
				t.Fatal(err)
			}
			e := Event{Text: []byte(c.text), Zone: time.UTC, ReadTime: time.Unix(1798761600, 0)}
			e.Reset(fields.Catalog)
			e.Set(document.Message, document.Text, e.Text)
			compiled.Run(&e)
			if got, _ := e.Value(field); string(got) != want {
				t.Errorf("%q: %s is %q, not %q", c.text, c.field, got, want)
			}
		}
	}
}
