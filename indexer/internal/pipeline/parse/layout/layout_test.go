package layout

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/pattern"
)

// The layouts are of the kinds that well-known programs ship with.
var samples = []struct{ layout, line, want string }{
	{`[%d{ISO8601}][%-5p][%-25c{1.}] [%node_name]%marker %m%consoleException%n`, "[2026-12-01T08:00:00,123][INFO ][o.e.n.Node               ] [n1] [logs] started",
		"2026-12-01T08:00:00,123|INFO|o.e.n.Node|n1|[logs] started"},
	{`%clr(%d{${DATE:-yyyy-MM-dd'T'HH:mm:ss.SSSXXX}}){faint} %clr(${LEVEL:-%5p}) %clr(${PID:- }){magenta} %clr(---){faint} %clr([%15.15t]){faint} %clr(%-40.40logger{39}){cyan} %clr(:){faint} %m%n${EX:-%wEx}`,
		"2026-12-01T08:00:00.123Z  INFO 42 --- [           main] a.B      : up", "2026-12-01T08:00:00.123Z|INFO|main|a.B|up"},
	{`%d{yy/MM/dd HH:mm:ss} %p %c{1}: %m%n%ex`, "26/12/01 08:00:00 WARN Utils: a: b", "26/12/01 08:00:00|WARN|Utils|a: b"},
	{`%-4r [%t] %-5p %c %x - %m%n`, "7    [main] INFO  a.B  - up", "7|main|INFO|a.B|up"},
	{`%-5level [%thread] %date{ISO8601} %F:%L - %msg%n`, "INFO  [Flush:1] 2026-12-01 08:00:00,123 A.java:9 - up", "INFO|Flush:1|2026-12-01 08:00:00,123|A.java|9|up"},
	{`%d{ISO8601} [myid:%X{myid}] - %-5p [%t:%C{1}@%L] - %m%n`, "2026-12-01 08:00:00,123 [myid:1] - INFO  [Peer[id=1]/0.0.0.0:2181:Leader@463] - up",
		"2026-12-01 08:00:00,123|1|INFO|Peer[id=1]/0.0.0.0:2181|Leader|463|up"},
	{`%.-1level %d{UNIX_MILLIS} %-12([%thread]) %replace(%msg){'\d{16}', 'X'}%n`, "W 1796112000123 [main]       up", "W|1796112000123|main|up"},
	{`%d %5p | %t | %-20logger{20} | %m%n`, "2026-12-01 08:00:00,123 DEBUG | a b | a.B                  | x | y", "2026-12-01 08:00:00,123|DEBUG|a b|a.B|x | y"},
	{`%-d{yyyy-MM-dd HH:mm:ss} [%tid] %p %m%n`, "2026-12-01 08:00:00 [TID:a.1] INFO up", "2026-12-01 08:00:00|a.1|INFO|up"},
	{`%d %-5p %X{user} %m%n`, "2026-12-01 08:00:00,123 INFO   is up", "2026-12-01 08:00:00,123|INFO|is up"},
	{`%d --- %applicationName[%15.15t] %m%n`, "2026-12-01 08:00:00,123 --- [shop] [           main] up", "2026-12-01 08:00:00,123|shop|main|up"},
	{`%d --- %esb(){APP}%esb{GROUP}[%15.15t] %m%n`, "2026-12-01 08:00:00,123 --- [shop] [           main] up", "2026-12-01 08:00:00,123|main|up"},
	{`%p %d %m%n`, "BILLING 2026-12-01 08:00:00,123 up", "BILLING|2026-12-01 08:00:00,123|up"},
	{`%(levelname)-5.5s [%(name)s] %(message)s`, "WARNI [alembic] up", "WARNI|alembic|up"},
	{`${asctime} ${levelname} ${message}`, "2026-12-01 08:00:00,123 INFO up", "2026-12-01 08:00:00,123|INFO|up"},
	{`{asctime} {levelname:<8} {name}: {message}`, "2026-12-01 08:00:00,123 INFO     a.b: up", "2026-12-01 08:00:00,123|INFO|a.b|up"},
	{`%(levelname)s:%(name)s:%(message)s`, "WARNING:root:a:b", "WARNING|root|a:b"},
}

func TestLayoutsReadTheirLines(t *testing.T) {
	for _, c := range samples {
		l, err := Compile(c.layout, "", "")
		if err != nil {
			t.Fatalf("%s: %v", c.layout, err)
		}
		event, start := pattern.MustCompile(l.Event), pattern.MustCompile(l.Start)
		bounds, found := event.Find([]byte(c.line), nil)
		var got []string
		for group, name := range event.Names() {
			if found && name != "" && bounds[2*group] < bounds[2*group+1] {
				got = append(got, c.line[bounds[2*group]:bounds[2*group+1]])
			}
		}
		if strings.Join(got, "|") != c.want {
			t.Errorf("%s: got %q", c.layout, got)
		}
		if !start.Match([]byte(c.line)) || start.Match([]byte("KeyError: a: b")) || start.Match([]byte("\tat a.B.c(B.java:1)")) {
			t.Errorf("%s: first lines are not told by %s", c.layout, l.Start)
		}
	}
}

func FuzzCompile(f *testing.F) {
	for _, c := range samples {
		f.Add(c.layout)
	}
	f.Add(`log_format a '$remote_addr [$time_local] ' '"$request" ${x}y';`)
	f.Fuzz(func(t *testing.T, format string) {
		if l, err := Compile(format, "", ""); err == nil && utf8.ValidString(format) && len(format) < 500 {
			for _, source := range []string{l.Event, l.Start} {
				if _, err := pattern.Compile(source); err != nil {
					t.Fatalf("%s: %v", source, err)
				}
			}
		}
	})
}
