package health

import (
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// LogText says who may see lines of logs on the page, which has no login. Its zero value is loopback.
type LogText string

// Validate checks the config's value.
func (l LogText) Validate() error {
	if !slices.Contains([]LogText{"", "loopback", "everyone", "nobody"}, l) {
		return fmt.Errorf("%q is not known; write loopback, everyone or nobody", string(l))
	}
	return nil
}

// ShownTo says whether the answer to a request may hold log text.
func (l LogText) ShownTo(r *http.Request) bool {
	return l == "everyone" || l != "nobody" && isLoopback(r.RemoteAddr) && !isProxied(r)
}

// isProxied looks for the traces that a proxy leaves, since one on this machine connects from loopback on behalf of anybody.
func isProxied(r *http.Request) bool {
	// No browser speaks HTTP/1.0, but nginx long did by default, and it adds no header unless it is told to.
	if !isLoopback(r.Host) || !r.ProtoAtLeast(1, 1) {
		return true
	}
	for name, values := range r.Header {
		switch name = strings.ToLower(name); {
		case name == "via", strings.Contains(name, "forwarded"), strings.HasSuffix(name, "-ip"), strings.HasPrefix(name, "x-envoy-"):
			return true
		case name == "referer", name == "origin":
			if page, err := url.Parse(values[0]); err != nil || !isLoopback(page.Host) {
				return true
			}
		}
	}
	return false
}

// isLoopback takes a host with or without a port.
func isLoopback(address string) bool {
	host := (&url.URL{Host: address}).Hostname()
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}
