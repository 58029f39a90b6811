package harness

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/tailrace-logs/tailrace/tests/audit"
)

// Document is a stored document, with its common fields decoded.
type Document struct {
	audit.Document
	audit.Fields
}

// Documents gives what the rig's indices hold now, ordered by host, path and offset.
func (r *Rig) Documents() []Document {
	r.T.Helper()
	var documents []Document
	for stored := range r.Scan() {
		fields, err := stored.Decode()
		r.Must(err)
		documents = append(documents, Document{stored, fields})
	}
	slices.SortFunc(documents, func(a, b Document) int {
		return cmp.Or(cmp.Compare(a.Host.Name, b.Host.Name), cmp.Compare(a.Log.File.Path, b.Log.File.Path), cmp.Compare(a.Log.Offset, b.Log.Offset))
	})
	return documents
}

// WaitForMessages returns once the documents' messages are exactly these, in any order.
func (r *Rig) WaitForMessages(want ...string) []Document {
	r.T.Helper()
	return r.WaitForDocuments(func(d Document) string { return d.Message }, want...)
}

// WaitForDocuments returns once describe gives exactly these texts for the documents, in any order.
func (r *Rig) WaitForDocuments(describe func(Document) string, want ...string) (documents []Document) {
	r.T.Helper()
	var missing, extra []string
	arrived := r.poll(func() bool {
		documents = r.Documents()
		var have []string
		for _, d := range documents {
			have = append(have, describe(d))
		}
		missing, extra = without(want, have), without(have, want)
		return len(missing)+len(extra) == 0
	})
	if !arrived {
		r.T.Fatalf("waited %v for %d documents, and have %d\n%d missing: %.2000s\n%d extra: %.2000s",
			r.Patience, len(want), len(documents), len(missing), fmt.Sprintf("%q", missing), len(extra), fmt.Sprintf("%q", extra))
	}
	return documents
}

// without gives what is left of the texts when each of the others has taken away one that equals it.
func without(texts, others []string) (left []string) {
	counts := map[string]int{}
	for _, other := range others {
		counts[other]++
	}
	for _, text := range texts {
		counts[text]--
		if counts[text] < 0 {
			left = append(left, text)
		}
	}
	return left
}

// Verify returns once each event of the files is in exactly one document, and there is no other.
func (r *Rig) Verify(files ...audit.File) (result audit.Result) {
	r.T.Helper()
	expected, err := audit.New(files...)
	r.Must(err)
	if !r.poll(func() bool { result = expected.Check(r.Scan()); return result.Clean() }) {
		r.T.Fatalf("after %v: %v", r.Patience, result)
	}
	return result
}

// Count counts what Scan would read, or gives 0 while the engine cannot.
func (r *Rig) Count() int {
	if r.FakeEngine != nil {
		return len(r.FakeEngine.Documents(r.Prefix + "-*"))
	}
	var reply struct{ Count int }
	_, _ = r.try(http.MethodPost, "/$PREFIX-*/_refresh", "", nil)
	_, _ = r.try(http.MethodGet, "/$PREFIX-*/_count", "", &reply)
	return reply.Count
}

// Scan reads each document of the indices named $PREFIX-*.
func (r *Rig) Scan() iter.Seq[audit.Document] {
	if r.FakeEngine == nil {
		return r.scroll
	}
	return func(yield func(audit.Document) bool) {
		for _, d := range r.FakeEngine.Documents(r.Prefix + "-*") {
			if !yield(audit.Document(d)) {
				return
			}
		}
	}
}

type page struct {
	ScrollID string `json:"_scroll_id"`
	Hits     struct{ Hits []audit.Document }
	status   int
	err      error
}

// scroll fetches each page while its caller reads the one before.
func (r *Rig) scroll(yield func(audit.Document) bool) {
	next := make(chan *page, 1)
	fetch := func(path, body string) {
		p := &page{}
		p.status, p.err = r.try(http.MethodPost, path, body, p)
		next <- p
	}
	r.Request(http.MethodPost, "/$PREFIX-*/_refresh", "", nil)
	fetch("/$PREFIX-*/_search?scroll=5m", `{"size":10000,"sort":["_doc"],"version":true}`)
	for {
		p := <-next
		// An index that is being created has no shard to search yet, and no documents.
		if p.status != http.StatusServiceUnavailable {
			r.Must(p.err)
		}
		if len(p.Hits.Hits) == 0 {
			_, _ = r.try(http.MethodDelete, "/_search/scroll", fmt.Sprintf(`{"scroll_id":%q}`, p.ScrollID), nil)
			return
		}
		go fetch("/_search/scroll", fmt.Sprintf(`{"scroll":"5m","scroll_id":%q}`, p.ScrollID))
		for _, d := range p.Hits.Hits {
			if !yield(d) {
				return
			}
		}
	}
}

// Request asks the engine, past EngineLink, and decodes its answer into reply unless that is nil.
// The rig's variables are expanded in path.
func (r *Rig) Request(method, path, body string, reply any) {
	r.T.Helper()
	_, err := r.try(method, path, body, reply)
	r.Must(err)
}

func (r *Rig) try(method, path, body string, reply any) (status int, err error) {
	request, err := http.NewRequest(method, strings.TrimSuffix(r.directEngine, "/")+r.Expand(path), strings.NewReader(body))
	if err != nil {
		return 0, err
	}
	r.AsAdmin(request)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept-Encoding", "identity")
	response, err := (&http.Client{Timeout: r.Patience}).Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	switch {
	case err == nil && response.StatusCode >= 300:
		err = fmt.Errorf("%s %s: %s: %.1000s", method, path, response.Status, answer)
	case err == nil && reply != nil:
		err = json.Unmarshal(answer, reply)
	}
	return response.StatusCode, err
}

// deleteIndices deletes the indices and templates that have the rig's prefix in their names.
func (r *Rig) deleteIndices() {
	var indices map[string]any
	_, _ = r.try(http.MethodGet, "/*$PREFIX*/_alias?expand_wildcards=all", "", &indices) // what stays behind harms no other test
	// Each request changes the cluster's state, and goes before other tests' mappings. A URL has room for forty names.
	for names := range slices.Chunk(slices.Collect(maps.Keys(indices)), 40) {
		_, _ = r.try(http.MethodDelete, "/"+strings.Join(names, ",")+"?ignore_unavailable=true", "", nil)
	}
	_, _ = r.try(http.MethodDelete, "/_index_template/*$PREFIX*", "", nil)
	_, _ = r.try(http.MethodDelete, "/_component_template/*$PREFIX*", "", nil)
}
