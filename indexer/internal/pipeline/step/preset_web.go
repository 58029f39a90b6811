package step

import "github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/layout"

var (
	accessLog      = &Regex{Patterns: []string{access}, TimeFormat: []string{"dd/MMM/yyyy:HH:mm:ss Z"}}
	nginxErrorLog  = &Regex{Patterns: []string{nginxError}, TimeFormat: []string{"yyyy/MM/dd HH:mm:ss"}, start: `^\d{4}/\d\d/\d\d `}
	apacheErrorLog = &Regex{Patterns: []string{apacheError, apacheStartError}, start: `^\[\w{3} \w{3} |^AH\d+: `}
)

const (
	quotedText = `[^"\\]*(?:\\.[^"\\]*)*`
	// access is the common and combined formats, with Apache's virtual host or nginx's forwarded-for list.
	access = `^(?:(?P<url.domain>[\w.-]+):(?P<server.port:long>\d+) )?(?P<source.address:endpoint>[^\s,-][^\s,]*)(?:, ?[^\s,]+)* \S+ (?:-|""|(?P<user.name>[^\[]+?)) ` +
		`\[(?P<@timestamp>[^\]]+)\] "` + layout.Request + `" (?:-|(?P<http.response.status_code:long>\d+)) (?:-|(?P<http.response.body.bytes:long>\d+))` +
		`(?: "(?:-|(?P<http.request.referrer>` + quotedText + `))" "(?:-|(?P<user_agent.original>` + quotedText + `))"` +
		`(?: "(?:-|(?P<http.request.forwarded_for>[^"]*))")?)?(?: |$)`

	nginxError = `^(?P<@timestamp>\d{4}/\d\d/\d\d \d\d:\d\d:\d\d) \[(?P<log.level>\w+)\] (?P<process.pid:long>\d+)#(?P<process.thread.id:long>\d+): ` +
		`(?:\*(?P<nginx.connection:long>\d+) )?(?P<message>(?s:.*?)(?:, client: (?P<source.address:address>[^,]+), server: (?P<server.domain>[^,]*)` +
		`(?:, request: "` + layout.Request + `"(?:,|$))?(?s:.*))?)$`

	// apacheClient has a port since Apache 2.4, and no brackets around an IPv6 address. So after a pid, which
	// 2.2 does not log, the last number is the port even where the address could have ended with it.
	apacheClient      = `\[(?:client|remote) (?:(?P<source.address:address>[^\[\]]*[^\]:]):(?P<source.port:long>\d+)|(?P<source.address:endpoint>\S+))\] `
	apacheOlderClient = `\[client (?P<source.address:endpoint>\S+)\] `
	// apacheCause is the source line and the system's error, which come before the client. They stay in the message.
	apacheCause = `(?:(?P<log.origin.file.name>[\w.-]+)\((?P<log.origin.file.line:long>\d+)\): )?` +
		`(?:\((?:[A-Z]+ )?(?P<apache.errno:long>-?\d+)\)[^\[\n]*?: )?`
	apacheError = `^\[(?P<@timestamp>\w{3} \w{3} [ \d]\d [\d:.]+ \d{4})\] \[(?:(?P<apache.module>[\w-]*):)?(?P<log.level>\w+)\] ` +
		`(?:\[pid (?P<process.pid:long>\d+)(?::tid (?P<process.thread.id:long>\d+))?\] (?:` + apacheClient + `)?|` + apacheOlderClient + `)?` +
		`(?P<message>` + apacheCause + `(?:` + apacheClient + `)?(?:(?P<error.code>AH\d+): )?` +
		`(?:.*, referer:? (?P<http.request.referrer>\S+)(?m:$))?(?s:.*))`
	// apacheStartError is what Apache writes before it has opened its log.
	apacheStartError = `^` + apacheCause + `(?P<error.code>AH\d+): `
)
