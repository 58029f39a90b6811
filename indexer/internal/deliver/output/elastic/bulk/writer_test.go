package bulk

import (
	"context"
	"net/http/httptest"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/elastic/client"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/ndjson"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/internal/outage"
	"github.com/tailrace-logs/tailrace/testdoubles/fakeengine"
)

// rig is a writer in front of an engine in memory.
type rig struct {
	*testing.T
	*Writer
	engine  *fakeengine.Engine
	outages *outage.Tracker
	written uint64
}

func newRig(t *testing.T, cfg Config, gzip bool) *rig {
	t.Parallel()
	r := &rig{T: t, engine: fakeengine.New(), outages: outage.NewTracker(zap.NewNop())}
	server := httptest.NewServer(r.engine)
	t.Cleanup(server.Close)
	c, err := client.New(&client.Connection{URLs: []string{server.URL}}, client.Options{Log: zap.NewNop(), Outages: r.outages, OnNodeFailure: func() {}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	r.Writer = NewWriter(c, cfg, Options{Gzip: gzip, Log: zap.NewNop(), IndexChanged: func(string) {}})
	return r
}

// begin starts to write the documents, and gives the wait for the result.
func (r *rig) begin(ctx context.Context, sources ...string) (wait func() ([]output.Refusal, error)) {
	batch := &output.Batch{Encoding: ndjson.Encoding{}}
	for _, source := range sources {
		r.written++
		batch.Write(&document.Address{Index: "app-1", Offset: r.written, Version: 2}, func(dst []byte) []byte { return append(dst, source...) })
	}
	var refusals []output.Refusal
	done := make(chan error, 1)
	go func() {
		var err error
		refusals, err = r.Write(ctx, batch, Policy{EnsureIndex: func(string) *client.Failure { return nil }})
		done <- err
	}()
	return func() ([]output.Refusal, error) {
		err := <-done
		return refusals, err
	}
}

func (r *rig) store(source string) {
	r.Helper()
	if refusals, err := r.begin(r.Context(), source)(); len(refusals) > 0 || err != nil || len(r.engine.Documents("*")) != int(r.written) {
		r.Fatalf("the write gave %v, %v", refusals, err)
	}
}

func (r *rig) waitFor(what string, condition func() bool) {
	r.Helper()
	for end := time.Now().Add(time.Minute); !condition(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(end) {
			r.Fatal("waited for " + what)
		}
	}
}

func TestSmallWritesShareRequests(t *testing.T) {
	cfg := DefaultConfig()
	cfg.MaxInFlight = 1
	r := newRig(t, cfg, true)
	r.store(`{"v":1}`)
	resume := r.engine.Stall()
	var waits []func() ([]output.Refusal, error)
	for i := range 50 {
		waits = append(waits, r.begin(t.Context(), "{}", map[bool]string{true: `{"v":"x"}`, false: "{}"}[i == 30]))
	}
	r.waitFor("the writes to queue", func() bool {
		r.queue.mu.Lock()
		defer r.queue.mu.Unlock()
		return len(r.queue.waiting) == 49
	})
	resume()
	for i, wait := range waits {
		if refusals, err := wait(); err != nil || (len(refusals) == 1 && refusals[0].Op == 1) != (i == 30) {
			t.Errorf("write %d gave %v, %v", i, refusals, err)
		}
	}
	if counts := r.engine.Counts(); counts.Bulks != 3 || counts.Ops != 101 {
		t.Fatalf("the engine was sent %+v", counts)
	}
}
