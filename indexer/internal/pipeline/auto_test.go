package pipeline

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
	"github.com/tailrace-logs/tailrace/internal/config"
)

const unread = `"@timestamp":"2027-01-01T00:00:30.000Z"`

// wantParts checks that a document has each part, and lacks those that begin with an exclamation mark.
func wantParts(t *testing.T, document string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if text, unwanted := strings.CutPrefix(part, "!"); strings.Contains(document, text) == unwanted {
			t.Errorf("got %s\nwant %s", document, part)
		}
	}
}

func TestAutoOnlyAddsFields(t *testing.T) {
	s := bind(t, load(t, "[]", Options{}), "app")
	for text, want := range map[string][]string{
		"\x1b[31m2026-12-01 08:00:00,123 ERROR\x1b[0m no\n\tat a": {`"2026-12-01T08:00:00.123Z"`, `"level":"ERROR"`},
		"Dec 01, 2026 8:00:00 PM a.B c\nSEVERE: no":               {`"2026-12-01T20:00:00.000Z"`, `"level":"SEVERE"`},
		"[W 261201 08:00:00 web:1] slow":                          {`"level":"WARN"`},
		"# Time: 2026-12-01T08:00:00.000000Z\n# User@Host: cut":   {`"2026-12-01T08:00:00.000Z"`, `!"level"`},
		"23:59:58.250 [main] INFO a.B - just now":                 {`"2026-12-31T23:59:58.250Z"`},
		"12:00:00.250 [main] INFO a.B - any day":                  {unread, `"level":"INFO"`},
		"1798761600: New connection":                              {`"2027-01-01T00:00:00.000Z"`},
		"1500000000 rows were copied":                             {unread},
		"01/02/2026 08:00:00 WARN either way":                     {unread, `"level":"WARN"`},
		"17/06/09 08:00:00 INFO a.B: old":                         {`"2017-06-09T08:00:00.000Z"`},
		"26/12/27 08:00:00 INFO a.B: new":                         {`"2026-12-27T08:00:00.000Z"`},
		"12/01/26 08:00:00 INFO a.B: year last":                   {unread, `"level":"INFO"`},
		"the certificate ends on 2026-06-01 12:00:00":             {unread, `!"level"`},

		accessLine: {`"2026-12-01T08:00:00.000Z"`, `"status_code":200`, `"ip":"192.0.2.117"`},
		"<11>1 2026-12-01T08:00:00Z web-2 shop 7 - - no": {`"2026-12-01T08:00:00.000Z"`, `"level":"err"`, `"hostname":"web-2"`},

		`{"level":40,"time":1796112000000,"host":"x","msg":"pino"}`:                    {`"2026-12-01T08:00:00.000Z"`, `"level":"warn"`, `"fields":{"level":40,"time":1796112000000,"host":"x"`},
		`{"level":20,"created":1.5,"msg":"Python counts otherwise"}`:                   {unread, `!"level":"`},
		`{"t":{"$date":"2026-12-01T09:00:00.000+01:00"},"s":"E","c":"NETWORK"}`:        {`"2026-12-01T08:00:00.000Z"`, `"level":"ERROR"`},
		`{"level":400,"level_name":"ERROR","datetime":"2026-12-01T08:00:00+00:00"}`:    {`"2026-12-01T08:00:00.000Z"`, `"level":"ERROR"`},
		`{"log":{"level":"warn","logger":"a.B"},"@timestamp":"2026-12-01T08:00:00Z"}`:  {`"level":"warn","logger":"a.B"`},
		`{"t":1500000000,"s":"E","item":{"time":"2026-06-01T12:00:00Z","level":"up"}}`: {unread, `!"level":"ERROR"`},
		`{"timeUnixNano":"1796112000000000000","severityText":"WARN"}`:                 {`"2026-12-01T08:00:00.000Z"`, `"level":"WARN"`},
		`{"time":"2026-12-01 09:00:00 +0100 CET","at":"home"}`:                         {`"2026-12-01T08:00:00.000Z"`, `!"level"`},
		`{"time":1234567890,"level":"info","msg":"a duration"}`:                        {unread},
		`{"time":1459529098958,"level":30}`:                                            {`"2016-04-01T16:44:58.958Z"`},
		`{"time":2234567890,"level":"info","msg":"a duration"}`:                        {unread},
		`{"time":"2026-12-01T08:00:00Z","msg":"cut sh`:                                 {unread, `!"fields"`},
		`ts=2026-12-01T08:00:00Z level=info msg="a b"`:                                 {`"2026-12-01T08:00:00.000Z"`, `"msg":"a b"`},
	} {
		got := s.document(text)
		wantParts(t, got, append(want, `!"error"`)...)
		var fields struct{ Message string }
		if err := json.Unmarshal([]byte(got), &fields); err != nil || fields.Message != text {
			t.Errorf("%q became the message %q: %v", text, fields.Message, err)
		}
	}
}

func TestAutoIsTheDefaultOnlyWhereNothingDependsOnTheBounds(t *testing.T) {
	for keys, want := range map[string]bool{
		"": true, "index: a": true, "container: true": true, "steps: [level, redact: email]": true, "steps: [auto], drop: {contains: a}": true,
		"multiline: none": false, "multiline: java": false, "keep: {contains: a}": false, "drop: {contains: a}": false,
		`correlate: 'id=(?P<id>\d+)'`: false, "steps: [json]": false, "steps: [timestamp: message]": false,
		"steps: [drop: {contains: a}]": false, "steps: [{if: {contains: a}, steps: [logfmt]}]": false,
	} {
		if got := bind(t, load(t, "[{"+keys+"}]", Options{}), "app").bound.Recognises(); got != want {
			t.Errorf("{%s}: got %v", keys, got)
		}
	}
}

func TestAutoLeavesNoCopyOfTextThatStepsRemove(t *testing.T) {
	for _, step := range []string{`redact: {pattern: 'password=\S+'}`, "redact: token", "remove: message", "set: {message: gone}"} {
		s := bind(t, load(t, "[{steps: ["+step+"]}]", Options{}), "app")
		wantParts(t, s.document("level=info password=hunter2"), `"level":"info"`, "!hunter2")
		wantParts(t, s.document(strings.Replace(accessLine, "expand=lines", "password=hunter2", 1)), `"2026-12-01T08:00:00.000Z"`, "!hunter2")
	}
}

func TestAutoGivesWayToTheFieldsOfRules(t *testing.T) {
	s := bind(t, load(t, `[{path_fields: '/var/log/(?P<source>\w+)/', index: 'a-{source}', steps: [convert: {http.response.status_code: keyword}]}]`, Options{}), "app")
	wantParts(t, s.document(accessLine), `"source":"shop"`, `"status_code":"200"`, `!"source_"`)

	s = bind(t, load(t, `[{match: other, steps: [regex: '(?P<url>.*)']}]`, Options{}), "app")
	wantParts(t, s.document(accessLine), `"status_code":200`, `!"url"`)
}

func TestAutoKeepsAContainersTimeUnlessTheLineNamesItsZone(t *testing.T) {
	s := bind(t, load(t, "[{container: true}]", Options{}), "app")
	runtime := time.Date(2026, 12, 1, 7, 0, 0, 0, time.UTC)
	for text, want := range map[string]time.Time{
		"2026-12-01 08:00:01,000 INFO a":               runtime,
		"E1201 08:00:01.000000       1 a.go:1] b":      runtime,
		`{"time":"2026-12-01 08:00:01","msg":"local"}`: runtime,
		"2026-12-01T08:00:01+01:00 INFO a":             runtime.Add(time.Second),
		`{"time":1796108401,"msg":"epoch"}`:            runtime.Add(time.Second),
	} {
		event := &regroup.Event{Text: []byte(text), ReadTime: readTime, ContainerStream: "stdout", ContainerTime: runtime}
		if _, err := s.parseEvent(t.Context(), s.bound, event); err != nil || !s.Parsed().Time.Equal(want) {
			t.Errorf("%s has the time %v, want %v: %v", text, s.Parsed().Time, want, err)
		}
	}
}

const log4j2Line = `{"instant":{"epochSecond":1796112000,"nanoOfSecond":41587000},"level":"INFO","loggerName":"shop.Cart","message":"fetched"}`

func TestJSONReadsTheKeysOfLog4j2(t *testing.T) {
	s := bind(t, load(t, "[{steps: [json]}]", Options{}), "app")
	wantParts(t, s.document(log4j2Line), `"2026-12-01T08:00:00.041587Z"`, `"logger":"shop.Cart"`, `!"instant"`)
}

// marks has a bar for each line that starts an event, and a dot for each other.
func marks(s *stream, text string) string {
	var marks []byte
	var previous []byte
	for line := range strings.SplitSeq(text, "\n") {
		mark := byte('.')
		if starts := s.bound.Format.Starts; starts == nil || starts([]byte(line), func() []byte { return previous }, nil) {
			mark = '|'
		}
		marks = append(marks, mark)
		previous = []byte(line)
	}
	return string(marks)
}

const (
	debugLine = "2026-12-01 08:00:00,123 DEBUG bye\n"
	crashed   = debugLine + "Exception in thread \"main\" a.BError\n\tat a.B.c(B.java:1)"
	statement = debugLine + "a.SQLException: bad:\nselect 1\n\tat a.B.c(B.java:1)\nplain"
	coloured  = "\x1b[31m" + debugLine + "\x1b[32m" + debugLine + "plain"
	traceback = debugLine + "Traceback (most recent call last):\n  File \"a.py\"\nKeyError: 1\nplain"
)

func TestBoundsNowAndUnderVersion1(t *testing.T) {
	for _, c := range []struct{ pipelines, text, now, then string }{
		{"[]", crashed, "||.", "|||"},
		{"[{match: other}]", crashed, "||.", "|||"},
		{"[{steps: [redact: email]}]", crashed, "||.", "|||"},
		{"[{steps: [layout: '%d %p %m%n']}]", crashed, "||.", "|.."},
		{"[{steps: [layout: '%d %p %m%n']}]", debugLine + `{"a":1}` + "\n2026-12-01 08:00:02 status installed\nplain", "|||.", "|.|."},
		{"[{steps: [layout: '%d %p %m%n']}]", coloured, "||.", "||."},
		{"[{steps: [layout: '%d %c%n%p: %m%n']}]", "2026-12-01 08:00:00,123 a.B\nINFO: hi", "|.", "|."},
		{"[{steps: [{if: {contains: a}, layout: '%d %p %m%n'}, json]}]", crashed, "|||", "|||"},
		{"[{steps: [{if: {contains: a}, layout: '%p %m%n'}, nginx_error]}]", "INFO a\n2026/12/01 08:00:00 b\nplain", "||.", "||."},
		{"[{multiline: java}]", statement, "|...|", "|.|.|"},
		{"[{multiline: timestamp}]", coloured, "||.", "..."},
		{"[{multiline: {preset: timestamp, start: DEBUG}}]", debugLine + "DEBUG\n2026-12-01 08:00:00 INFO", "|..", "|.."},
		{"[{multiline: python}]", traceback, "||..|", "|...|"},
	} {
		if got := marks(bind(t, load(t, c.pipelines, Options{}), "app"), c.text); got != c.now {
			t.Errorf("%s on %q gives %s, want %s", c.pipelines, c.text, got, c.now)
		}
		if got := marks(bind(t, storedAsVersion1(t, c.pipelines), "app"), c.text); got != c.then {
			t.Errorf("%s of version 1 on %q gives %s, want %s", c.pipelines, c.text, got, c.then)
		}
	}
}

func TestVersion1FindsNoTimeThatItDidNotFindThen(t *testing.T) {
	wantParts(t, bind(t, storedAsVersion1(t, "[]"), "app").document(javaLine), unread, `!"level"`)
	wantParts(t, bind(t, storedAsVersion1(t, "[{steps: [json]}]"), "app").document(log4j2Line), unread, `"loggerName"`, `"level":"INFO"`)
}

func TestPresetsOfRubyRustAndPHP(t *testing.T) {
	for preset, text := range map[string]string{
		"ruby": "E, [2026-12-01T08:00:00 #1] ERROR -- : no\na.rb:1:in 'pay'\n\tfrom a.rb:2:in '<main>'\nplain",
		"rust": "thread 'main' panicked at a.rs:1:1:\nno\nnote: run with `RUST_BACKTRACE=1`\nplain",
		"php":  "PHP Fatal error:  Uncaught Error: no\nStack trace:\n#0 {main}\nplain",
	} {
		if got := marks(bind(t, load(t, "[{multiline: "+preset+"}]", Options{}), "app"), text); got != "|..|" {
			t.Errorf("%s gives %s", preset, got)
		}
	}
}

func storedAsVersion1(t *testing.T, pipelines string) *Set {
	t.Helper()
	var rules file
	if err := config.Parse("rules", []byte("pipelines: "+pipelines), &rules); err != nil {
		t.Fatal(err)
	}
	text, err := history(nil).encode(rules.Pipelines)
	if err != nil {
		t.Fatal(err)
	}
	set, err := Restore(text, Options{})
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func TestAConfigIsFoundUnderItsEarlierHash(t *testing.T) {
	const pipelines = "[{steps: [json]}]"
	now, then := load(t, pipelines, Options{}), storedAsVersion1(t, pipelines).Schema().Rules
	for hash, want := range map[string]string{then: then, "another": now.Schema().Rules} {
		if got, err := now.AsHashed(hash, Options{}); err != nil || got.Schema().Rules != want {
			t.Errorf("%s does not give the rules %s: %v", hash, want, err)
		}
	}
}
