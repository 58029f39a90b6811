//go:build real

package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tailrace-logs/tailrace/tests/harness"
)

func TestOneBrokenSourceAmongFiftyIsFoundAndMended(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	sources := "sources:\n"
	for i := range 50 {
		line := "INFO [main] paid"
		if i == 17 {
			line = brokenLine
		}
		sources += fmt.Sprintf("  - {name: app-%d, paths: [%q]}\n", i, rig.Append(fmt.Sprintf("%d.log", i), strings.Repeat(line+"\n", 10)))
	}
	config := func(layout string) []string {
		return []string{healthRules(layout), harness.WithHTTP, harness.FolderArchive, "archive: {unredacted: true}", "forward: [{topic: $TOPIC-json}]"}
	}
	first, second := rig.Indexer("first", config(healthLayout)...).Start(), rig.Indexer("second", config(healthLayout)...).Start()
	tool := rig.Indexer("tool")
	awaitHealth(rig, tool, "both indexers at work", func(h groupHealth) bool {
		return len(h.Indexers) == 2 && h.Indexers[0].Partitions > 0 && h.Indexers[1].Partitions > 0
	})
	rig.Agent("web-1", sources).Once()
	health := awaitHealth(rig, tool, "all events", func(h groupHealth) bool { return len(h.Pipelines) == 1 && h.Pipelines[0].Events == 500 })
	if shop := health.Pipelines[0]; shop.FailingSources != 1 || shop.Sources[0].Name != "app-17" || health.Archive == nil || health.Forward == nil {
		t.Errorf("the health is %+v", health)
	}
	second.WaitForAlert("TailracePipelineFailing")
	if _, page := second.Get("/api/fleet"); !strings.Contains(page, "INFO (main) paid by [REDACTED]") || strings.Contains(page, "ann@") {
		t.Errorf("the page has %s", page)
	}

	for _, indexer := range []*harness.Program{first, second} {
		indexer.Configure(config("[" + healthLayout + `, '%level (%thread) %msg%n']`)...)
		indexer.Signal(syscall.SIGHUP)
	}
	awaitHealth(rig, tool, "the mended rule", func(h groupHealth) bool { return h.Pipelines[0].State == "ok" })
}

func TestTheEnginesTroublesAreSeenWhileNothingIsWritten(t *testing.T) {
	t.Parallel()
	rig := harness.NewWithEngineLink(t)
	rig.CreateTopic(1)
	rig.Indexer("only", "pipelines: [{steps: [json]}]").Start()
	stream := rig.Stream("web-1", "/var/log/a.log", 0)
	stream.Send(`{"message":"one","n":1}` + "\n")
	rig.WaitForMessages("one")
	stream.Send(`{"message":"two","n":{"a":1}}` + "\n")
	index := rig.WaitForMessages("one", "two")[0].Index
	tool := rig.Indexer("tool")
	awaitEngine := func(state string) groupHealth {
		return awaitHealth(rig, tool, "the engine to be "+state, func(h groupHealth) bool { return h.Engine.State == state })
	}

	rig.Request("PUT", "/"+index+"/_settings", `{"index.blocks.write": true}`, nil)
	awaitEngine("blocked")
	rig.Request("POST", "/"+index+"/_close", "", nil)
	if health := awaitEngine("closed"); !strings.Contains(health.Engine.Problem, index) {
		t.Errorf("the problem is %q", health.Engine.Problem)
	}
	rig.EngineLink.Down()
	health := awaitEngine("unreachable")
	if p := health.Pipelines[0]; p.Misfits != 1 || p.Sources[0].Samples[0].Step != "mapping" || health.Indexers[0].State != "ok" {
		t.Errorf("the health is %+v", health)
	}
}

func TestHealthGoesThroughTheEngineIfKafkaRefusesIt(t *testing.T) {
	t.Parallel()
	servers := harness.FakeServers(t, false)
	servers.FakeKafka.ControlKey(int16(kmsg.CreateTopics), func(request kmsg.Request) (kmsg.Response, error, bool) {
		servers.FakeKafka.KeepControl()
		topic := request.(*kmsg.CreateTopicsRequest).Topics[0].Topic
		response := request.ResponseKind().(*kmsg.CreateTopicsResponse)
		response.Topics = []kmsg.CreateTopicsResponseTopic{{Topic: topic, ErrorCode: kerr.TopicAuthorizationFailed.Code}}
		return response, nil, strings.HasSuffix(topic, "-health")
	})
	rig := harness.On(t, servers)
	rig.CreateTopic(1)
	rig.Stream("web-2", "/var/log/a.log", 0).Send(brokenLine + "\n")
	indexer := rig.Indexer("only", healthRules(healthLayout)).Start()
	indexer.WaitForLog("give its user ACLs for Read, Write and Create on the topic")
	awaitHealth(rig, rig.Indexer("tool"), "the failure", func(h groupHealth) bool { return len(h.Pipelines) == 1 && h.Pipelines[0].Failed == 1 })
}
