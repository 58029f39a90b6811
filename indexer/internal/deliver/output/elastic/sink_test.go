package elastic

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/ndjson"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/testdoubles/fakeengine"
)

func TestOnlyFailedItemsAreRetried(t *testing.T) {
	r := newRig(t)
	script := []*fakeengine.Failure{nil, fakeengine.Rejected, nil, fakeengine.ShardInactive, nil, fakeengine.ShardInactive, nil}
	var sent []string
	r.engine.OnItem(func(item fakeengine.Item) *fakeengine.Failure {
		sent = append(sent, string(item.Source))
		return script[min(len(sent), len(script))-1]
	})
	all := lines(4, 1)
	r.expectAll(r.write("app-1", all...))
	if want := []string{all[0], all[1], all[2], all[3], all[1], all[3], all[3]}; !slices.Equal(sent, want) {
		t.Fatalf("sent %s", sent)
	}
	if got := r.metric("retries_total", "busy"); got != 1 {
		t.Fatalf("counted %v retries for load", got)
	}
}

func TestNoFailedRequestCountsAsWritten(t *testing.T) {
	t.Parallel()
	says := func(status int, body string) func(http.ResponseWriter) {
		return func(w http.ResponseWriter) {
			w.WriteHeader(status)
			_, _ = fmt.Fprint(w, body)
		}
	}
	for name, answer := range map[string]func(http.ResponseWriter){
		"429":             fakeengine.Rejected.Send,
		"a proxy's 429":   says(429, "slow down"),
		"a proxy's 502":   says(502, "<html>"),
		"a login page":    says(200, "<html>"),
		"a redirect":      says(302, ""),
		"400":             says(400, `{"error":{"type":"parse_exception","reason":"new to us"}}`),
		"no answer":       hangUp,
		"an empty answer": says(200, ""),
		"too few items":   says(200, `{"errors":false,"items":[{"index":{"status":201}}]}`),
		"no statuses":     says(200, `{"errors":true,"items":[{"index":{}},{"index":{}},{"index":{}}]}`),
		"cut off":         says(200, `{"errors":false,"items":[{"index":{"status":201}},{"index":{"status":201}},{"index":{"status":201}}`),
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			var requests atomic.Int32
			r.onBulk(func(w http.ResponseWriter, _ *http.Request) bool {
				failing := requests.Add(1) <= 2
				if failing {
					answer(w)
				}
				return failing
			})
			r.expectAll(r.write("app-1", lines(3, 1)...))
		})
	}
}

func TestLastingOverloadAlertsAndSlowsDown(t *testing.T) {
	r := newRig(t)
	r.engine.OnItem(func(fakeengine.Item) *fakeengine.Failure { return fakeengine.Rejected })
	wait := r.begin(r.add(nil, "app-1", lines(3, 1)...))
	r.waitForAlert("the indexer has slowed down")
	if flights := r.metric("bulk_limit_requests", ""); flights != 1 {
		t.Errorf("%v requests may be in flight", flights)
	}
	r.engine.OnItem(nil)
	r.expectAll(wait())
	r.expectLogged(1, "is not available")
}

func TestRequestsAreHalvedUntilAccepted(t *testing.T) {
	t.Parallel()
	for name, refuse := range map[string]func(http.ResponseWriter){
		"413":    func(w http.ResponseWriter) { w.WriteHeader(http.StatusRequestEntityTooLarge) },
		"closed": hangUp,
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.onBulk(func(w http.ResponseWriter, request *http.Request) bool {
				if request.ContentLength > 50_000 {
					refuse(w)
				}
				return request.ContentLength > 50_000
			})
			r.expectAll(r.write("app-1", lines(300, 1000)...))
		})
	}
}

func TestADocumentTooLargeForAnyRequestIsRefusedAlone(t *testing.T) {
	r := newRig(t)
	r.onBulk(func(w http.ResponseWriter, request *http.Request) bool {
		if request.ContentLength > 5000 {
			w.WriteHeader(http.StatusRequestEntityTooLarge)
		}
		return request.ContentLength > 5000
	})
	refusals := r.write("app-1", slices.Concat(lines(2, 1), lines(1, 6000), lines(2, 1))...)
	if len(refusals) != 1 || refusals[0].Op != 2 || !strings.Contains(refusals[0].Reason, "413") || len(r.engine.Documents("*")) != 4 {
		t.Fatalf("refused %v, and stored %d", refusals, len(r.engine.Documents("*")))
	}
}

func TestMisfitsAreNamedWithTheirReason(t *testing.T) {
	r := newRig(t)
	refusals := r.write("app-1", `{"v":1}`, `{"v":"x"}`, `{"v":2}`, `{"v":{"a":1}}`)
	if len(refusals) != 2 || refusals[0].Op != 1 || refusals[1].Op != 3 {
		t.Fatalf("refused %v", refusals)
	}
	for _, refusal := range refusals {
		if !refusal.Misfit || !strings.Contains(refusal.Reason, "field [v]") {
			t.Errorf("refused %v", refusal)
		}
	}
}

func TestOneUnwritableMonthHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	for name, request := range map[string][3]string{
		"closed":    {"POST", "/app-old/_close", ""},
		"read-only": {"PUT", "/app-old/_settings", `{"index.blocks.read_only":true}`},
		"no writes": {"PUT", "/app-old/_settings", `{"index.blocks.write":true}`},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.call("PUT", "/app-old", "")
			r.call(request[0], request[1], request[2])
			refusals := r.begin(r.add(r.add(r.add(nil, "app-new", "{}"), "app-old", "{}"), "app-new", "{}"))()
			if len(refusals) != 1 || refusals[0].Op != 1 || refusals[0].Misfit || len(r.engine.Documents("app-new")) != 2 {
				t.Fatalf("refused %v, and stored %v", refusals, r.engine.Documents("*"))
			}
		})
	}
}

func TestAFullDiskPausesAndRefusesNothing(t *testing.T) {
	r := newRig(t)
	r.expectAll(r.write("app-1", "{}"))
	r.call("PUT", "/app-1/_settings", `{"index.blocks.read_only_allow_delete":true}`)
	wait := r.begin(r.add(nil, "app-1", "{}"))
	r.waitForAlert("free disk space")
	r.call("PUT", "/app-1/_settings", `{"index.blocks.read_only_allow_delete":null}`)
	r.expectAll(wait())
}

func TestTheShardLimitIsWaitedOutWhileOtherIndicesFlow(t *testing.T) {
	r := newRig(t)
	r.expectAll(r.write("app-1", "{}"))
	r.engine.LimitShards(1)
	wait := r.begin(r.add(nil, "app-2", "{}"))
	r.waitForAlert("cluster.max_shards_per_node")
	if refusals := r.write("app-1", "{}"); len(refusals) > 0 || r.outages.Err() == nil {
		t.Fatalf("refused %v; the alert is %v", refusals, r.outages.Err())
	}
	r.engine.LimitShards(0)
	r.expectAll(wait())
}

func TestAStaleWriteRevivesNoDeletedDocument(t *testing.T) {
	r := newRig(t)
	stale := r.add(nil, "app-1", "{}")
	deletion := output.Batch{Encoding: ndjson.Encoding{}}
	deletion.Delete(&document.Address{Index: "app-1", Offset: r.written, Version: 3})
	for _, batch := range []*output.Batch{&deletion, stale, &deletion} {
		if refusals := r.begin(batch)(); len(refusals) > 0 || len(r.engine.Documents("*")) > 0 {
			t.Fatalf("refused %v, and stored %v", refusals, r.engine.Documents("*"))
		}
	}
}

func TestACancelledWriteReturnsAndSparesTheOthers(t *testing.T) {
	r := newRig(t)
	r.expectAll(r.write("app-1", "{}"))
	resume, batch := r.engine.Stall(), r.add(nil, "app-1", "{}")
	wait := r.begin(batch)
	ctx, cancel := context.WithCancel(r.ctx())
	r.onBulk(func(http.ResponseWriter, *http.Request) bool {
		cancel()
		return false
	})
	if _, err := r.Write(ctx, r.schema, batch); !errors.Is(err, context.Canceled) {
		t.Fatalf("the write gave %v", err)
	}
	resume()
	r.expectAll(wait())
}

func TestADeadURLIsPassedOver(t *testing.T) {
	dead := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { hangUp(w) }))
	t.Cleanup(dead.Close)
	r := newRig(t, func(c *Config) { c.URLs = append(c.URLs, dead.URL) })
	for range 10 {
		r.expectAll(r.write("app-1", "{}"))
	}
	r.expectLogged(1, "is not available")
	r.expectLogged(1, "The node at "+dead.URL)
	if r.metric("up", dead.URL) != 0 || r.metric("up", r.server.URL) != 1 {
		t.Error("the metrics do not tell the dead URL from the live one")
	}
}

func TestAnEarlyAnswerEndsARequestThatIsNotRead(t *testing.T) {
	r := newRig(t, func(c *Config) { c.Bulk.MaxBytes = 100 << 20 })
	var answered atomic.Bool
	r.onBulk(func(w http.ResponseWriter, _ *http.Request) bool {
		if answered.Swap(true) {
			return false
		}
		connection, _, _ := http.NewResponseController(w).Hijack()
		t.Cleanup(func() { _ = connection.Close() })
		_ = connection.(*net.TCPConn).SetReadBuffer(4096)
		_, _ = fmt.Fprint(connection, "HTTP/1.1 429 Too Many Requests\r\nConnection: close\r\nContent-Length: 0\r\n\r\n")
		return true
	})
	r.expectAll(r.write("app-1", lines(8, 1<<20)...)) // more than the sockets hold
}

// OpenSearch refuses Elastic's vendor media types, and Elasticsearch 8 refuses those of version 9.
func TestRequestsUseOnlyPlainMediaTypes(t *testing.T) {
	r := newRig(t)
	r.engine.OnRequest(func(_ http.ResponseWriter, request *http.Request) bool {
		content, accept := request.Header.Values("Content-Type"), request.Header.Get("Accept")
		if !slices.Contains([]string{"", "application/json", "application/x-ndjson"}, strings.Join(content, ",")) || accept != "" {
			t.Errorf("%s %s sends %q and accepts %q", request.Method, request.URL.Path, content, accept)
		}
		return false
	})
	r.expectAll(r.write("app-1", "{}"))
	r.load("any")
	r.must(r.Read(r.ctx(), output.Query{Indices: []string{"app-1"}}, func([]output.Document) error { return nil }))
}
