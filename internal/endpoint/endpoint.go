// Package endpoint serves a program's metrics and health over read-only HTTP.
package endpoint

import (
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/tailrace-logs/tailrace/internal/cli"
)

// NewRegistry holds the metrics of the process itself.
func NewRegistry() *prometheus.Registry {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	promauto.With(registry).NewGauge(prometheus.GaugeOpts{
		Name: "tailrace_build_info", Help: "1, with the program's version.", ConstLabels: prometheus.Labels{"version": cli.Version},
	}).Set(1)
	return registry
}

// Validate checks the value of a config's http key.
func Validate(address string) error {
	if _, _, err := net.SplitHostPort(address); err != nil && address != "" {
		return fmt.Errorf(`%q is not HOST:PORT; write for example 127.0.0.1:9700, or "" for no HTTP`, address)
	}
	return nil
}

// Serve answers /metrics, /healthz and /readyz until stop is called. ready
// gives the reason why the program cannot work just now, or nil. pages, if
// set, takes every other GET. An empty address serves nothing.
func Serve(address string, registry *prometheus.Registry, ready func() error, pages http.Handler) (stop func(), err error) {
	if address == "" {
		return func() {}, nil
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf(`cannot serve metrics: %w; set http to a free address, or to "" for none`, err)
	}
	handler := routes(registry, ready, pages)
	if listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
		handler = onlyLocalNames(handler, address)
	}
	server := &http.Server{Handler: handler, ReadTimeout: 10 * time.Second, WriteTimeout: time.Minute, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10}
	go func() { _ = server.Serve(listener) }()
	return func() { _ = server.Close() }, nil
}

func routes(registry *prometheus.Registry, ready func() error, pages http.Handler) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{DisableCompression: true}))
	mux.Handle("GET /healthz", healthHandler(func() error { return nil }))
	mux.Handle("GET /readyz", healthHandler(ready))
	if pages != nil {
		mux.Handle("GET /", pages)
	}
	promauto.With(registry).NewGaugeFunc(prometheus.GaugeOpts{Name: "tailrace_ready", Help: "0 while /readyz fails."}, func() float64 {
		if ready() != nil {
			return 0
		}
		return 1
	})
	return mux
}

// onlyLocalNames prevents DNS rebinding: it keeps out a web site that points its own name at loopback, to read through a visitor's browser.
func onlyLocalNames(next http.Handler, address string) http.HandlerFunc {
	configured, _, _ := net.SplitHostPort(address)
	return func(w http.ResponseWriter, r *http.Request) {
		name := (&url.URL{Host: r.Host}).Hostname()
		if name != "" && !net.ParseIP(name).IsLoopback() && !strings.EqualFold(name, "localhost") && !strings.EqualFold(name, configured) {
			http.Error(w, "this address is loopback, and answers only to localhost or a loopback IP; have a proxy send Host: localhost", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	}
}

func healthHandler(check func() error) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if err := check(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		_, _ = fmt.Fprintln(w, "ok")
	}
}
