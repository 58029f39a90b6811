package layout

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/timestamp"
)

// Request matches an HTTP request line, or whatever a client sent instead.
const Request = `(?:(?P<http.request.method>[A-Z_-]+) (?P<url.original>.+?) HTTP/(?P<http.version>[\d.]+)|-|(?P<http.request.line>.*?))`

// variables are nginx's that have a name in the Elastic Common Schema, or a type.
var variables = map[string]string{
	"remote_addr": "source.address:address", "remote_port": "source.port:long", "remote_user": "user.name",
	"status": "http.response.status_code:long", "body_bytes_sent": "http.response.body.bytes:long",
	"bytes_sent": "http.response.bytes:long", "request_length": "http.request.bytes:long", "request_id": "http.request.id",
	"http_referer": "http.request.referrer", "http_user_agent": "user_agent.original", "request_method": "http.request.method",
	"request_uri": "url.original", "uri": "url.path", "args": "url.query", "query_string": "url.query", "scheme": "url.scheme",
	"host": "url.domain", "server_name": "server.domain", "server_addr": "server.address", "server_port": "server.port:long",
	"pid": "process.pid:long", "ssl_cipher": "tls.cipher", "request_time": "nginx.request_time:double",
	"connection": "nginx.connection:long", "connection_requests": "nginx.connection_requests:long",
}

var (
	nginxTimes = map[string]timestamp.Format{"time_local": timestamp.CommonLog, "time_iso8601": timestamp.ISO8601, "msec": timestamp.Epoch}
	nginxPart  = regexp.MustCompile(`\$(\w+)|\$\{(\w+)\}|[^$]+|\$`)
	directive  = regexp.MustCompile(`^\s*(?:log_format\s+\S+\s+(?:escape=\w+\s+)?)?((?:'[^']*'\s*)+);?\s*$`)
	quoted     = regexp.MustCompile(`'([^']*)'\s*`)
)

// nginx takes a format, or the whole log_format directive with its quoted parts.
func nginx(format string) (pieces []piece) {
	if m := directive.FindStringSubmatch(format); m != nil {
		format = quoted.ReplaceAllString(m[1], "$1")
	}
	for _, m := range nginxPart.FindAllStringSubmatch(format, -1) {
		name := m[1] + m[2]
		switch {
		case name == "":
			pieces = append(pieces, piece{text: strings.ReplaceAll(m[0], `\t`, "\t")})
		case name == "request":
			pieces = append(pieces, piece{pattern: Request})
		case nginxTimes[name] != nil:
			pieces = append(pieces, piece{time: nginxTimes[name]})
		default:
			pieces = append(pieces, piece{pattern: nginxValue(name)})
		}
	}
	return pieces
}

// forwardedFor has an address for each proxy passed.
const forwardedFor = `(?:[^\s,]+, )*.*?`

// optional leaves out the dash that stands for no value.
func optional(field, value string) string { return `(?:-|(?P<` + field + `>` + value + `))` }

func nginxValue(name string) string {
	field, value := cmp.Or(variables[name], "nginx."+name), anything
	switch {
	case strings.HasSuffix(field, ":long") || strings.HasSuffix(field, ":double"):
		value = `[\d.]*`
	case strings.HasSuffix(field, ":address"):
		value = word
	case strings.HasSuffix(name, "x_forwarded_for"):
		value = forwardedFor
	case strings.HasPrefix(name, "upstream_") && !strings.HasPrefix(name, "upstream_http_"):
		value = `(?:\S+(?:, | : ))*\S*?` // one for each server tried
	}
	return optional(field, value)
}
