package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/testdoubles/fakeengine"
	"github.com/tailrace-logs/tailrace/tests/harness"
	"github.com/tailrace-logs/tailrace/tests/servers"
)

func balanceZones(rig *harness.Rig, on bool) {
	values := []any{"null", "null", "null"}
	if on {
		values = []any{true, `"zone"`, `"a,b,c"`}
	}
	rig.Request(http.MethodPut, "/_cluster/settings", fmt.Sprintf(`{"persistent": {"cluster.routing.allocation.awareness.balance": %v,
		"cluster.routing.allocation.awareness.attributes": %v, "cluster.routing.allocation.awareness.force.zone.values": %v}}`, values...), nil)
}

// It changes the whole cluster, so it does not run in parallel. Elasticsearch has no such setting, so there a stand-in serves.
func TestAClusterThatBalancesThreeZones(t *testing.T) {
	engines := harness.FakeServers(t, false)
	standIn := fakeengine.NewOpenSearch()
	server := httptest.NewServer(standIn)
	t.Cleanup(server.Close)
	engines.UseEngine(server.URL)
	engines.FakeEngine = standIn
	set := servers.FromEnvironment()
	isReal := harness.Real && strings.HasPrefix(set.Engine, servers.OpenSearch)
	if isReal {
		engines = harness.RealServers(t, set, false)
	}
	rig := harness.On(t, engines)
	rig.CreateTopic(1)
	balanceZones(rig, true)
	t.Cleanup(func() { balanceZones(rig, false) })

	stream, indexer := rig.Stream("web-1", "/a.log", 0), rig.Indexer("live", "elasticsearch: {replicas: 1}")
	checkConnect(t, indexer, false, "FAIL  Install index template tailrace."+rig.Prefix, "awareness attributes [3]", "remove elasticsearch.replicas")
	indexer.Configure()
	checkConnect(t, indexer, true, "ok    Install index template tailrace."+rig.Prefix, "ok    Install index template tailrace-state.")
	stream.Send("one\n")
	indexer.Once()
	rig.WaitForMessages("one")
	indexer.Succeeds("replay", "-c", "$CONFIG", "--prefix", "v2-")
	if isReal { // the stand-in cannot promote
		indexer.Succeeds("promote", "-c", "$CONFIG", "--prefix", "v2-")
		indexer.Succeeds("promote", "-c", "$CONFIG", "--prefix", "v2-", "--undo")
	}
	indexer.Configure("elasticsearch: {replicas: 2}", "pipelines: [{index: $PREFIX-fixed}]")
	stream.Send("two\n")
	indexer.Once()
	rig.WaitForMessages("one", "two")
	if strings.Contains(indexer.Log(), "is not available") {
		t.Error("the indexer had to wait")
	}
}

func TestANameThatADataStreamTemplateMatchesGetsAnIndex(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	// This is to the rig's names what Elasticsearch's own template is to logs-*-*.
	rig.Request(http.MethodPut, "/_index_template/$PREFIX-logs", rig.Expand(`{"index_patterns":["$PREFIX-*-*"],"priority":100,"data_stream":{}}`), nil)
	rig.Append("a.log", "one\n")
	rig.Agent("web-1", outputSources).Once()
	indexer := rig.Indexer("only")
	checkConnect(t, indexer, true, "ok    Write to the current indices")
	indexer.Once()
	index := rig.WaitForMessages("one")[0].Index

	var made map[string]struct {
		Mappings struct {
			DateDetection *bool `json:"date_detection"`
		}
	}
	rig.Request(http.MethodGet, "/"+index, "", &made)
	if made[index].Mappings.DateDetection == nil {
		t.Error("the index was not made from our component")
	}
	var installed struct {
		Templates []struct {
			Template struct {
				Patterns []string `json:"index_patterns"`
				Priority int
			} `json:"index_template"`
		} `json:"index_templates"`
	}
	rig.Request(http.MethodGet, "/_index_template/tailrace*$PREFIX-*", "", &installed)
	for _, ours := range installed.Templates {
		if ours.Template.Priority >= 100 && fmt.Sprint(ours.Template.Patterns) != "["+index+"]" {
			t.Errorf("%+v would take over other people's data streams", ours.Template)
		}
	}
}
