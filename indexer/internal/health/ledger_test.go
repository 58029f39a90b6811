package health

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
	"github.com/tailrace-logs/tailrace/internal/config"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

var start = time.Date(2027, 1, 9, 12, 0, 30, 0, time.UTC)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type rulesFile struct {
	Pipelines []pipeline.Config `yaml:"pipelines"`
}

func (*rulesFile) Validate() error { return nil }

func compile(t *testing.T, steps string) *pipeline.Set {
	t.Helper()
	var file rulesFile
	if err := config.Parse("rules", []byte("pipelines: [{name: shop, steps: ["+steps+"]}]"), &file); err != nil {
		t.Fatal(err)
	}
	return must(pipeline.Compile(file.Pipelines, pipeline.Options{}))
}

func bind(rules *pipeline.Set, source string) *pipeline.Stream {
	origin := &chunkpb.Origin{Host: "web-1", Path: "/var/log/a.log", Source: source, Timezone: "UTC"}
	return must(pipeline.Bind(rules, chunk.StreamID{1}, must(origin.MarshalVT())))
}

func spanOf(line string) *regroup.Span {
	return &regroup.Span{Offset: 7, Raw: []byte(line + "\n"), ReadTime: start.UnixMilli()}
}

var renderer = pipeline.NewRenderer()

func feed(l *Ledger, stream *pipeline.Stream, at time.Time, lines ...string) {
	var tally Tally
	for _, line := range lines {
		span := spanOf(line)
		must(renderer.Parse(context.Background(), stream, span))
		tally.Add(renderer, span)
	}
	l.Take(&tally, at)
}

func reportOf(l *Ledger, at time.Time) *Report {
	r := &Report{Version: Version, ID: "a", Sent: at, Engine: Engine{State: OK}}
	r.Rules, r.Pipelines = l.Sources(at)
	return r
}

func shopAt(l *Ledger, at time.Time) Pipeline {
	return Merge([]*Report{must(Decode(reportOf(l, at).Encode()))}, nil, at).Shown(true).Pipelines[0]
}

const (
	layout   = `{layout: '%d{yyyy-MM-dd HH:mm:ss} %level %msg%n'}`
	goodLine = "2027-01-09 12:00:01 INFO paid"
	badLine  = "2027-01-09T12:00:01 INFO paid"
)

func TestOneBrokenSourceAmongFiftyFailsUntilItIsWell(t *testing.T) {
	rules := compile(t, layout+`, {drop: {contains: [ping]}}`)
	l := NewLedger(rules)
	for i := range 49 {
		feed(l, bind(rules, fmt.Sprint("app-", i)), start, goodLine, goodLine, goodLine+" ping", "")
	}
	feed(l, bind(rules, "broken"), start, badLine, badLine, badLine, badLine)
	shop := shopAt(l, start)
	if want := (Counts{Events: 151, Failed: 4, Dropped: 49, Untimed: 4}); shop.Counts != want || shop.State != Failing || shop.FailingSources != 1 {
		t.Fatalf("the pipeline is %+v", shop)
	}
	if worst := shop.Sources[0]; worst.Name != "broken" || worst.Steps["step 1 (layout)"] != 4 || len(worst.Samples) != maxSamples || worst.Samples[0].Line != badLine {
		t.Errorf("the first source is %+v", worst)
	}

	later := start.Add(Window)
	feed(l, bind(rules, "broken"), later, goodLine)
	if shop := shopAt(l, later); shop.State != OK || shop.Events != 1 || len(shop.Sources) != 1 || len(shop.Sources[0].Samples) != 0 {
		t.Errorf("after the window it is %+v", shop)
	}

	feed(l, bind(rules, "broken"), later, badLine)
	l.Use(compile(t, layout+`, {drop: {contains: [ping]}}`))
	if shopAt(l, later).State != Failing {
		t.Error("loading the same rules again hid the failure")
	}
	l.Use(compile(t, "auto"))
	feed(l, bind(rules, "broken"), later, badLine)
	if shop := shopAt(l, later); shop.State != OK || shop.Events != 0 {
		t.Errorf("under other rules it is %+v", shop)
	}
}

func TestSamplesAreRedactedAndTheirCaretsRight(t *testing.T) {
	const secret = "hunter2secret"
	const pattern = `{regex: '^user=(?P<user>\S+) id=(?P<id>\d+) n=(?P<n>\d+)$'}`
	for _, c := range []struct{ name, steps, line, shown, fromCaret string }{
		{"no redaction", pattern, "user=ann id=x n=1", "user=ann id=x n=1", "x n=1"},
		{"secret before the caret", pattern + ", {redact: email}", "user=" + secret + "@example.com id=x n=1", "user=[REDACTED] id=x n=1", "x n=1"},
		{"secret after it", pattern + ", {redact: token}", "user=ann id=x password=" + secret, "user=ann id=x password=[REDACTED]", "x password=[REDACTED]"},
		{"replacement stops the pattern sooner", pattern + ", {redact: card}", "user=ann id=4111111111111111 n=x", "user=ann id=[REDACTED] n=x", ""},
		{"condition on a field that the failure left out", pattern + `, {redact: token, if: 'user == "ann"'}`, "user=ann id=x password=" + secret, "user=ann id=x password=[REDACTED]", "x password=[REDACTED]"},
		{"input is a secret field", `json, {regex: {field: password, pattern: '(?P<n>\d{9})'}}, {redact: token}`, `{"password":"` + secret + `"}`, `{"password":"[REDACTED]"}`, ""},
		{"input is another field", `json, {regex: {field: a, pattern: '^x(?P<n>\d)'}}, {redact: token}`, `{"a":"xy","password":"` + secret + `"}`, "xy", "y"},
		{"escaped", `json, {convert: {n: long}}, {redact: email}`, `{"n":"x","to":"` + secret + `\u0040example.com"}`, `{"n":"x","to":"[REDACTED]"}`, ""},
		{"control characters", pattern, "user=a\x07 id=x", "user=a· id=x", "x"},
	} {
		t.Run(c.name, func(t *testing.T) {
			rules := compile(t, c.steps)
			l := NewLedger(rules)
			feed(l, bind(rules, "app"), start, c.line)
			if sent := reportOf(l, start).Encode(); strings.Contains(string(sent), secret) {
				t.Errorf("the report has the secret: %s", sent)
			}
			sample := shopAt(l, start).Sources[0].Samples[0]
			fromCaret := ""
			if at := strings.Index(sample.Caret, "^"); at >= 0 {
				fromCaret = string([]rune(sample.Line)[at:])
			}
			if sample.Line != c.shown || fromCaret != c.fromCaret || sample.Error == "" {
				t.Errorf("%s\n%s\n%s", sample.Error, sample.Line, sample.Caret)
			}
		})
	}
}

func TestAMisfitsReasonIsLogText(t *testing.T) {
	rules := compile(t, "json, {redact: email}")
	l := NewLedger(rules)
	var tally Tally
	tally.AddMisfit(bind(rules, "app"), spanOf(`{"message":"paid","n":"A-17"}`), "n is no number: 'A-17' of ann@example.com")
	l.Take(&tally, start)
	overview := Merge([]*Report{reportOf(l, start)}, nil, start)
	hidden := string(must(json.Marshal(overview.Shown(false))))
	if strings.Contains(hidden, "A-17") || strings.Contains(hidden, "paid") || !strings.Contains(hidden, `"misfits":1`) {
		t.Errorf("without log text it is %s", hidden)
	}
	if sample := overview.Shown(true).Pipelines[0].Sources[0].Samples[0]; !strings.HasSuffix(sample.Error, "'A-17' of [REDACTED]") || sample.Line != "paid" {
		t.Errorf("with log text it is %+v", sample)
	}
}

func TestABrokenSourceIsNamedAmongAnyNumber(t *testing.T) {
	rules := compile(t, layout)
	l := NewLedger(rules)
	long := strings.Repeat("<", 290) // JSON escapes each to six bytes.
	for i := range 3 * maxSources {
		feed(l, bind(rules, fmt.Sprint(long, i)), start, goodLine)
	}
	feed(l, bind(rules, "broken"), start, badLine)
	if size := len(reportOf(l, start).Encode()); len(l.accounts) != maxSources+2 || size > maxReport {
		t.Errorf("%d accounts, and a report of %d bytes", len(l.accounts), size)
	}
	if shop := shopAt(l, start); shop.Sources[0].Name != "broken" || len(shop.Sources[0].Samples) != 1 || len(shop.Sources) != maxListed || shop.Events != 3*maxSources+1 {
		t.Errorf("%d events in %d sources, first %+v", shop.Events, len(shop.Sources), shop.Sources[0])
	}
}

func TestCountingAllocatesNothing(t *testing.T) {
	rules := compile(t, layout)
	l, stream, tally := NewLedger(rules), bind(rules, "app"), new(Tally)
	for _, line := range []string{goodLine, badLine} {
		span := spanOf(line)
		must(renderer.Parse(context.Background(), stream, span))
		job := func() {
			for range 100 {
				tally.Add(renderer, span)
			}
			l.Take(tally, start)
		}
		if allocations := testing.AllocsPerRun(10, job); allocations > 0 {
			t.Errorf("%v allocations for a job of %q", allocations, line)
		}
	}
}
