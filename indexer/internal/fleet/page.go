package fleet

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"io/fs"
	"net/http"
	"strconv"
	"time"
)

const (
	hostsPerPage = 50
	// worstHosts are named at the top of the page, whatever the search.
	worstHosts = 3
	// requestTimeout bounds each question to a server.
	requestTimeout = 10 * time.Second
	// maxAnswers bounds the memory that requests take. More of them wait.
	maxAnswers = 4
	// policy lets the page load nothing but its own files, and make no markup out of text.
	policy = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; " +
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)

//go:embed assets/index.html assets/*.css assets/*.js assets/preact/preact.mjs assets/preact/LICENSE
var assets embed.FS

// NewPage serves the fleet view as one read-only page, and the JSON that it draws.
func NewPage(hosts *Fleet, storage *Storage) http.Handler {
	files, _ := fs.Sub(assets, "assets") // the name is valid
	mux := http.NewServeMux()
	mux.Handle("/", http.FileServerFS(files))
	turns := make(chan struct{}, maxAnswers)
	mux.Handle("/api/fleet", answer(turns, func(_ context.Context, r *http.Request) (any, error) { return hosts.view(r), nil }))
	// These two ask servers, and so must not take the turns of the first.
	turns = make(chan struct{}, maxAnswers)
	mux.Handle("/api/host", answer(turns, func(ctx context.Context, r *http.Request) (any, error) { return hosts.hostView(ctx, r.FormValue("id")) }))
	mux.Handle("/api/storage", answer(turns, func(_ context.Context, r *http.Request) (any, error) {
		return storage.usage(hosts).shown(hosts.LogText.ShownTo(r)), nil
	}))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		mux.ServeHTTP(w, r)
	})
}

// fleetView is a report, and what else the page is drawn from. assets/api.d.ts has its type for the page's code.
type fleetView struct {
	Report
	Group   string  `json:"group"`
	Search  string  `json:"search"`
	Skip    int     `json:"skip"`
	PerPage int     `json:"per_page"`
	Worst   []Host  `json:"worst_hosts"`
	History []Point `json:"history"`
}

func (f *Fleet) view(r *http.Request) fleetView {
	search := r.FormValue("q")
	skip, _ := strconv.Atoi(r.FormValue("skip")) // anything else is the first page
	query := Query{Words: []string{search}, Skip: max(0, skip), Limit: hostsPerPage, LogText: f.LogText.ShownTo(r)}
	report := f.Report(query)
	if query.Skip > 0 && len(report.Hosts) == 0 { // the list has shrunk since the visitor turned to this page
		query.Skip = max(0, report.Matches-1) / hostsPerPage * hostsPerPage
		report = f.Report(query)
	}
	worst := report.Hosts
	if search != "" || query.Skip > 0 {
		worst = f.Report(Query{Limit: worstHosts}).Hosts
	}
	return fleetView{
		Report: report, Group: f.Group, Search: search, Skip: query.Skip, PerPage: hostsPerPage,
		Worst: worst[:min(len(worst), worstHosts)], History: f.History(),
	}
}

// hostView gives what is known of a host even if its files cannot be read from Kafka.
func (f *Fleet) hostView(ctx context.Context, id string) (any, error) {
	details, err := f.Details(ctx, id)
	if details == nil {
		return nil, err
	}
	return struct {
		*Details
		FilesFault string `json:"files_fault,omitempty"`
	}{details, faultText(err)}, nil
}

// answer serves what ask gives as JSON, to as many requests at once as turns has room for.
func answer(turns chan struct{}, ask func(context.Context, *http.Request) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), requestTimeout)
		defer cancel()
		select {
		case turns <- struct{}{}:
			defer func() { <-turns }()
		case <-ctx.Done():
			http.Error(w, "too many requests are being answered; try again", http.StatusServiceUnavailable)
			return
		}
		reply, err := ask(ctx, r)
		switch {
		case errors.Is(err, ErrNoSuchHost):
			http.Error(w, err.Error(), http.StatusNotFound)
		case err != nil:
			http.Error(w, err.Error(), http.StatusBadGateway)
		default:
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(reply) // it fails only if the client has gone
		}
	}
}
