package pipeline

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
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
