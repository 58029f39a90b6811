package harness

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
)

// InterceptEngine shows each request of the programs configured from now on to intercept, which
// answers it or calls forward to let the engine do so. The rig's own requests go past it.
func (r *Rig) InterceptEngine(intercept func(w http.ResponseWriter, request *http.Request, body []byte, forward func())) {
	r.T.Helper()
	engine, err := url.Parse(r.EngineURL)
	r.Must(err)
	proxy := httputil.NewSingleHostReverseProxy(engine)
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body := bytes.NewBuffer(make([]byte, 0, max(request.ContentLength, 0)+bytes.MinRead))
		if _, err := body.ReadFrom(request.Body); err != nil {
			return
		}
		request.Body = io.NopCloser(bytes.NewReader(body.Bytes()))
		intercept(w, request, body.Bytes(), func() { proxy.ServeHTTP(w, request) })
	}))
	r.T.Cleanup(server.Close)
	r.EngineURL = server.URL
}
