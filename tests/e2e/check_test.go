package e2e

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/tests/harness"
)

func checkConnect(t *testing.T, p *harness.Program, passes bool, want ...string) {
	t.Helper()
	stdout, _, err := p.Command("check", "--connect", "-c", p.Config)
	for _, text := range want {
		if (err == nil) != passes || !strings.Contains(stdout, text) {
			t.Errorf("%s gave %v, and should say %q:\n%s", p.Name, err, text, stdout)
		}
	}
}

func TestCheckConnectChangesNothing(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	checkConnect(t, rig.Agent("web-1", agentLogs), true, "ok    Create Kafka topic "+rig.Topic+"\n", "ok    Write to "+rig.Path("state"))
	checkConnect(t, rig.Indexer("only"), true, "ok    Read Kafka group "+rig.Group, "ok    Connect to Elasticsearch", "?     Privileges")
	checkConnect(t, rig.Indexer("files", "file: {dir: $DIR/out}"), true, "ok    Write to "+rig.Path("out"))

	topics, err := rig.Admin().ListTopics(t.Context())
	rig.Must(err)
	var templates any
	rig.Request(http.MethodGet, "/_index_template?filter_path=*.name", "", &templates)
	files, err := os.ReadDir(rig.Dir)
	rig.Must(err)
	if made := fmt.Sprint(topics.Names(), templates); strings.Contains(made, rig.Prefix) || len(files) != 1 {
		t.Errorf("check made something: %s %v", made, files)
	}
}

func TestCheckConnectNamesEachFault(t *testing.T) {
	t.Parallel()
	rig := harness.NewWithLinks(t)
	rig.Append("taken", "")
	rig.KafkaLink.Down()
	rig.EngineLink.Down()
	checkConnect(t, rig.Agent("web-1", agentLogs, "state_dir: $DIR/taken/state"), false,
		"not a directory", "set state_dir", "FAIL  Connect to Kafka at "+rig.Broker, "?     Kafka's permissions")
	checkConnect(t, rig.Indexer("only", "elasticsearch: {urls: [$ENGINE, "+rig.DirectEngine()+"]}"), false,
		"FAIL  Connect to Elasticsearch at "+rig.EngineURL, "ok    Connect to Elasticsearch at "+rig.DirectEngine())
}

func TestCheckConnectFindsWhatTheEngineWouldRefuse(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	indexer := rig.Indexer("only", "pipelines: [{index: $PREFIX-all}]")
	// The priority is ours for a name of that length.
	rig.Request(http.MethodPut, "/_index_template/$PREFIX-tie", rig.Expand(fmt.Sprintf(`{"index_patterns":["$PREFIX-a*"],"priority":%d}`, 21+2*len(rig.Prefix+"-all"))), nil)
	rig.Request(http.MethodPut, "/$PREFIX-all", `{"settings":{"index.blocks.write":true}}`, nil)
	rig.Request(http.MethodPut, "/$PREFIX-all-sealed", `{"settings":{"index.blocks.write":true}}`, nil)
	checkConnect(t, indexer, false, "FAIL  Install index template tailrace."+rig.Prefix+"-all: ", "give your template another priority",
		"FAIL  Write to "+rig.Prefix+"-all: it is closed or has a block")
	rig.Request(http.MethodDelete, "/_index_template/$PREFIX-tie", "", nil)
	rig.Request(http.MethodDelete, "/$PREFIX-all", "", nil)
	checkConnect(t, indexer, true, "ok    Install index template tailrace."+rig.Prefix+"-all\n", "ok    Write to the current indices")
}
