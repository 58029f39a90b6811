//go:build real

package e2e

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/tailrace-logs/tailrace/tests/harness"
)

// wantHits runs queries as they are typed into a search box.
func wantHits(t *testing.T, rig *harness.Rig, want map[string]int) {
	t.Helper()
	rig.Request(http.MethodPost, "/$PREFIX-*/_refresh", "", nil)
	for query, count := range want {
		var reply struct{ Count int }
		rig.Request(http.MethodGet, "/$PREFIX-*/_count?lenient=true&q="+url.QueryEscape(query), "", &reply)
		if reply.Count != count {
			t.Errorf("%s finds %d; want %d", query, reply.Count, count)
		}
	}
}

func TestSearchesFindNumbersTracesAndDemotedKeys(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	shipJSON(rig, append(numbersAndTraces[:3:3], `{"level":"error","status":"unknown","dur":0.25}`)...)
	wantHits(t, rig, map[string]int{
		"dur:>0.5": 1, "dur:0": 1, "status:200": 1, "status:[400 TO 499]": 1, "order.id:9007199254740993": 1, "order.id:9007199254740992": 1,
		"stack_trace:IllegalStateException": 1, `stack_trace:"java.lang.IllegalStateException"`: 1, "error.stack_trace:IOException": 1,
		"stack_trace.keyword:*B.java*": 1, "err.stack:TypeError": 1, "exc_info:KeyError": 1, "stack_name:prod-1": 1,
		"_exists_:misfit": 1, "misfit.status:unknown AND log.level:error AND dur:0.25": 1,
	})
}

func TestUpgradeKeepsTheReleasesIndicesAndFreesItsTemplate(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	agent := rig.Agent("web-1", mappingSources)
	indexer := rig.Indexer("only", `pipelines: [{match: web, steps: [nginx_access]}, {match: [app, mixed], steps: [json]}]`).Downgrade()
	ship := func(lines map[string]string) {
		for name, line := range lines {
			rig.Append(name, line+"\n")
		}
		agent.Once()
		indexer.Once()
	}
	ship(map[string]string{"app.log": `{"n":1,"id":9007199254740993}`, "web.log": accessLine})
	indexer.Upgrade()
	const poller = `{"level":"warn","source":"poller","n":2}`
	ship(map[string]string{"app.log": poller, "mixed-a.log": poller, "web.log": accessLine})
	wantHits(t, rig, map[string]int{
		"n:>0": 3, "id:9007199254740993": 1, `source.ip:"192.0.2.0/24"`: 2, "log.level:warn": 2,
		"event.dataset:app AND misfit.source:poller": 1, "event.dataset:mixed AND source:poller": 1,
	})
}

func TestAnUnconfiguredLogSharesAnIndexWithJSON(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	agent := rig.Agent("web-1", mappingSources)
	indexer := rig.Indexer("only", `pipelines: [{match: {path: mixed-json.log}, steps: [json]}]`)
	line := strings.Replace(accessLine, "04/Jan/2027:10:00:00", time.Now().UTC().Format("02/Jan/2006:15:04:05"), 1)
	rig.Append("mixed-json.log", `{"source":"poller"}`+"\n")
	agent.Once()
	indexer.Once()
	rig.Append("mixed-access.log", line+"\n"+`{"level":"warn","source":{"a":1}}`+"\n")
	rig.Append("web.log", line+"\n")
	agent.Once()
	indexer.Once()
	wantHits(t, rig, map[string]int{
		"source:poller": 1, "http.response.status_code:200": 2, `source.ip:"192.0.2.0/24"`: 1, "source.ip:192.0.2.7": 1, "misfit.source.ip:192.0.2.7": 1, "log.fields.source.a:1 AND log.level:warn": 1,
	})
	wantPrinted(t, inspect(t, indexer, true, "verify"), "Compared 4 documents", agrees)
}

func TestUpgradeOfAnAgentBeforeItsIndexerMisreadsNoLineEnding(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.Append("app.log", "one\rtwo\rthree\r")
	rig.Agent("web-1", mappingSources).Once()
	indexer := rig.Indexer("only", `kafka: {dead_letter_topic: $TOPIC-dead}`).Downgrade()
	indexer.Once()
	if documents := rig.Documents(); len(documents) > 0 {
		t.Fatalf("the release indexed %s", documents[0].Source)
	}
	inspect(t, indexer.Upgrade(), true, "dead-letters", "retry")
	rig.WaitForMessages("one", "two", "three")
}
