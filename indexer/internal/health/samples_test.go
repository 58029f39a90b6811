package health

import (
	"testing"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/internal/config"
)

func TestAnHourlyJobFailsBetweenItsRuns(t *testing.T) {
	rules := compile(t, layout)
	l, job := NewLedger(rules), bind(rules, "job")
	feed(l, bind(rules, "stray"), start, goodLine, goodLine, badLine)
	for minute := range 3 * 60 {
		now := start.Add(time.Duration(minute) * time.Minute)
		if minute%60 == 0 {
			feed(l, job, now, badLine)
		}
		shop := shopAt(l, now)
		if minute < windowMinutes {
			continue
		}
		isQuiet := minute%60 >= windowMinutes
		if s := shop.Sources; shop.FailingSources != 1 || s[0].Name != "job" || s[0].Quiet != isQuiet || len(s[0].Samples) == 0 || (shop.Events == 0) != isQuiet {
			t.Fatalf("in minute %d it is %+v", minute, shop)
		}
	}

	now := start.Add(3 * time.Hour)
	elsewhere := NewLedger(rules)
	feed(elsewhere, job, now, goodLine)
	for _, reports := range [][]*Report{{reportOf(l, now), reportOf(elsewhere, now)}, {reportOf(elsewhere, now), reportOf(l, now)}} {
		if shop := mergePipelines(reports)[0]; shop.State != OK || shop.Events != 1 {
			t.Errorf("after a good run on another replica it is %+v", shop)
		}
	}
	if shop := shopAt(l, start.Add(5*time.Hour)); shop.State != OK || len(l.accounts) > 0 {
		t.Errorf("long after its last run it is %+v", shop)
	}
}

func TestAPatternForAFieldAlsoRedactsTheFailingLine(t *testing.T) {
	const steps = `json, {convert: {n: long}}, {redact: {pattern: ['^\d{9}$', '(?m)^pin (?P<user.pin>\w+)$', '\A(?:key|code)-\d+\z']}}`
	for line, want := range map[string]string{
		`{"ssn":"078051120","n":"x"}`: `{"ssn":"[REDACTED]","n":"x"}`,
		`{"ssn":"078051120",`:         `{"ssn":"[REDACTED]",`,
		`{"msg":"pin 1234","n":"x"}`:  `{"msg":"pin [REDACTED]","n":"x"}`,
		`no JSON has code-77 in it`:   `no JSON has [REDACTED] in it`,
	} {
		rules := compile(t, steps)
		l := NewLedger(rules)
		feed(l, bind(rules, "app"), start, line)
		if got := shopAt(l, start).Sources[0].Samples[0]; got.Line != want {
			t.Errorf("%s is shown as %+v", line, got)
		}
	}
}

func TestMendingOnePipelineLeavesAnotherFailing(t *testing.T) {
	rulesOf := func(first string) *pipeline.Set {
		var file rulesFile
		if err := config.Parse("rules", []byte("pipelines: [{name: pay, "+first+"}, {name: shop, steps: ["+layout+"]}]"), &file); err != nil {
			t.Fatal(err)
		}
		return must(pipeline.Compile(file.Pipelines, pipeline.Options{}))
	}
	rules := rulesOf("match: pay, steps: [json]")
	l := NewLedger(rules)
	feed(l, bind(rules, "pay"), start, badLine)
	feed(l, bind(rules, "job"), start, badLine)
	l.Use(rulesOf("match: pay, steps: [auto]"))
	if p := mergePipelines([]*Report{reportOf(l, start)}); p[0].Name != "shop" || p[0].State != Failing || p[1].State != OK {
		t.Errorf("after pay was mended they are %+v", p)
	}
	l.Use(rulesOf("match: {source: [pay, job]}, steps: [auto]"))
	if worst := shopAt(l, start); worst.State != OK {
		t.Errorf("after its source moved to another pipeline it is %+v", worst)
	}
}
