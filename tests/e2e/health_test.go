package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/tests/harness"
)

// groupHealth is the part of the fleet's JSON that the indexers report.
type groupHealth struct {
	Notices   []string
	Pipelines []struct {
		Name, State             string
		Events, Failed, Misfits int
		FailingSources          int `json:"failing_sources"`
		Sources                 []struct {
			Name    string
			Samples []struct{ Step, Error, Line, Caret string }
		}
	}
	Indexers []struct {
		State      string
		Partitions int
	}
	Engine           struct{ State, Problem string }
	Archive, Forward *struct{ State string }
}

// awaitHealth asks `indexer fleet`, each time from a cold start.
func awaitHealth(rig *harness.Rig, tool *harness.Program, what string, holds func(groupHealth) bool) (health groupHealth) {
	rig.T.Helper()
	rig.WaitFor(what, func() bool {
		health = groupHealth{}
		rig.Must(json.Unmarshal([]byte(tool.Succeeds("fleet", "-c", tool.Config, "--json")), &health))
		return holds(health)
	})
	return health
}

func healthRules(layout string) string {
	return "state_key: 0123456789abcdef\npipelines: [{name: shop, steps: [{layout: " + layout + "}, {redact: email}]}]"
}

const (
	healthLayout = `'%level [%thread] %msg%n'`
	brokenLine   = "INFO (main) paid by ann@example.com"
)

func TestAFailingRuleIsSeenFromAnywhere(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.CreateTopic(2)
	rig.Stream("web-1", "/var/log/a.log", 0).Send("INFO [main] paid\n")
	rig.Stream("web-2", "/var/log/a.log", 1).Send(brokenLine + "\n")
	indexer := rig.Indexer("first", healthRules(healthLayout)).Start()
	tool := rig.Indexer("tool")
	health := awaitHealth(rig, tool, "both events", func(h groupHealth) bool {
		return len(h.Pipelines) == 1 && h.Pipelines[0].Events == 2 && len(h.Indexers) == 1 && h.Engine.State == "ok"
	})
	if shop := health.Pipelines[0]; shop.Name != "shop" || shop.State != "failing" || shop.Failed != 1 || health.Indexers[0].Partitions != 2 {
		t.Errorf("the health is %+v", health)
	}
	if text := tool.Succeeds("fleet", "-c", tool.Config); !strings.Contains(text, "\n    INFO (main) paid by [REDACTED]\n        ^ expected") || strings.Contains(text, "ann@") {
		t.Errorf("the command prints\n%s", text)
	}
	indexer.Stop()
	awaitHealth(rig, tool, "the stop", func(h groupHealth) bool { return len(h.Indexers) == 1 && h.Indexers[0].State == "stopped" })
}
