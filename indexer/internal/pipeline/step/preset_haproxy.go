package step

import "github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/layout"

var haproxyLog = &Regex{
	Patterns: []string{
		`^(?:` + haproxyHeader + `)?(?P<message>(?:` + haproxyTraffic + `|` + haproxyConnect + `|` + haproxyNotice + `)(?s:.*))`,
		// Traffic in a format of the user's own begins with no letter as a rule, and is better flagged than left without fields.
		`^` + haproxyHeader + `(?P<message>[A-Za-z](?s:.*))`,
	},
	TimeFormat: []string{"dd/MMM/yyyy:HH:mm:ss.SSS", "%b %e %T%.f", "iso8601"},
}

const (
	// haproxyHeader is syslog's, as HAProxy sends it or a daemon writes it. The time of the request replaces its time.
	haproxyHeader = `(?:<(?P<log.syslog:priority>\d{1,3})>(?:1 )?)?(?P<@timestamp>[A-Z][a-z]{2} [ \d]\d \d\d:[\d:.]+|\d{4}-\d\d-\d\dT\S+) ` +
		`(?:(?P<log.syslog.hostname>[^\s\[]*[^\s:\[]) )?(?P<log.syslog.appname>[^\s\[:]+)` +
		`(?:(?:\[(?P<log.syslog.procid>\d+)\])?:| (?P<log.syslog.procid>\d+) - -) `

	// haproxyClient always has a port, and no brackets around an IPv6 address.
	haproxyClient  = `(?P<source.address:address>\S+):(?P<source.port:long>\d+)`
	haproxyTraffic = haproxyClient + ` \[(?P<@timestamp>\d\d/\w{3}/[\d:.]+)\] (?P<haproxy.frontend>[^\s/~]+)~?` +
		`(?: (?P<haproxy.backend>[^\s/]+)/(?:<NOSRV>|(?P<haproxy.server>\S+)) (?:` + haproxyHTTP + `|` + haproxyTCP + `)|/(?P<haproxy.bind>\S+): )`

	// A timer is -1 if its stage was never reached. Option logasap puts a plus before the totals, and a redispatch before the retries.
	haproxyWaits = `(?:-1|(?P<haproxy.time.queue_ms:long>\d+))/(?:-1|(?P<haproxy.time.connect_ms:long>\d+))/`
	haproxyTotal = `(?:-1|\+?(?P<event.duration:milliseconds>\d+)) `
	haproxyLoad  = `(?P<haproxy.connections.active:long>\d+)/(?P<haproxy.connections.frontend:long>\d+)/(?P<haproxy.connections.backend:long>\d+)/` +
		`(?P<haproxy.connections.server:long>\d+)/\+?(?P<haproxy.retries:long>\d+) (?P<haproxy.queue.server:long>\d+)/(?P<haproxy.queue.backend:long>\d+)`
	haproxyTCP = haproxyWaits + haproxyTotal + `\+?(?P<destination.bytes:long>\d+) (?P<haproxy.termination_state>\S\S) ` + haproxyLoad
	// haproxyHTTP may lose its closing quote, since HAProxy cuts lines at 1,024 bytes. One pair of braces may hold
	// the request's headers or the response's, so the captures stay as they are written.
	haproxyHTTP = `(?:-1|(?P<haproxy.time.request_ms:long>\d+))/` + haproxyWaits + `(?:-1|(?P<haproxy.time.response_ms:long>\d+))/` + haproxyTotal +
		`(?:-1|(?P<http.response.status_code:long>\d+)) \+?(?P<http.response.bytes:long>\d+) \S+ \S+ (?P<haproxy.termination_state>\S{4}) ` + haproxyLoad +
		`(?: (?P<haproxy.captured_headers>\{[^}]*\}(?: \{[^}]*\})?))? "` + layout.Request + `(?:"|$)` +
		`(?: \S+ (?:-|(?P<tls.client.server_name>[^\s/]+))/TLSv(?P<tls.version>[\d.]+)/(?P<tls.cipher>\S+))?`

	// haproxyConnect is the format of a proxy that has neither httplog nor tcplog.
	haproxyConnect = `Connect from ` + haproxyClient + ` to (?P<destination.address:address>\S+):(?P<destination.port:long>\d+) \((?P<haproxy.frontend>[^\s/]+)/`
	haproxyNotice  = `\[(?P<log.level>[A-Z]+)\] +(?:\d+/\d+ )?\((?P<process.pid:long>\d+)\) : |` +
		`(?:(?:Backup )?Server|(?:Health|Agent) check for (?:backup )?server) (?P<haproxy.backend>[^\s/]+)/(?P<haproxy.server>\S+) |` +
		`(?:Proxy|backend|Stopping|Pausing|Enabling) `
)
