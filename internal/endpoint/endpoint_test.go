package endpoint

import (
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func ask(handler http.Handler, method, url string) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, httptest.NewRequest(method, url, nil))
	return response
}

func TestAnOutageFailsReadinessButNotHealth(t *testing.T) {
	var outage error
	page := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "a page") })
	handler := routes(NewRegistry(), func() error { return outage }, page)
	expect := func(method, path string, status int, text string) {
		t.Helper()
		if got := ask(handler, method, path); got.Code != status || !strings.Contains(got.Body.String(), text) {
			t.Errorf("%s %s gave %d, %.200s; want %d, %s", method, path, got.Code, got.Body, status, text)
		}
	}
	expect(http.MethodGet, "/readyz", http.StatusOK, "ok")
	expect(http.MethodGet, "/metrics", http.StatusOK, "\ntailrace_ready 1\n")
	outage = errors.New("no broker answers")
	expect(http.MethodGet, "/readyz", http.StatusServiceUnavailable, "no broker answers")
	expect(http.MethodGet, "/metrics", http.StatusOK, "\ntailrace_ready 0\n")
	expect(http.MethodGet, "/healthz", http.StatusOK, "ok")
	expect(http.MethodGet, "/hosts", http.StatusOK, "a page")
	expect(http.MethodPost, "/hosts", http.StatusMethodNotAllowed, "")
}

func TestLoopbackAnswersOnlyToLocalNames(t *testing.T) {
	handler := onlyLocalNames(healthHandler(func() error { return nil }), "agent.test:9701")
	for host, allowed := range map[string]bool{
		"127.0.0.1:9701": true, "[::1]:9701": true, "LOCALHOST": true, "agent.test:9701": true,
		"other.test:9701": false, "localhost.other.test": false, "192.0.2.1": false,
	} {
		if got := ask(handler, http.MethodGet, "http://"+host+"/").Code; (got == http.StatusOK) != allowed {
			t.Errorf("%s gave %d", host, got)
		}
	}
}

func TestAnAddressIsCheckedAndMustBeFree(t *testing.T) {
	for address, valid := range map[string]bool{"": true, ":9700": true, "[::1]:9700": true, "9700": false, "http://localhost:9700": false} {
		if err := Validate(address); (err == nil) != valid {
			t.Errorf("%q gave %v", address, err)
		}
	}
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	if _, err := Serve(taken.Addr().String(), NewRegistry(), nil, nil); err == nil || !strings.Contains(err.Error(), "set http to a free address") {
		t.Errorf("a port that is taken gave %v", err)
	}
}
