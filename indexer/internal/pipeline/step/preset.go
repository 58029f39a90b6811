package step

import (
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/layout"
	"github.com/tailrace-logs/tailrace/internal/config"
)

// Preset is a step that needs no more than its name.
type Preset string

const (
	quotedText = `[^"\\]*(?:\\.[^"\\]*)*`
	// access is the common and combined formats, with Apache's virtual host or nginx's forwarded-for list.
	access = `^(?:(?P<url.domain>[\w.-]+):(?P<server.port:long>\d+) )?(?P<source.address:address>[^\s,-][^\s,]*)(?:, ?[^\s,]+)* \S+ (?:-|""|(?P<user.name>[^\[]+?)) ` +
		`\[(?P<@timestamp>[^\]]+)\] "` + layout.Request + `" (?:-|(?P<http.response.status_code:long>\d+)) (?:-|(?P<http.response.body.bytes:long>\d+))` +
		`(?: "(?:-|(?P<http.request.referrer>` + quotedText + `))" "(?:-|(?P<user_agent.original>` + quotedText + `))"` +
		`(?: "(?:-|(?P<http.request.forwarded_for>[^"]*))")?)?(?: |$)`

	nginxError = `^(?P<@timestamp>\d{4}/\d\d/\d\d \d\d:\d\d:\d\d) \[(?P<log.level>\w+)\] (?P<process.pid:long>\d+)#(?P<process.thread.id:long>\d+): ` +
		`(?:\*(?P<nginx.connection:long>\d+) )?(?P<message>(?s:.*?)(?:, client: (?P<source.address:address>[^,]+), server: (?P<server.domain>[^,]*)` +
		`(?:, request: "` + layout.Request + `"(?:,|$))?(?s:.*))?)$`

	// springBoot has Sleuth's brackets after the level, or Boot 3's application, group and correlation id around the thread.
	springBoot = `^(?P<@timestamp>\d{4}-\d\d-\d\d[T ]\S+) +(?P<log.level>\w+) ` +
		`(?:\[(?P<service.name>[^,\]]*),(?P<trace.id>\w*),(?P<span.id>\w*)[^\]]*\] )?(?P<process.pid:long>\d+) --- ` +
		`(?:\[(?P<service.name>[^\]]+)\] (?:\[[^\]]+\] )??)??\[ *(?P<process.thread.name>[^\]]*(?:\][^\s\]]*)*?)\] ` +
		`(?:\[(?:(?P<trace.id>[\da-fA-F]{8,})-(?P<span.id>[\da-fA-F]{8,})| {16,})\] )?(?P<log.logger>\S+) +:(?: |$)(?P<message>(?s:.*))`

	apacheError = `^\[(?P<@timestamp>\w{3} \w{3} [ \d]\d [\d:.]+ \d{4})\] \[(?:(?P<apache.module>[\w-]*):)?(?P<log.level>\w+)\] ` +
		`(?:\[pid (?P<process.pid:long>\d+)(?::tid (?P<process.thread.id:long>\d+))?\] )?` +
		`(?:\[(?:client|remote) (?P<source.address:address>::1|[^\]]+?)(?::(?P<source.port:long>\d+))?\] )?(?P<message>(?:(?P<error.code>AH\d+): )?(?s:.*))`
)

// The presets are built-in rules, so changing one takes a new version of those; see package builtintest.
var (
	accessLog = &Regex{Patterns: []string{access}, TimeFormat: []string{"dd/MMM/yyyy:HH:mm:ss Z"}}
	presets   = map[string]spec{
		"nginx_access": accessLog, "apache_access": accessLog,
		"nginx_error":  &Regex{Patterns: []string{nginxError}, TimeFormat: []string{"yyyy/MM/dd HH:mm:ss"}, start: `^\d{4}/\d\d/\d\d `},
		"apache_error": &Regex{Patterns: []string{apacheError}, start: `^\[\w{3} \w{3} |^AH\d+: `},
		"spring_boot":  &Regex{Patterns: []string{springBoot}, start: `^(?:\x1b\[[\d;]*m)*\d{4}-\d\d-\d\d[T ]\d\d:`},
		"json":         &JSON{}, "logfmt": &Logfmt{}, "syslog": &Syslog{}, "level": &Level{}, "user_agent": &UserAgent{},
	}
)

func (p Preset) compile(b *builder) (action, error) {
	if known := presets[string(p)]; known != nil {
		return known.compile(b)
	}
	return nil, config.Unknown("preset", string(p), sortedKeys(presets))
}
