package elastic

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
	"github.com/tailrace-logs/tailrace/testdoubles/fakeengine"
)

func TestAMonthGetsItsSettingsOnEitherEngine(t *testing.T) {
	t.Parallel()
	for engine, particular := range map[*fakeengine.Engine]map[string]string{
		fakeengine.New():           {"mappings.properties.free.type": `"flattened"`, "settings.index.lifecycle.name": `"keep-90"`},
		fakeengine.NewOpenSearch(): {"mappings.properties.free.type": `"flat_object"`, "settings.index.plugins.index_state_management.policy_id": `"keep-90"`},
	} {
		r := rigOn(t, engine, func(c *Config) { c.Shards, c.Replicas, c.LifecyclePolicy = 3, new(2), "keep-90" })
		r.schema.Fields = map[string]string{"free": "object", "http.status": "long"}
		r.expectAll(r.write("app-1", "{}"))
		r.expectShown("app-1", particular)
		r.expectShown("app-1", map[string]string{
			"settings.index.number_of_shards": `"3"`, "settings.index.codec": `"best_compression"`, "settings.index.number_of_replicas": `"2"`, "settings.index.gc_deletes": `"1h"`,
			"mappings.properties.http.properties.status.type": `"long"`, "mappings._meta": `{"tailrace_rules":["first"]}`,
		})
	}
}

func TestNothingIsDeletedByDefault(t *testing.T) {
	r := newRig(t)
	r.expectAll(r.write("app-1", "{}"))
	r.expectShown("app-1", map[string]string{"settings.index.lifecycle": "null", "settings.index.auto_expand_replicas": `"0-1"`})
}

func TestNoDocumentIsSentBeforeTheTemplate(t *testing.T) {
	r := newRig(t)
	r.engine.OnRequest(func(w http.ResponseWriter, _ *http.Request) bool { hangUp(w); return true })
	wait := r.begin(r.add(nil, "app-1", "{}"))
	r.waitForAlert(r.server.URL)
	var refused atomic.Int32
	r.engine.OnRequest(func(w http.ResponseWriter, request *http.Request) bool {
		if request.Method != http.MethodPut || !strings.HasPrefix(request.URL.Path, "/_index_template") || refused.Add(1) > 2 {
			return false
		}
		if r.engine.Counts().Bulks > 0 {
			t.Error("a document came before the template")
		}
		(&fakeengine.Failure{Status: 403, Type: "security_exception", Reason: "action is unauthorized"}).Send(w)
		return true
	})
	r.expectAll(wait())
	r.expectShown("app-1", map[string]string{"mappings.properties.labels.type": `"flattened"`})
}

func TestARebuiltClusterGetsItsTemplatesAgain(t *testing.T) {
	r := newRig(t)
	r.expectAll(r.write("app-1", "{}"))
	r.engine.Wipe()
	r.written = 0
	r.expectAll(r.write("app-1", "{}"))
	r.expectAll(r.write("app-2", "{}"))
	for _, index := range []string{"app-1", "app-2"} {
		r.expectShown(index, map[string]string{"settings.index.gc_deletes": `"1h"`, "mappings.properties.labels.type": `"flattened"`, "mappings._meta": `{"tailrace_rules":["first"]}`})
	}
}

func keys(prefix string, n int) string {
	members := make([]string, n)
	for i := range members {
		members[i] = fmt.Sprintf(`"%s%d":1`, prefix, i)
	}
	return "{" + strings.Join(members, ",") + "}"
}

func TestTheMappingStaysBoundedAndRawTextAlwaysFits(t *testing.T) {
	r := newRig(t)
	deep := strings.Repeat(`{"a":`, 50) + "1" + strings.Repeat("}", 50)
	refusals := r.write("app-1", keys("wide", 2000), deep, `{"word":"`+strings.Repeat("w", 40_000)+`"}`, `{"labels":`+keys("label", 2000)+`}`)
	if len(refusals) != 2 || !refusals[0].Misfit || refusals[1].Op != 1 || !refusals[1].Misfit {
		t.Fatalf("refused %v", refusals)
	}
	r.write("app-1", keys("most", 990))
	for i := 0; len(r.write("app-1", fmt.Sprintf(`{"one%d":1}`, i))) == 0; i++ {
		if i > 100 {
			t.Fatal("the mapping has no bound")
		}
	}
	r.schema = &route.Schema{Rules: "second", Prefixes: r.schema.Prefixes, Fields: map[string]string{"client.ip": "ip"}}
	if refusals := r.write("app-1", `{"message":"raw","error":{"message":"why"},"labels":{"new":"x"}}`, `{"client":{"ip":"10.0.0.1"}}`); len(refusals) > 0 {
		t.Fatalf("the full index refused %v", refusals)
	}
}

func TestNewRulesJoinAnIndexAndKeepItsTypes(t *testing.T) {
	r := newRig(t)
	r.schema.Fields = map[string]string{"code": "long"}
	r.expectAll(r.write("app-1", "{}"))
	r.schema = &route.Schema{Rules: "second", Prefixes: r.schema.Prefixes, Fields: map[string]string{"code": "keyword", "took": "double"}}
	r.expectAll(r.write("app-1", "{}"))
	r.expectAll(r.write("app-2", "{}"))
	r.expectShown("app-1", map[string]string{"mappings._meta.tailrace_rules": `["first","second"]`, "mappings.properties.code.type": `"long"`, "mappings.properties.took.type": `"double"`})
	r.expectShown("app-2", map[string]string{"mappings._meta.tailrace_rules": `["second"]`, "mappings.properties.code.type": `"keyword"`})
	r.expectLogged(1, "app-1 maps code as long")
}

func TestTheUsersComponentIsKeptAndCannotWeakenDelivery(t *testing.T) {
	r := newRig(t)
	r.call("PUT", "/_component_template/tailrace@custom", `{"template":{"settings":{"number_of_shards":7,"gc_deletes":"1s","translog.durability":"async"}}}`)
	r.expectAll(r.write("app-1", "{}"))
	r.expectShown("app-1", map[string]string{"settings.index.number_of_shards": `"7"`, "settings.index.gc_deletes": `"1h"`, "settings.index.translog.durability": `"request"`})
}

func TestRivalTemplatesAreReported(t *testing.T) {
	r := newRig(t)
	r.call("PUT", "/_index_template/theirs", `{"index_patterns":["app-old-*"],"priority":500,"template":{"settings":{"translog.durability":"async"}}}`)
	r.call("PUT", "/_index_template/weaker", `{"index_patterns":["a*"]}`)
	r.call("PUT", "/_index_template/unrelated", `{"index_patterns":["apple-*"],"priority":501}`)
	r.expectAll(r.write("app-old-1", "{}"))
	r.expectLogged(1, "theirs (priority 500) wins over tailrace.app-")
	r.expectLogged(1, "weaker (priority 0) no longer applies")
	r.expectLogged(0, "unrelated")
	r.expectShown("app-old-1", map[string]string{"settings.index.gc_deletes": `"1h"`, "settings.index.translog.durability": `"request"`, "mappings.properties.labels.type": `"flattened"`})
}

func TestANameIsReservedAgainstDataStreamsForAsLongAsItsIndexLasts(t *testing.T) {
	r := newRig(t)
	r.call("PUT", "/_index_template/streams", `{"index_patterns":["app-*"],"priority":100,"data_stream":{}}`)
	r.expectAll(r.write("app-1", "{}"))
	r.expectAll(r.write("app-2", "{}"))
	r.expectShown("app-1", map[string]string{"settings.index.gc_deletes": `"1h"`, "mappings.properties.labels.type": `"flattened"`})
	r.call("DELETE", "/app-1", "")
	r.cleanUp(r.ctx(), time.Now())
	if got := r.call("GET", "/_index_template/tailrace-index.*?filter_path=*.*.index_patterns", ""); got != `{"index_templates":[{"index_template":{"index_patterns":["app-2"]}}]}` {
		t.Fatalf("the reservations are %s", got)
	}
}

func TestZonesMayBeBalancedUnderARunningIndexer(t *testing.T) {
	t.Parallel()
	r := rigOn(t, fakeengine.NewOpenSearch())
	r.expectAll(r.write("app-1", "{}"))
	r.call("PUT", "/_cluster/settings", `{"persistent":{"cluster.routing.allocation.awareness.balance":true,"cluster.routing.allocation.awareness.force.zone.values":"a,b,c"}}`)
	r.call("DELETE", "/app-1", "") // the next write cannot create it by itself
	r.written = 0
	r.expectAll(r.write("app-1", "{}"))
	r.expectShown("app-1", map[string]string{"settings.index.auto_expand_replicas": `"0-2"`})
}

func TestNestedPrefixesEachHaveATemplate(t *testing.T) {
	r := newRig(t)
	r.schema.Prefixes = []string{"app-", "app-web-", "100%-"}
	r.must(r.Prepare(r.ctx(), r.schema))
	var puts atomic.Int32
	again := rigOn(t, r.engine)
	r.engine.OnRequest(func(_ http.ResponseWriter, request *http.Request) bool {
		if request.Method != http.MethodGet {
			puts.Add(1)
		}
		return false
	})
	r.must(again.Prepare(r.ctx(), r.schema))
	if names := r.call("GET", "/_index_template?filter_path=*.name", ""); strings.Count(names, "tailrace.") != 3 || puts.Load() > 0 {
		t.Fatalf("the templates are %s, and a second start made %d changes", names, puts.Load())
	}
}

func TestAMonthMayBeAnAlias(t *testing.T) {
	r := newRig(t)
	r.call("PUT", "/mended-app-1", `{"aliases":{"app-1":{}}}`)
	r.expectAll(r.write("app-1", "{}"))
	if stored := r.engine.Documents("*"); stored[0].Index != "mended-app-1" {
		t.Fatalf("stored %v", stored)
	}
	r.expectShown("mended-app-1", map[string]string{"settings.index.gc_deletes": `"1h"`, "mappings._meta.tailrace_rules": `["first"]`})
}

func TestAnOversizedShardRaisesAnAlert(t *testing.T) {
	r := newRig(t)
	r.engine.OnRequest(func(w http.ResponseWriter, request *http.Request) bool {
		if request.URL.Path != "/app-large/_stats/store" {
			return false
		}
		w.Header().Set("X-Elastic-Product", "Elasticsearch")
		_, _ = fmt.Fprint(w, `{"indices":{"app-large":{"shards":{"0":[{"store":{"size_in_bytes":1}}],"1":[{"store":{"size_in_bytes":51000000000}}]}}}}`)
		return true
	})
	r.expectAll(r.begin(r.add(r.add(nil, "app-small", "{}"), "app-large", "{}"))())
	r.expectLogged(1, "raise elasticsearch.shards")
	r.expectLogged(1, "Index app-large has a shard of over 50 GB")
	if got := testutil.ToFloat64(r.metrics.shardBytes); got != 51e9 {
		t.Fatalf("the metric is %v", got)
	}
}
