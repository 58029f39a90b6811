package elastic

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/elastic/client"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/ndjson"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
	"github.com/tailrace-logs/tailrace/internal/outage"
	"github.com/tailrace-logs/tailrace/testdoubles/fakeengine"
)

// patience bounds each wait. Only a failing test spends it.
const patience = time.Minute

// rig is an output in front of an engine in memory.
type rig struct {
	*testing.T
	*Engine
	engine   *fakeengine.Engine
	server   *httptest.Server
	outages  *outage.Tracker
	logs     *observer.ObservedLogs
	schema   *route.Schema
	registry *prometheus.Registry
	// written numbers the documents.
	written uint64
}

func newRig(t *testing.T, configure ...func(*Config)) *rig {
	t.Parallel()
	return rigOn(t, fakeengine.New(), configure...)
}

func rigOn(t *testing.T, engine *fakeengine.Engine, configure ...func(*Config)) *rig {
	core, logs := observer.New(zap.InfoLevel)
	r := &rig{T: t, engine: engine, server: httptest.NewServer(engine), logs: logs, outages: outage.NewTracker(zap.New(core)),
		registry: prometheus.NewRegistry(), schema: &route.Schema{Rules: "first", Prefixes: []string{"app-"}}}
	t.Cleanup(r.server.Close)
	cfg := DefaultConfig()
	cfg.URLs = []string{r.server.URL}
	for _, change := range configure {
		change(&cfg)
	}
	r.must(cfg.Validate())
	var err error
	r.Engine, err = New(cfg, zap.New(core), r.outages, r.registry)
	r.must(err)
	t.Cleanup(func() { _ = r.Close() })
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatalf("%v\n%s", err, r.logged())
	}
}

func (r *rig) ctx() context.Context {
	ctx, cancel := context.WithTimeout(r.Context(), patience)
	r.Cleanup(cancel)
	return ctx
}

// add gives each document an id of its own.
func (r *rig) add(batch *output.Batch, index string, sources ...string) *output.Batch {
	batch = cmp.Or(batch, &output.Batch{Encoding: ndjson.Encoding{}})
	for _, source := range sources {
		r.written++
		batch.Write(&document.Address{Index: index, Offset: r.written, Version: 2}, func(dst []byte) []byte { return append(dst, source...) })
	}
	return batch
}

func lines(n, size int) (sources []string) {
	for i := range n {
		sources = append(sources, fmt.Sprintf(`{"message":"%0*d"}`, size, i))
	}
	return sources
}

// begin starts a write, and gives the wait for its refusals.
func (r *rig) begin(batch *output.Batch) (wait func() []output.Refusal) {
	var refusals []output.Refusal
	ctx, schema, done := r.ctx(), r.schema, make(chan error, 1)
	go func() {
		var err error
		refusals, err = r.Write(ctx, schema, batch)
		done <- err
	}()
	return func() []output.Refusal {
		r.Helper()
		r.must(<-done)
		return refusals
	}
}

func (r *rig) write(index string, sources ...string) []output.Refusal {
	r.Helper()
	return r.begin(r.add(nil, index, sources...))()
}

// expectAll checks that nothing was refused, and that each document so far is stored.
func (r *rig) expectAll(refusals []output.Refusal) {
	r.Helper()
	if stored := len(r.engine.Documents("*")); len(refusals) > 0 || stored != int(r.written) {
		r.Fatalf("%d of %d documents are stored; refused: %v", stored, r.written, refusals)
	}
	r.must(r.outages.Err())
}

// call asks the engine past any hook.
func (r *rig) call(method, path, body string) string {
	r.Helper()
	answer := httptest.NewRecorder()
	r.engine.Answer(answer, httptest.NewRequest(method, path, strings.NewReader(body)))
	if answer.Code != http.StatusOK {
		r.Fatalf("%s %s: %s", method, path, answer.Body)
	}
	return answer.Body.String()
}

// shown gives a part of the index's description as JSON, or null.
func (r *rig) shown(index, dotted string) string {
	r.Helper()
	var value any
	r.must(json.Unmarshal([]byte(r.call("GET", "/"+index, "")), &value))
	for _, key := range append([]string{index}, strings.Split(dotted, ".")...) {
		level, _ := value.(object)
		value = level[key]
	}
	text, _ := io.ReadAll(client.JSON(value))
	return string(text)
}

func (r *rig) expectShown(index string, want map[string]string) {
	r.Helper()
	for dotted, value := range want {
		if got := r.shown(index, dotted); got != value {
			r.Errorf("%s of %s is %s, not %s", dotted, index, got, value)
		}
	}
}

// metric gives the value of the counter or gauge with that label, or "" for none.
func (r *rig) metric(name, label string) float64 {
	r.Helper()
	families, err := r.registry.Gather()
	r.must(err)
	for _, family := range families {
		for _, m := range family.GetMetric() {
			if family.GetName() == "tailrace_indexer_engine_"+name && (label == "" || m.GetLabel()[0].GetValue() == label) {
				return m.GetCounter().GetValue() + m.GetGauge().GetValue()
			}
		}
	}
	r.Fatalf("there is no metric %s with the label %q", name, label)
	return 0
}

func (r *rig) logged() string {
	var all strings.Builder
	for _, entry := range r.logs.All() {
		fmt.Fprintln(&all, entry.Message, entry.ContextMap())
	}
	return all.String()
}

func (r *rig) waitFor(what string, condition func() bool) {
	r.Helper()
	for end := time.Now().Add(patience); !condition(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(end) {
			r.Fatalf("waited for %s\n%s", what, r.logged())
		}
	}
}

func (r *rig) waitForAlert(text string) {
	r.Helper()
	r.waitFor("an alert with "+text, func() bool { return strings.Contains(fmt.Sprint(r.outages.Err()), text) })
}

func (r *rig) expectLogged(times int, text string) {
	r.Helper()
	if got := strings.Count(r.logged(), text); got != times {
		r.Errorf("%q is logged %d times, not %d, in:\n%s", text, got, times, r.logged())
	}
}

// onBulk is OnRequest for the bulk API alone.
func (r *rig) onBulk(hook func(http.ResponseWriter, *http.Request) bool) {
	r.engine.OnRequest(func(w http.ResponseWriter, request *http.Request) bool {
		return request.URL.Path == "/_bulk" && hook(w, request)
	})
}

func hangUp(w http.ResponseWriter) {
	if connection, _, err := http.NewResponseController(w).Hijack(); err == nil {
		_ = connection.Close()
	}
}
