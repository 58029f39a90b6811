package preview

import (
	"strings"
	"testing"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/inspect/inspecttest"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

// read gives a log's documents, a line each, and the summary.
func read(t *testing.T, rules, log string) (documents, summary string) {
	t.Helper()
	set := inspecttest.Rules(t, rules)
	var lines []byte
	var report Report
	var printed strings.Builder
	f := File{Rules: set, Origin: &chunkpb.Origin{Path: "/a.log", Source: "a", Timezone: "UTC"}, ReadTime: time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)}
	if err := f.Read(t.Context(), strings.NewReader(log), func(r *pipeline.Renderer) error {
		lines = AppendLine(lines, r)
		report.Add(r)
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	if err := report.Print(&printed); err != nil {
		t.Fatal(err)
	}
	return string(lines), printed.String()
}

func TestLogsGiveTheirDocuments(t *testing.T) {
	const (
		group = `correlate: 'id=(?P<id>\d)', `
		plain = `steps: [layout: '%p %m%n']`
		boot  = "2026-12-01 08:00:00.123  INFO "
	)
	long := "INFO a\n" + strings.Repeat("\tat frame\n", 1200) + "needle\n" + strings.Repeat("\tat frame\n", 1000)
	for name, c := range map[string]struct {
		rules, log string
		count      int
		want       string
	}{
		"a kept event keeps its parts":    {`max_event_size: 16KiB, keep: {contains: needle}, ` + plain, long, 2, `"part":2`},
		"a dropped event drops its parts": {`max_event_size: 16KiB, drop: {contains: needle}, ` + plain, long, 0, ""},
		"a later event keeps its group":   {group + `keep: log.level == "ERROR", ` + plain, "DEBUG id=1\nDEBUG id=2\nERROR id=1\n\tat id=1\nDEBUG id=2\n", 1, `"id=1\nERROR id=1\n\tat id=1"`},
		"one event cannot drop its group": {group + `drop: {contains: DEBUG}, ` + plain, "ERROR id=1\nDEBUG id=1\n", 1, `"level":"ERROR"`},
		"JSON events form a group":        {group + `steps: [json]`, `{"msg":"id=1"}` + "\n" + `{"msg":"id=1 b"}`, 1, `"message":"id=1\n{\"msg\":\"id=1 b\"}"`},
		"a regex keeps the trace":         {`multiline: java, steps: [regex: '^\w+ (?P<message>.*)']`, "INFO a\n\tat b\n", 1, `"message":"a\n\tat b"`},
		"a thread has spaces":             {`steps: [layout: '[%t] %p %m%n']`, "[[ACTIVE] Worker 1] INFO up\n", 1, `"name":"[ACTIVE] Worker 1"`},
		"a logger has spaces":             {`steps: [layout: '%p %c - %m%n']`, "INFO a - up\nINFO My App - up\n", 2, `"logger":"My App"`},
		"a level is the program's own":    {`steps: [layout: '%d %t %p %m%n']`, "2026-12-01 08:00:00,123 main BILL up\n", 1, `"level":"BILL"`},
		"colorlog":                        {`steps: [layout: '%(log_color)s%(levelname)s%(reset)s %(message)s']`, "\x1b[32mINFO\x1b[0m up\n", 1, `"level":"INFO"`},
		"a Boot message has brackets":     {`steps: [spring_boot]`, boot + "1 --- [   main] a.[/] : x [a] [b] c : d\n", 1, `"message":"x [a] [b] c : d"`},
		"Sleuth":                          {`steps: [spring_boot]`, boot + "[shop,ab,cd] 1 --- [main] a : up\n", 1, `"trace":{"id":"ab"}`},
		"proxies are listed":              {`steps: [layout: '$http_x_forwarded_for $remote_user $status']`, "192.0.2.1, 192.0.2.2 kim 200\n", 1, `"name":"kim"`},
		"time is a duration":              {`steps: [json]`, `{"time":1.5,"timestamp":"2026-12-01T08:00:00Z"}`, 1, `"@timestamp":"2026-12-01T08`},
		"a column is a secret":            {`steps: [csv: {columns: [a, password]}, redact: token]`, "kim,s3cret\n", 1, `"message":"kim,[REDACTED]"`},
		"a secret is lower-cased":         {`index: 'a-{t}', steps: [regex: 'token=(?P<t>.+)', lowercase: t, redact: token]`, "token=AbCd\n", 1, `"a-[redacted]"`},
		"a secret is an object":           {`steps: [json, redact: token]`, `{"secre\u0074":{"v":["a","b"]}}`, 1, `"v":["[REDACTED]","[REDACTED]"]`},
		"a file has no header":            {`steps: [csv: {columns: [a, 'n:long'], header: true}]`, "kim,1\n", 1, `"n":1`},
		"a progress bar":                  {plain, "INFO 1%\r2%\n", 1, `"1%\r2%"`},
		"true is no secret":               {`steps: [json, redact: token]`, `{"token":true,"ok":true}`, 1, `"ok":true`},
		"a socket error":                  {`multiline: dotnet`, "failed\nSystem.Net.SocketException (111): refused\n   at A\n", 1, "at A"},
	} {
		if got, _ := read(t, c.rules, c.log); strings.Count(got, "\n") != c.count || !strings.Contains(got, c.want) || strings.Contains(got, `"error"`) {
			t.Errorf("%s: got %.900s", name, got)
		}
	}
}

func TestSummaryNamesOddLineEndsAndEncodings(t *testing.T) {
	for log, want := range map[string]string{"a\rb\r": "CR without LF", "a\x00b\x00\n\x00": "utf-16le"} {
		if _, got := read(t, "", log); !strings.Contains(got, want) {
			t.Errorf("%q: got %s", log, got)
		}
	}
}

func TestEventsEndedByCRAloneAreFlaggedAndKept(t *testing.T) {
	got, _ := read(t, `keep: log.level == "ERROR", steps: [layout: '%p %m%n']`, "INFO a\rERROR b\r")
	if !strings.Contains(got, `"message":"INFO a\rERROR b"`) || !strings.Contains(got, "CR without LF") {
		t.Errorf("got %s", got)
	}
}
