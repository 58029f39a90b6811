// Package fakeengine is a search engine in memory, for tests and the demo. It
// answers the part of Elasticsearch's API that the indexer uses, and a contract
// test holds it to the real engines' answers.
package fakeengine

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"sync"
)

// Engine is an http.Handler. Its methods are safe for concurrent use.
type Engine struct {
	routes *http.ServeMux

	hookMu    sync.Mutex
	onRequest func(http.ResponseWriter, *http.Request) bool
	stalled   chan struct{}

	mu         sync.Mutex
	openSearch bool
	onItem     func(Item) *Failure
	shardLimit int
	zones      int
	snapshots  map[string][]*index
	counts     Counts
	created    int
	indices    map[string]*index
	templates  map[string]object
	components map[string]object
}

type object = map[string]any

// Document is a live document.
type Document struct {
	Index, ID string
	Version   uint64
	Source    json.RawMessage
}

// Counts tells what the bulk API has been sent, whether or not it was accepted.
type Counts struct{ Bulks, Bytes, Ops, Deletes int }

// New gives an empty Elasticsearch 8.
func New() *Engine {
	e := &Engine{snapshots: map[string][]*index{}}
	e.Wipe()
	e.route()
	return e
}

// NewOpenSearch gives an empty OpenSearch 3.
func NewOpenSearch() *Engine {
	e := New()
	e.openSearch = true
	return e
}

// Wipe drops every index and template, as a rebuilt cluster would.
func (e *Engine) Wipe() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.indices = map[string]*index{}
	e.templates = map[string]object{}
	e.components = map[string]object{}
}

// Documents lists the documents of the indices that match pattern, by index
// and id, refreshed or not. A wildcard does not match hidden indices.
func (e *Engine) Documents(pattern string) []Document {
	e.mu.Lock()
	defer e.mu.Unlock()
	var all []Document
	for _, in := range e.match(pattern) {
		for id, d := range in.documents {
			if d.source != nil {
				all = append(all, Document{in.name, id, d.version, d.source})
			}
		}
	}
	slices.SortFunc(all, func(a, b Document) int { return cmp.Or(cmp.Compare(a.Index, b.Index), cmp.Compare(a.ID, b.ID)) })
	return all
}

// Counts gives the totals so far.
func (e *Engine) Counts() Counts {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.counts
}

// OnRequest lets hook see each request first; true says that it has answered.
// A nil hook removes it.
func (e *Engine) OnRequest(hook func(http.ResponseWriter, *http.Request) bool) {
	e.hookMu.Lock()
	defer e.hookMu.Unlock()
	e.onRequest = hook
}

// OnItem lets hook fail a bulk operation in place of applying it. Hooks run one
// at a time, and must not call the engine. A nil hook removes it.
func (e *Engine) OnItem(hook func(Item) *Failure) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.onItem = hook
}

// LimitShards refuses new indices while the engine has n; 0 restores the usual 1,000.
func (e *Engine) LimitShards(n int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.shardLimit = n
}

// Stall holds every request until resume is called or its client leaves.
func (e *Engine) Stall() (resume func()) {
	e.hookMu.Lock()
	defer e.hookMu.Unlock()
	stalled := make(chan struct{})
	e.stalled = stalled
	return sync.OnceFunc(func() { close(stalled) })
}

// ServeHTTP applies the hooks, then answers.
func (e *Engine) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	e.hookMu.Lock()
	hook := e.onRequest
	e.hookMu.Unlock()
	if hook == nil || !hook(w, r) {
		e.Answer(w, r)
	}
}

// Answer serves a request without the OnRequest hook, which may call it.
func (e *Engine) Answer(w http.ResponseWriter, r *http.Request) { e.routes.ServeHTTP(w, r) }
