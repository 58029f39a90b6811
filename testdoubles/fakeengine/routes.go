package fakeengine

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"net/http"
	"strings"
)

// call is a request whose body has been read.
type call struct {
	*http.Request
	raw []byte
	// body is the JSON in raw. It is nil for a bulk request, which has many.
	body object
	// name is the index, pattern or template in the path.
	name string
}

var acknowledged = object{"acknowledged": true}

func (e *Engine) route() {
	e.routes = http.NewServeMux()
	for pattern, handler := range map[string]func(*call) (object, *Failure){
		"GET /{$}":                                     e.info,
		"POST /_bulk":                                  e.bulk,
		"GET /_index_template":                         e.getTemplates,
		"GET /_component_template":                     e.getComponents,
		"POST /_plugins/_ism/add/{name}":               e.addPolicy,
		"PUT /{name}":                                  e.putIndex,
		"GET /{name}":                                  e.getIndex,
		"DELETE /{name}":                               e.deleteIndex,
		"PUT /_cluster/settings":                       e.putClusterSettings,
		"PUT /_snapshot/{repository}/{name}":           e.takeSnapshot,
		"POST /_snapshot/{repository}/{name}/_restore": e.restore,
		"POST /_index_template/_simulate/{name}":       e.checkTemplate,
		"POST /_aliases":                               e.addAliases,
		"GET /{name}/_stats/store":                     e.stats,
		"GET /{name}/_stats/docs,store":                e.stats,
		"POST /_search/scroll":                         e.scroll,
		"DELETE /_search/scroll":                       e.scroll,
		"/{first}/{second}":                            e.routePair,
	} {
		e.routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { e.serve(w, r, handler) })
	}
}

// routePair tells /_endpoint/name from /name/_endpoint, which ServeMux cannot.
func (e *Engine) routePair(c *call) (object, *Failure) {
	name, endpoint := c.PathValue("first"), c.PathValue("second")
	if strings.HasPrefix(name, "_") {
		name, endpoint = endpoint, name
	}
	c.name = name
	handler := map[string]func(*call) (object, *Failure){
		"GET _index_template": e.getTemplates, "PUT _index_template": e.putTemplate, "DELETE _index_template": remove(e.templates),
		"GET _component_template": e.getComponents, "PUT _component_template": e.putComponent, "DELETE _component_template": remove(e.components),
		"GET _mapping": e.getIndex, "PUT _mapping": e.putMapping, "GET _settings": e.getIndex, "PUT _settings": e.putSettings,
		"PUT _snapshot": acknowledge, "DELETE _snapshot": acknowledge,
		"POST _close": e.setClosed(true), "POST _open": e.setClosed(false),
		"POST _mget": e.mget, "POST _refresh": e.refresh, "POST _search": e.search, "GET _search": e.search,
	}[c.Method+" "+endpoint]
	if handler == nil {
		return nil, illegal("no handler found for uri [%s] and method [%s]", c.URL.Path, c.Method)
	}
	return handler(c)
}

func (e *Engine) serve(w http.ResponseWriter, r *http.Request, handler func(*call) (object, *Failure)) {
	if !e.openSearch {
		w.Header().Set("X-Elastic-Product", "Elasticsearch")
	}
	c, err := read(r)
	if err != nil {
		failf(400, "parse_exception", "%v", err).Send(w)
		return
	}
	if !e.awaitResume(r) {
		return
	}
	e.mu.Lock()
	reply, failure := handler(c)
	// The reply may alias what the lock guards.
	encoded, _ := json.Marshal(filter(reply, r.URL.Query().Get("filter_path")))
	e.mu.Unlock()
	if failure != nil {
		failure.Send(w)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(encoded)
}

func (e *Engine) awaitResume(r *http.Request) bool {
	e.hookMu.Lock()
	stalled := e.stalled
	e.hookMu.Unlock()
	if stalled == nil {
		return true
	}
	select {
	case <-stalled:
		return true
	case <-r.Context().Done():
		return false
	}
}

func read(r *http.Request) (c *call, err error) {
	c = &call{Request: r, name: r.PathValue("name")}
	var body io.Reader = r.Body
	if r.Header.Get("Content-Encoding") == "gzip" {
		body, err = gzip.NewReader(body)
		if err != nil {
			return nil, err
		}
	}
	c.raw, err = io.ReadAll(body)
	if err == nil && len(c.raw) > 0 && r.URL.Path != "/_bulk" {
		err = decode(c.raw, &c.body)
	}
	return c, err
}

func decode(raw []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	return decoder.Decode(into)
}

func send(w http.ResponseWriter, status int, reply object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(reply)
}

func (e *Engine) info(*call) (object, *Failure) {
	if e.openSearch {
		return object{"version": object{"distribution": "opensearch", "number": "3.5.0"}}, nil
	}
	return object{"version": object{"number": "8.19.7"}}, nil
}
