package e2e

import (
	"crypto/rand"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/tailrace-logs/tailrace/tests/audit"
	"github.com/tailrace-logs/tailrace/tests/harness"
)

func TestAgentOutlivesAnOutageAKillAndLostReplies(t *testing.T) {
	t.Parallel()
	rig := harness.NewWithLinks(t)
	rig.Append("logs/a.log", "one\n")
	agent := rig.Agent("web-1", agentLogs)
	rig.KafkaLink.Down()
	if agent.Start("--once", "--timeout", "3s").Wait() == nil || strings.Count(agent.Log(), "Kafka at "+rig.Broker+" is not available, retrying") != 1 {
		t.Error("--once must name an unreachable broker once, and fail")
	}
	rig.KafkaLink.Up()
	agent.Start()
	rig.WaitFor("the first line", func() bool { return agentStatus(rig, agent).SentBytes > 0 })

	rig.KafkaLink.LoseReplies(true)
	rig.Append("logs/a.log", "two\n")
	rig.WaitFor("a fault", func() bool { return agentStatus(rig, agent).KafkaError != "" })
	agent.Kill()
	rig.Append("logs/a.log", "three\n")
	agent.Start()
	rig.KafkaLink.LoseReplies(false)
	rig.Indexer("only").Start()
	rig.WaitForMessages("one", "two", "three")
}

func TestAgentShrinksChunksToTheTopicsLimit(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	admin := rig.Admin()
	_, err := admin.CreateTopic(t.Context(), 2, 1, map[string]*string{"max.message.bytes": new("65536")}, rig.Topic)
	rig.Must(err)
	noise := func() string {
		var text strings.Builder
		for i := range 30_000 {
			if text.WriteString(rand.Text()); i > 8000 && i%20 == 0 { // the first line alone exceeds the limit
				text.WriteString("\n")
			}
		}
		return text.String() + "\n"
	}
	files := []audit.File{{Host: "web-1", Path: rig.Append("logs/a.log", noise())}, {Host: "web-1", Path: rig.Append("logs/b.log", noise())}}
	rig.Agent("web-1", agentLogs).Start()
	rig.Indexer("only").Start()
	rig.Verify(files...)

	altered, err := admin.AlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Name: "max.message.bytes", Value: new("8192")}}, rig.Topic)
	rig.Must(err)
	rig.Must(altered[0].Err)
	rig.Append("logs/a.log", noise())
	rig.Verify(files...)
}

func TestAgentGoesOnInATopicThatWasMadeAgain(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.Append("logs/a.log", "before\n")
	agent := rig.Agent("web-1", agentLogs).Start()
	rig.WaitFor("the first line", func() bool { return agentStatus(rig, agent).SentBytes > 0 })
	rig.DeleteTopic()
	rig.CreateTopic(1)
	rig.Append("logs/a.log", "after\n")
	rig.Indexer("only").Start()
	rig.WaitForMessages("after")
}

func TestAgentSendsASourceToItsOwnTopic(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.Append("logs/a.log", "shared\n")
	rig.Append("logs/audit.log", "apart\n")
	rig.Agent("web-1", `sources: [{name: app, paths: [$DIR/logs/*], exclude: [audit*]}, {name: audit, paths: [$DIR/logs/*], topic: $TOPIC-audit}]`).Once()
	rig.Indexer("only", `kafka: {topics: [$TOPIC-audit]}`).Once()
	rig.WaitForMessages("apart")
}
