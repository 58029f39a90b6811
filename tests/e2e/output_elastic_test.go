package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/tests/harness"
	"github.com/tailrace-logs/tailrace/tests/loggen"
)

const (
	outputSources = `sources: [{name: app, paths: [$DIR/*.log]}]`
	// outputByTag gives each file an index of its own.
	outputByTag = `pipelines: [{path_fields: '(?P<tag>[^/]+)\.log$', index: '$PREFIX-{tag}'}]`
	// longAgo dates a pipeline's events in 2020.
	longAgo = `steps: [set: {when: '2020-06-01 12:00:00'}, timestamp: when]`
)

func wideObject(keys int) string {
	members := make([]string, keys)
	for i := range members {
		members[i] = fmt.Sprintf(`"k%d":1`, i)
	}
	return "{" + strings.Join(members, ",") + "}"
}

func TestContentThatFitsNoMappingIsStoredAsRawText(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	fitting := []string{`{"v":1}`, `{"v":1}`, strings.Repeat(`{"deep":`, 50) + "1" + strings.Repeat("}", 50), `{"word":"` + strings.Repeat("w", 40_000) + `"}`}
	misfits := []string{`{"v":"x"}`, `{"v":{"a":1}}`, wideObject(2000)}
	agent := rig.Agent("web-1", outputSources, `labels: {env: dev, env.zone: a}`)
	indexer := rig.Indexer("only", `pipelines: [{steps: [json: {}]}]`)
	for _, lines := range [][]string{fitting, misfits} {
		rig.Append("a.log", strings.Join(lines, "\n")+"\n")
		agent.Once()
		indexer.Once()
	}
	documents := rig.Documents()
	if len(documents) != len(fitting)+len(misfits) {
		t.Fatalf("there are %d documents", len(documents))
	}
	for i, d := range documents {
		var source struct{ Error struct{ Message string } }
		rig.Must(json.Unmarshal(d.Source, &source))
		if raw := i >= len(fitting); raw != (source.Error.Message != "") || raw && d.Message != misfits[i-len(fitting)] {
			t.Errorf("document %d is %.600s", i, d.Source)
		}
	}
	var mapping json.RawMessage
	rig.Request(http.MethodGet, "/"+documents[0].Index+"/_mapping", "", &mapping)
	if fields := strings.Count(string(mapping), `"type"`); fields > 100 {
		t.Errorf("the mapping has %d fields", fields)
	}
}

func TestALateEventForAnUnwritableIndexIsDeadLettered(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	agent, indexer := rig.Agent("web-1", outputSources), rig.Indexer("only", `kafka: {dead_letter_topic: $TOPIC-dead}`,
		`pipelines: [{path_fields: '(?P<tag>[^/]+)\.log$', `+longAgo+`, index: '$PREFIX-{tag}-{yyyy.MM}'}]`)
	ship := func(line string) {
		for _, name := range []string{"closed", "frozen", "open"} {
			rig.Append(name+".log", name+" "+line+"\n")
		}
		agent.Once()
		indexer.Once()
	}
	ship("early")
	rig.Request(http.MethodPost, "/$PREFIX-closed-2020.06/_close", "", nil)
	rig.Request(http.MethodPut, "/$PREFIX-frozen-2020.06/_settings", `{"index.blocks.read_only":true}`, nil)
	ship("late")
	rig.Request(http.MethodPost, "/$PREFIX-closed-2020.06/_open", "", nil)
	rig.Request(http.MethodPut, "/$PREFIX-frozen-2020.06/_settings", `{"index.blocks.read_only":null}`, nil)
	rig.WaitForMessages("closed early", "frozen early", "open early", "open late")
	if _, letters := rig.Ends(rig.Topic + "-dead"); letters != 2 {
		t.Fatalf("there are %d dead letters", letters)
	}
}

func TestABlockOnACurrentIndexIsWaitedOut(t *testing.T) {
	t.Parallel()
	const block, lift = `{"index.blocks.write":true}`, `{"index.blocks.write":null}`
	for name, c := range map[string]struct {
		pipeline   string
		shut, open [3]string
	}{
		"a month": {`index: '$PREFIX-{yyyy.MM}'`, [3]string{"PUT", "/$PREFIX-*/_settings", block}, [3]string{"PUT", "/$PREFIX-*/_settings", lift}},
		"no date": {longAgo + `, index: $PREFIX-all`, [3]string{"POST", "/$PREFIX-all/_close"}, [3]string{"POST", "/$PREFIX-all/_open"}},
		"a late event while every index is blocked": {longAgo + `, index: '$PREFIX-{yyyy.MM.dd}'`,
			[3]string{"PUT", "/$PREFIX-*,$PREFIX_state/_settings", block}, [3]string{"PUT", "/$PREFIX-*,$PREFIX_state/_settings", lift}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rig := harness.New(t)
			rig.CreateTopic(1)
			stream := rig.Stream("web-1", "/a.log", 0)
			indexer := rig.Indexer("only", harness.WithHTTP, "pipelines: [{"+c.pipeline+"}]").Start()
			stream.Send("one\n")
			rig.WaitForMessages("one")
			rig.Request(c.shut[0], c.shut[1], c.shut[2], nil)
			stream.Send("two\n")
			indexer.WaitForMetric("tailrace_ready", 0)
			rig.WaitFor("a retry", func() bool { return indexer.Metric("tailrace_indexer_engine_retries_total") > 0 })
			rig.Request(c.open[0], c.open[1], c.open[2], nil)
			rig.WaitForMessages("one", "two")
			indexer.WaitForMetric("tailrace_ready", 1)
			if letters := indexer.Metric("tailrace_indexer_dead_letters_total"); letters > 0 {
				t.Errorf("there are %v dead letters", letters)
			}
		})
	}
}

func TestAFullDiskPausesTheIndexer(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	agent, indexer := rig.Agent("web-1", outputSources), rig.Indexer("only", outputByTag)
	rig.Append("a.log", "one\n")
	agent.Once()
	indexer.Once()
	rig.Request(http.MethodPut, "/$PREFIX-a/_settings", `{"index.blocks.read_only_allow_delete":true}`, nil)
	rig.Append("a.log", "two\n")
	agent.Once()
	indexer.Start().WaitForLog("free disk space")
	rig.Request(http.MethodPut, "/$PREFIX-a/_settings", `{"index.blocks.read_only_allow_delete":null}`, nil)
	rig.WaitForMessages("one", "two")
}

func TestTheShardLimitLosesNothing(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.Append("a.log", "one\n")
	rig.Agent("web-1", outputSources).Once()
	// An index that is too large for any cluster stands in for a full cluster.
	rig.Request(http.MethodPut, "/_index_template/$PREFIX-huge",
		rig.Expand(`{"index_patterns":["$PREFIX-a"],"priority":500,"template":{"settings":{"number_of_shards":1024,"number_of_replicas":1000}}}`), nil)
	indexer := rig.Indexer("only", outputByTag).Start()
	indexer.WaitForLog("(priority 500) wins over")
	indexer.WaitForLog("raise cluster.max_shards_per_node")
	rig.Request(http.MethodDelete, "/_index_template/$PREFIX-huge", "", nil)
	rig.WaitForMessages("one")
}

func TestAnEngineThatStartsLateGetsTheTemplateFirst(t *testing.T) {
	t.Parallel()
	rig := harness.NewWithLinks(t)
	rig.Append("a.log", "same\nsame\n")
	rig.Agent("web-1", outputSources).Once()
	rig.EngineLink.Down()
	rig.Indexer("only", outputByTag).Start().WaitForLog(rig.EngineURL + " is not available")
	rig.EngineLink.Up()
	rig.WaitForMessages("same", "same")
	var indices map[string]struct {
		Mappings struct {
			DateDetection *bool `json:"date_detection"`
		}
	}
	rig.Request(http.MethodGet, "/$PREFIX-a", "", &indices)
	if detection := indices[rig.Prefix+"-a"].Mappings.DateDetection; detection == nil || *detection {
		t.Fatal("the index was not made from the template")
	}
}

func TestCompressedRequestsFailOverToAnotherURL(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	target := strings.TrimPrefix(rig.EngineURL, "http://")
	down, lossy := harness.NewLink(t, harness.Listen(t), target), harness.NewLink(t, harness.Listen(t), target)
	down.Down()
	lossy.LoseReplies(true)
	file := rig.Generate("web-1", loggen.App, 1, 300_000)
	rig.CorpusAgent("web-1").Once()
	rig.CorpusIndexer("only", fmt.Sprintf(`elasticsearch: {urls: ["http://%s", "http://%s", $ENGINE], compression: gzip}`, down.Address(), lossy.Address())).Once()
	rig.Verify(file)
}
