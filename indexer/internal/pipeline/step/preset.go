package step

import (
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/pattern"
	"github.com/tailrace-logs/tailrace/internal/config"
)

// Preset is a step that needs no more than its name.
type Preset string

// The presets are built-in rules, so changing one takes a new version of those; see package builtintest.
var presets = map[string]spec{
	"nginx_access": accessLog, "apache_access": accessLog, "nginx_error": nginxErrorLog, "apache_error": apacheErrorLog,
	"haproxy": haproxyLog, "postgresql": postgresqlLog, "mysql_slow": mysqlSlowLog, "spring_boot": springBootLog, "klog": klogLog,
	"w3c": extendedLog, "iis": extendedLog,
	"json": &JSON{}, "logfmt": &Logfmt{}, "syslog": &Syslog{}, "level": &Level{}, "user_agent": &UserAgent{},
}

func (p Preset) compile(b *builder) (action, error) {
	if known := presets[string(p)]; known != nil {
		return known.compile(b)
	}
	return nil, config.Unknown("preset", string(p), sortedKeys(presets))
}

// laterLines describes the lines of an event that look like its first.
type laterLines struct {
	line  string
	after string // what the previous line must match; "" for any
}

func (l laterLines) compile() func(line []byte, previous func() []byte) bool {
	later, after := pattern.MustCompile(l.line), pattern.MustCompile(l.after)
	return func(line []byte, previous func() []byte) bool {
		return later.Match(line) && (l.after == "" || after.Match(previous()))
	}
}
