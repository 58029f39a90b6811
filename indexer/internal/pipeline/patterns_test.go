package pipeline

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/internal/config"
)

// patternCase is an event, and the fields that steps must give it as "name=value|name=value". A missing field is <nil>.
type patternCase struct{ steps, text, want string }

func (c patternCase) check(t *testing.T, set *Set) {
	t.Helper()
	var document any
	text := bind(t, set, "app").document(c.text)
	if err := json.Unmarshal([]byte(text), &document); err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(c.want, "error.message=") {
		c.want += "|error.message=<nil>"
	}
	for pair := range strings.SplitSeq(c.want, "|") {
		name, want, _ := strings.Cut(pair, "=")
		value := document
		for key := range strings.SplitSeq(name, ".") {
			object, _ := value.(map[string]any)
			value = object[key]
		}
		if got := fmt.Sprint(value); got != want {
			t.Errorf("%s on %q: %s is %q, not %q", c.steps, c.text, name, got, want)
		}
	}
}

func checkPatterns(t *testing.T, cases []patternCase) {
	t.Helper()
	for _, c := range cases {
		c.check(t, load(t, "[{steps: ["+c.steps+"]}]", Options{}))
	}
}

func TestSyslogOfDevices(t *testing.T) {
	checkPatterns(t, []patternCase{
		{"syslog", "Nov 28 06:43:28 2025 sw-lab sshd[12]: accepted key", "@timestamp=2025-11-28T06:43:28.000Z|log.syslog.hostname=sw-lab"},
		{"syslog", "<166>Dec 01 2026 09:33:47 fw1 : %ASA-6-302013: Built", "@timestamp=2026-12-01T09:33:47.000Z|log.syslog.hostname=fw1|log.level=info"},
		{"syslog, logfmt", `<189>date=2026-12-01 time=15:44:14 devname="fw-a"`, "log.syslog.priority=189|devname=fw-a|log.syslog.hostname=<nil>"},
		{"syslog", "000079: *Dec  1 08:00:00: %LINK-3-UPDOWN: up", "event.sequence=79|log.level=err|log.syslog.priority=<nil>|message=up"},
		{"syslog", "Dec  1 08:00:00 box daemon.warn ntpd[3]: late", "log.syslog.facility.code=3|log.level=warning|log.syslog.appname=ntpd"},
		{"syslog", `<14>1 - h a - - [o ip="a" n="1" ip="b"][o ip="c"] up`, "log.syslog.structured_data.o.ip=[a b c]|log.syslog.structured_data.o.n=1"},
		{"syslog", "plain", "error.message=step 1 (syslog): the text begins with neither a syslog priority nor a time"},
	})
}

func TestTimesInOtherLanguages(t *testing.T) {
	checkPatterns(t, []patternCase{
		{"layout: '%d{dd-MMM-yyyy HH:mm:ss.SSS} %p [%t] %m%n'", "15-Dez-2026 18:54:42.585 INFO [main] up", "@timestamp=2026-12-15T18:54:42.585Z"},
		{"layout: '%d{dd-MMM-yyyy HH:mm:ss.SSS} %p [%t] %m%n'", "15-févr.-2026 18:54:42.585 INFO [main] up", "@timestamp=2026-02-15T18:54:42.585Z"},
		{"layout: '%d{yyyyMMdd-HH:mm:ss:SSS}|%c|%m%n'", "20261223-22:15:29:8|Step|up", "@timestamp=2026-12-23T22:15:29.008Z"},
		{"timestamp: message", "15-paź-2026 18:54:42", "@timestamp=2026-10-15T18:54:42.000Z"},
	})
}

func TestLayoutsOfOtherPrograms(t *testing.T) {
	const (
		access = `192.0.2.7 - ann [01/Dec/2026:09:00:00 +0100] "GET /a?b=1 HTTP/1.1" 404 -`
		eight  = "@timestamp=2026-12-01T08:00:00.000Z|"
	)
	checkPatterns(t, []patternCase{
		{`layout: '%d{yyyy-MM-dd HH:mm:ss,SSS} %-5p [%c] (%t) %s%e%n'`, "2026-12-01 08:00:00,000 WARN  [org.keycloak.events] (pool 1) a (b): c\n\tat a.B",
			eight + "log.logger=org.keycloak.events|process.thread.name=pool 1|message=a (b): c\n\tat a.B"},
		{`layout: '%z{GMT+1}%K{level}%d %h %N[%i] %-5p [%c{3.}] (%t) %s%E%n'`, "\x1b[0m2026-12-01 09:00:00,000 web-1 run.jar[42] INFO  [a.B] (main) up",
			eight + "host.hostname=web-1|process.name=run.jar|process.pid=42|message=up"},

		{`layout: '%h %l %u %t "%r" %s %b'`, access, eight + "source.ip=192.0.2.7|user.name=ann|url.original=/a?b=1|http.response.status_code=404|http.response.body=<nil>"},
		{`layout: '%h %l %u %t &quot;%r&quot; %s %b %D %I'`, access + " 17 exec-1", "apache.time_taken=17|process.thread.name=exec-1"},
		{`layout: combined`, access + ` "-" "curl \"8\""`, `user_agent.original=curl \"8\"|http.request.referrer=<nil>`},
		{`layout: 'LogFormat "%v:%p %h %l %u %t \"%r\" %>s %O \"%{X-Id}i\"" mine'`, "shop.example:443 " + access + ` "a b"`,
			"url.domain=shop.example|server.port=443|apache.request_header.x-id=a b"},
		{`layout: '%{X-Forwarded-For}i [%{%d/%b/%Y %T}t.%{msec_frac}t %{%z}t] %m %U%q %H %>s'`, "10.0.0.1, 10.0.0.2 [01/Dec/2026 09:00:00.000 +0100] GET /a-b?c HTTP/2.0 200",
			eight + "http.request.forwarded_for=10.0.0.1, 10.0.0.2|url.path=/a-b|url.query=c|http.version=2.0"},
		{`layout: '%a %{yyyy-MM-dd HH:mm:ss}t %s'`, "::1 2026-12-01 08:00:00 200", eight + "source.ip=::1"},

		{`layout: '%1$tF %1$tT %4$s %5$s%6$s%n'`, "2026-12-01 08:00:00 SEVERE failed\njava.io.IOException", eight + "log.level=SEVERE|message=failed\njava.io.IOException"},
		{`layout: '%1$tb %1$td, %1$tY %1$tl:%1$tM:%1$tS %1$Tp %2$s%n%4$s: %5$s%6$s%n'`, "Dez. 01, 2026 8:00:00 PM shop.Cart add\nWARNUNG: leer",
			"@timestamp=2026-12-01T20:00:00.000Z|log.origin.class=shop.Cart|log.origin.function=add|log.level=WARNUNG|message=leer"},
		{`layout: '[%1$tF %<tT.%<tL %<tz] [%4$-7s] %3$s %2$s %5$s %n'`, "[2026-12-01 09:00:00.000 +0100] [INFO   ] shop shop.Cart add is up", eight + "log.level=INFO|log.logger=shop|message=is up"},
		{`layout: '%4$s: %5$s [%1$tc]%n'`, "INFO: up [Tue Dec 01 09:00:00 CET 2026]", eight + "message=up"},
	})
}

func TestALayoutKeepsItsOwnVariables(t *testing.T) {
	t.Setenv("PID", "7")
	t.Setenv("WHOLE", "%p %m%n")
	const spring = `%clr(%d{${LOG_DATEFORMAT_PATTERN:-yyyy-MM-dd'T'HH:mm:ss.SSSXXX}}){faint} %clr(${LOG_LEVEL_PATTERN:-%5p}) %clr(${PID:-}){magenta} ` +
		`%clr(--- [%15.15t] ${LOG_CORRELATION_PATTERN:-}){faint}%clr(%-40.40logger{39}){cyan} %clr(:){faint} %m%n${LOG_EXCEPTION_CONVERSION_WORD:-%wEx}`
	const line, fields = "2026-12-01T08:00:00.123Z  INFO 42 --- [           main] a.B      : up", "@timestamp=2026-12-01T08:00:00.123Z|log.logger=a.B|message=up"
	checkPatterns(t, []patternCase{
		{`layout: '%d %p ${PID:- } --- %m%n'`, "2026-12-01 08:00:00,123 INFO 10411 --- hi", "message=hi"},
		{`layout: {pattern: ['%p $${PID} ${APP} %m%n']}`, "INFO 10411 shop hi", "message=hi"},
		{`layout: '%p${GAP:-;}%m%n'`, "INFO;hi", "message=hi"},
		{`{if: 'message == ""', steps: [json], else: [layout: '%p ${PID:- } %m%n']}`, "INFO 10411 hi", "message=hi"},
		{`layout: '${WHOLE}'`, "INFO hi", "message=hi"},
		{`layout: '${levelname} ${message}'`, "INFO hi", "message=hi"},
		{`layout: '%p %m%n', set: {layout: 'a${PID}'}`, "INFO hi", "layout=a7"},
		{`layout: "` + spring + `"`, line, fields},
		{`layout: '` + strings.ReplaceAll(spring, "'", "''") + `'`, line, fields},
		{`layout: '%d{${sys:LOG_DATEFORMAT_PATTERN}} ${LOG_LEVEL_PATTERN:%5p} ${sys:PID} --- [%15.15t] %-40c : %m%n${sys:LOG_EXCEPTION_CONVERSION_WORD}'`, line, fields},
	})
	for layout, remedy := range map[string]string{"%d ${WHOLE}": "write $${WHOLE}", "%d{${TIME}} %m": "write the format in its place"} {
		if err := config.Parse("rules", []byte("pipelines: [{steps: [layout: '"+layout+"']}]"), new(file)); err == nil || !strings.Contains(err.Error(), remedy) {
			t.Errorf("%s: got %v", layout, err)
		}
	}
}
