package main

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tailrace-logs/tailrace/testdoubles/fakeengine"
	"github.com/tailrace-logs/tailrace/tests/harness"
)

// sink is an engine that only counts documents, so that it leaves the CPU to
// the indexer. Templates and the indexer's own state go on to the fake engine.
type sink struct {
	// documents counts writes of documents, and operations those and all other bulk operations.
	documents, operations atomic.Int64
	// stall, while it is locked, keeps every bulk request waiting.
	stall sync.RWMutex
	// watch, if set before the indexer starts, is shown each document, from several goroutines.
	watch func(document []byte, arrived time.Time)

	engine  http.Handler
	buffers sync.Pool
}

// sinkRig is a rig whose engine is a sink.
func (b *bench) sinkRig(linked bool) (*harness.Rig, *sink) {
	s := &sink{engine: fakeengine.New(), buffers: sync.Pool{New: func() any { return new(bytes.Buffer) }}}
	server := httptest.NewServer(s)
	b.Cleanup(server.Close)
	rig := b.rig(linked)
	rig.UseEngine(server.URL)
	return rig, s
}

func (s *sink) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	if !strings.HasSuffix(request.URL.Path, "/_bulk") {
		s.engine.ServeHTTP(w, request)
		return
	}
	s.stall.RLock()
	defer s.stall.RUnlock()
	body := s.buffers.Get().(*bytes.Buffer)
	defer s.buffers.Put(body)
	body.Reset()
	if _, err := body.ReadFrom(request.Body); err != nil {
		return
	}
	action, _, _ := bytes.Cut(body.Bytes(), []byte("\n"))
	isState := strings.Contains(request.URL.Path+string(action), "_state")
	operations := s.count(body.Bytes(), isState)
	if isState {
		request.Body = io.NopCloser(body)
		s.engine.ServeHTTP(w, request)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	item := wholeItem
	if request.URL.Query().Has("filter_path") {
		item = filteredItem
	}
	_, _ = io.WriteString(w, `{"errors":false,"items":[`+strings.TrimSuffix(strings.Repeat(item+",", operations), ",")+"]}")
}

// Reading the answer is part of a client's cost, so an item is as long as an engine's.
const (
	wholeItem = `{"index":{"_index":"logs-app-2027.01","_id":"q3x8kPzR0a1Bc9dFq3x8","_version":1,"result":"created",` +
		`"_shards":{"total":2,"successful":2,"failed":0},"_seq_no":1234567,"_primary_term":1,"status":201}}`
	filteredItem = `{"index":{"_seq_no":1234567,"status":201}}`
)

func (s *sink) count(body []byte, isState bool) (operations int) {
	arrived, documents, isAction := time.Now(), 0, true
	for line := range bytes.Lines(body) {
		if isAction {
			operations++
			isAction = bytes.HasPrefix(line, []byte(`{"delete"`))
			continue
		}
		if isAction = true; !isState {
			documents++
			if s.watch != nil {
				s.watch(line, arrived)
			}
		}
	}
	s.operations.Add(int64(operations))
	s.documents.Add(int64(documents))
	return operations
}

// expect fails the run unless every event was written. An open one may be written again as it grows.
func (s *sink) expect(t harness.T, events int) {
	if got := int(s.documents.Load()); got < events || got > events+events/100+10 {
		t.Fatalf("%d events gave %d writes of documents", events, got)
	}
}

func hasFailed(document []byte) bool { return bytes.Contains(document, []byte(`"error":{"message"`)) }

// timeOf is zero for a document without one.
func timeOf(document []byte) time.Time {
	written, _ := time.Parse(time.RFC3339, string(between(document, `"@timestamp":"`)))
	return written
}

// between gives the text of a document from a marker up to the next quote.
func between(document []byte, marker string) []byte {
	_, rest, _ := bytes.Cut(document, []byte(marker))
	value, _, _ := bytes.Cut(rest, []byte(`"`))
	return value
}
