package layout

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/timestamp"
)

// apacheVariables are the directives of Apache's LogFormat and Tomcat's access log that nginx has a variable for.
var apacheVariables = map[string]string{
	"h": "remote_addr", "a": "remote_addr", "{c}a": "remote_addr", "{remote}a": "remote_addr", "{remote}p": "remote_port", "u": "remote_user",
	"s": "status", "b": "body_bytes_sent", "B": "body_bytes_sent", "O": "bytes_sent", "m": "request_method", "U": "uri",
	"v": "host", "V": "host", "{host}i": "host", "A": "server_addr", "p": "server_port", "{canonical}p": "server_port", "{local}p": "server_port",
	"P": "pid", "{pid}P": "pid", "L": "request_id", "{referer}i": "http_referer", "{user-agent}i": "http_user_agent",
}

// apachePatterns are the other directives that take no name.
var apachePatterns = map[string]string{
	"r": Request,
	"l": `\S+`,
	"q": `(?:\?(?P<url.query>\S*)|-)?`,
	"H": `(?:HTTP/(?P<http.version>[\d.]+)|\S*?)`,
	"I": `(?:-|(?P<http.request.bytes:long>\d+)|(?P<process.thread.name>.*?))`, // Apache's, or Tomcat's
	"S": `(?:-|(?P<apache.session_or_bytes>\S*?))`,

	"D": optional("apache.time_taken:long", `\d+`), "T": optional("apache.time_taken_s:double", `[\d.]+`),
	"{s}T": optional("apache.time_taken_s:double", `[\d.]+`), "{ms}T": optional("apache.time_taken_ms:long", `\d+`),
	"{us}T": optional("apache.time_taken_us:long", `\d+`), "F": optional("apache.time_to_commit_ms:long", `\d+`),
	"f": optional("file.path", anything), "R": optional("apache.handler", word), "X": optional("apache.connection_status", `[X+]`),
	"k": optional("apache.keepalive_requests:long", `\d+`), "{tid}P": optional("process.thread.id:long", `\d+`),
	"{x-forwarded-for}i": optional("http.request.forwarded_for", forwardedFor),
}

// apacheGroups are the objects for the directives that take a name, as %{Accept}i does.
var apacheGroups = map[string]string{
	"i": "request_header", "o": "response_header", "C": "cookie", "c": "cookie", "e": "env", "n": "note",
	"r": "attribute", "s": "session", "x": "ssl",
}

const commonLog = `%h %l %u %t "%r" %s %b`

var (
	apacheNames     = map[string]string{"common": commonLog, "combined": commonLog + ` "%{Referer}i" "%{User-Agent}i"`}
	apachePart      = regexp.MustCompile(`%[<>!,\d]*(?:\{([^}]*)\})?[<>]?([A-Za-z])|%%|[^%]+|%`)
	apacheDirective = regexp.MustCompile(`^\s*LogFormat\s+"((?:[^"\\]|\\.)*)"(?:\s+\S+)?\s*$`)
	apacheEscapes   = strings.NewReplacer(`\"`, `"`, `&quot;`, `"`, `\t`, "\t", `\\`, `\`)
)

// apache takes a format, its name, or the whole LogFormat directive.
func apache(format string) (pieces []piece, err error) {
	if m := apacheDirective.FindStringSubmatch(strings.ReplaceAll(format, "\\\n", "")); m != nil {
		format = m[1]
	}
	for _, m := range apachePart.FindAllStringSubmatch(apacheEscapes.Replace(cmp.Or(apacheNames[format], format)), -1) {
		text, name, letter := m[0], m[1], m[2]
		key := letter
		if name != "" {
			key = "{" + strings.ToLower(name) + "}" + letter
		}
		switch {
		case letter == "":
			pieces = append(pieces, piece{text: strings.Replace(text, "%%", "%", 1)})
		case key == "t":
			pieces = append(pieces, piece{text: "["}, piece{time: timestamp.CommonLog}, piece{text: "]"})
		case letter == "t":
			time, err := apacheTime(name)
			if err != nil {
				return nil, err
			}
			pieces = append(pieces, piece{time: time})
		case apacheVariables[key] != "":
			pieces = append(pieces, piece{pattern: nginxValue(apacheVariables[key])})
		case apachePatterns[key] != "":
			pieces = append(pieces, piece{pattern: apachePatterns[key]})
		case name != "":
			field := "apache." + cmp.Or(apacheGroups[letter], "other") + "." + fieldKey(strings.ToLower(name))
			pieces = append(pieces, piece{pattern: optional(field, anything)})
		default:
			return nil, fmt.Errorf("%s is no directive of Apache's or Tomcat's access log; write a module's own as %%{name}e, or give the layout's syntax", text)
		}
	}
	return joinTimes(pieces), nil
}

var apacheTimes = map[string]string{"sec": "unix", "msec": "unix_ms", "usec": "unix_us", "msec_frac": "%f", "usec_frac": "%f"}

// apacheTime takes Apache's strftime format or Tomcat's Java pattern.
func apacheTime(format string) (timestamp.Format, error) {
	format = strings.TrimPrefix(strings.TrimPrefix(format, "begin:"), "end:")
	return timestamp.Compile(cmp.Or(apacheTimes[format], format))
}
