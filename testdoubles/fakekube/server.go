// Package fakekube stands in for the Kubernetes API server. It lists and watches pods by node, and fails on demand.
package fakekube

import (
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// Server is an API server on loopback.
type Server struct {
	URL, TokenFile, CAFile string

	t       testing.TB
	mu      sync.Mutex
	token   string
	events  []event // Each one's resource version is its place, from 2.
	expired int     // No watch may start before this version.
	refusal map[string]int
	// Watches that were opened before the latest cut end, and those before the latest silencing hang.
	cuts, silencings int
	changed          chan struct{}
	requests         []string
	sent             int
}

type event struct {
	kind string
	pod  Pod
}

// New starts a server that ends with the test.
func New(t testing.TB) *Server {
	dir := t.TempDir()
	s := &Server{t: t, TokenFile: filepath.Join(dir, "token"), CAFile: filepath.Join(dir, "ca.crt"), changed: make(chan struct{}), refusal: map[string]int{}}
	server := httptest.NewUnstartedServer(http.HandlerFunc(s.serve))
	server.Config.ErrorLog = log.New(io.Discard, "", 0) // Clients hang up on purpose.
	server.StartTLS()
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	s.URL = server.URL
	s.write(s.CAFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	s.RotateToken("first-secret")
	return s
}

// Settings is the value of a source's kubernetes key, without its braces.
func (s *Server) Settings(node string) string {
	return fmt.Sprintf("server: %q, token_file: %q, ca_file: %q, node: %q", s.URL, s.TokenFile, s.CAFile, node)
}

func (s *Server) write(path string, text []byte) {
	if err := errors.Join(os.WriteFile(path+".new", text, 0o600), os.Rename(path+".new", path)); err != nil {
		s.t.Fatal(err)
	}
}

func (s *Server) change(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
	close(s.changed)
	s.changed = make(chan struct{})
}

// RotateToken accepts only this token from now on, and puts it in TokenFile.
func (s *Server) RotateToken(token string) {
	s.write(s.TokenFile, []byte(token))
	s.change(func() { s.token = token })
}

// Put adds or changes a pod.
func (s *Server) Put(pod Pod) { s.add("MODIFIED", pod) }

// Delete removes a pod.
func (s *Server) Delete(pod Pod) { s.add("DELETED", pod) }

// Bookmark tells watches of the latest version.
func (s *Server) Bookmark() { s.add("BOOKMARK", Pod{}) }

func (s *Server) add(kind string, pod Pod) {
	s.change(func() { s.events = append(s.events, event{kind, pod}) })
}

// Expire forgets the events so far, as etcd's compaction does.
func (s *Server) Expire() { s.change(func() { s.expired = s.version() }) }

// Cut ends the open watches.
func (s *Server) Cut() { s.change(func() { s.cuts++ }) }

// Silence keeps the open watches open, and sends them nothing more.
func (s *Server) Silence() { s.change(func() { s.silencings++ }) }

// Refuse answers these verbs, list and watch, with a status code, or as usual if that is 0. It ends the open watches.
func (s *Server) Refuse(code int, verbs ...string) {
	s.change(func() {
		for _, verb := range verbs {
			s.refusal[verb] = code
		}
		s.cuts++
	})
}

// Requests gives each request so far as its verb and resource version, such as "watch 3".
func (s *Server) Requests() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Sent counts the events that watches have been given.
func (s *Server) Sent() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.sent
}

func (s *Server) version() int { return len(s.events) + 1 }

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	query, verb := r.URL.Query(), "list"
	if query.Get("watch") == "true" {
		verb = "watch"
	}
	s.requests = append(s.requests, verb+" "+query.Get("resourceVersion"))
	node, byNode := strings.CutPrefix(query.Get("fieldSelector"), "spec.nodeName=")
	switch {
	case r.URL.Path != "/api/v1/pods" || !byNode:
		refuse(w, http.StatusNotFound)
	case r.Header.Get("Authorization") != "Bearer "+s.token:
		refuse(w, http.StatusUnauthorized)
	case s.refusal[verb] != 0:
		refuse(w, s.refusal[verb])
	case verb == "list":
		s.list(w, node)
	default:
		s.watch(w, r, node)
	}
}

type object = map[string]any

func status(code int) object {
	return object{"kind": "Status", "status": "Failure", "code": code, "message": http.StatusText(code)}
}

func refuse(w http.ResponseWriter, code int) {
	w.WriteHeader(code)
	send(w, status(code))
}

func send(w http.ResponseWriter, value any) { _ = json.NewEncoder(w).Encode(value) }

func (s *Server) list(w http.ResponseWriter, node string) {
	present := map[string]object{}
	for i, e := range s.events {
		present[e.pod.UID] = e.pod.object(i + 2)
		if e.kind != "MODIFIED" || e.pod.Node != node {
			delete(present, e.pod.UID)
		}
	}
	send(w, object{"kind": "PodList", "metadata": object{"resourceVersion": strconv.Itoa(s.version())}, "items": slices.Collect(maps.Values(present))})
}

// watch holds the mutex except while it waits.
func (s *Server) watch(w http.ResponseWriter, r *http.Request, node string) {
	version, _ := strconv.Atoi(r.URL.Query().Get("resourceVersion"))
	if version < s.expired {
		send(w, object{"type": "ERROR", "object": status(http.StatusGone)})
		return
	}
	for cuts, silencings := s.cuts, s.silencings; cuts == s.cuts && r.Context().Err() == nil; {
		for ; version < s.version() && silencings == s.silencings; version++ {
			if e := s.events[version-1]; e.pod.Node == node || e.kind == "BOOKMARK" {
				send(w, object{"type": e.kind, "object": e.pod.object(version + 1)})
				s.sent++
			}
		}
		_ = http.NewResponseController(w).Flush()
		changed := s.changed
		s.mu.Unlock()
		select {
		case <-changed:
		case <-r.Context().Done():
		}
		s.mu.Lock()
	}
}
