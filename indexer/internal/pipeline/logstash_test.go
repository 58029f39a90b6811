package pipeline

import (
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/internal/config"
)

func TestGrokReadsWhatLogstashUsersBring(t *testing.T) {
	t.Parallel()
	const pam = "Dec  1 08:00:00 h sshd[1]: pam_unix(sshd:session): session opened for user ann"
	const access = `::1 - - [01/Dec/2026:08:00:02 +0000] "GET / HTTP/1.1" 200 1 "-" `
	for _, c := range []patternCase{
		{`%{NUMBER:x}`, "1.5e-3 s", "x=1.5e-3"},
		{`%{GREEDYDATA}%{NUMBER:x} s`, "took 1.5E+3 s", "x=1.5E+3"},
		{`%{NUMBER:x}%{NOTSPACE}`, "12e4f0", "x=12"},
		{`took %{INT:x}`, "took 12.7", noMatch},
		{`took %{POSINT:x}`, "took 12.7", noMatch},
		{`took %{INT:x}`, "took 12.", "x=12"},
		{`v%{NUMBER:x}`, "v1.2.3", noMatch},
		{`%{TIMESTAMP_ISO8601:@timestamp}`, "2026-12-01 08:00:00+01 up", "@timestamp=2026-12-01T07:00:00.000Z"},
		{`%{CISCO_TAGGED_SYSLOG}`, "<166>Dec 01 2026 09:33:47 fw1 : %ASA-6-302013: Built", "host.hostname=fw1|@timestamp=2026-12-01T09:33:47.000Z"},
		{`%{COMBINEDAPACHELOG}`, access + `"a \"b\" c"`, `user_agent.original=a \"b\" c`},
		{`%{COMBINEDAPACHELOG}`, access + `"a\\" "more"`, `user_agent.original=a\\`},
		{`%{IPTABLES}`, "IN=eth0 OUT= MAC=00:11:22:33:44:55:66:77:88:99:aa:bb:08:00 SRC=192.0.2.1 DST=10.0.0.1 LEN=60 TOS=0x00 PREC=0x00 TTL=50 ID=1 DF " +
			"PROTO=TCP SPT=1 DPT=22 WINDOW=1 RES=0x00 SYN URGP=0", "source.mac=66:77:88:99:aa:bb|destination.port=22"},
		{`%{SYSLOGPAMSESSION}`, pam, "user.name=ann|message=" + pam},
		{`^%{INT:n} %{DATA:x}`, "1 two words\nmore", "x=two words"},
		{`(?<[a][b]>\h{,3})(?#why) (?<c>\w+)\Z`, "a1f x", "a.b=a1f|c=x"},
	} {
		c.steps = "grok: '" + c.steps + "'"
		c.check(t, load(t, "[{steps: ["+c.steps+"]}]", Options{}))
	}
}

func TestKVKeepsNestedBracketsAndQuotedKeys(t *testing.T) {
	trySteps(t, []stepCase{
		{"kv", "a=(x (y) z) b=[1, [2]] c=1", "[a:x (y) z b:1, [2] c:1]"},
		{"kv", "a=(x ( y) b=(p q)", "[a:x ( y b:p q]"},
		{"kv", `"my key"=1 "just words" b=2`, "[b:2 my key:1]"},
		{"{kv: {field_split: ',', value_split: ':'}}", `"a:b": 1, "c,d": 2`, "[a:b:1 c,d:2]"},
		{"{kv: {spaces_in_values: true}}", "src=10.0.0.1 text=two more words act= n=1", "[act: n:1 src:10.0.0.1 text:two more words]"},
	})
}

func TestRedactFindsSecretsOfFormsStatementsAndEdits(t *testing.T) {
	trySteps(t, []stepCase{
		{"redact: card", "a=4111+1111+1111+1111&b=4111%201111%201111%201111", "[message:a=[REDACTED]&b=[REDACTED]]"},
		{"redact: token", "ALTER USER x PASSWORD 'it''s me' LOGIN", "[message:ALTER USER x PASSWORD '[REDACTED]' LOGIN]"},
		{"redact: token", "create user x identified by 'abc'", "[message:create user x identified by '[REDACTED]']"},
		{"{replace: {pattern: '=', replacement: ' is '}}, redact: token", "password=abc", "[message:[REDACTED]]"},
		{"uppercase: message, redact: token", "a password=abc", "[message:A PASSWORD=[REDACTED]]"},
	})
}

func TestEditsReachIntoObjectsAndMetadata(t *testing.T) {
	trySteps(t, []stepCase{
		{"{kv: {field_split: '&', target: q}}, urldecode: q", "a=x%20y&b=1&b=%262", "[q:map[a:x y b:[1 &2]]]"},
		{"grok: '%{WORD:[@metadata][x]}', set: {y: '{@metadata.x}'}, remove: '@metadata'", "a", "[y:a]"},
	})
}

func TestCSVFindsAHeaderAfterTheFirstLine(t *testing.T) {
	got := documentsFrom(t, "csv: {columns: [a, b], header: true}", "sep=,\nB,\"A\"\n2,1\na,b\n1,2\na,a\n", 0)
	if len(got) != 3 {
		t.Fatalf("got %q", got)
	}
	for _, document := range got[:2] {
		if !strings.Contains(document, `"a":"1"`) || !strings.Contains(document, `"b":"2"`) {
			t.Errorf("got %s", document)
		}
	}
}

func TestDDBesideAMonthIsTheDayOfTheMonth(t *testing.T) {
	const steps = "timestamp: {field: message, keep: true, timezone: UTC, format: yyyy-MM-DD}"
	set := load(t, "[{steps: ["+steps+"]}]", Options{})
	for text := range strings.FieldsSeq("2026-12-01 2026-12-335") {
		patternCase{steps, text, "@timestamp=2026-12-01T00:00:00.000Z"}.check(t, set)
	}
}

func TestHabitsFromOtherShippersAreRefusedWithTheRightWay(t *testing.T) {
	for steps, want := range map[string]string{
		`replace: {pattern: '%{IP}', replacement: x}`:                                              "only the grok step",
		`redact: {pattern: '%{EMAILADDRESS}'}`:                                                     "only the grok step",
		`replace: {pattern: a, replacement: '%{host}'}`:                                            "takes no field's value",
		`timestamp: {field: t, format: 'yyyy-mm-dd HH:mm:ss'}`:                                     "MM is the month",
		`timestamp: {field: t, format: 'yyyy-MM-dd HH:MM:ss'}`:                                     "MM is the month",
		`grok: {pattern: '%{A:a} %{IP:b}', definitions: {A: '(%{INT}'}}`:                           "in the definition of A: bad regexp: missing closing ): `(<INT>`",
		`timestamp: {field: t, locale: de}`:                                                        "leave it out",
		`grok: {match: a}`:                                                                         "use pattern",
		`kv: {field_split_pattern: ' (?=\w+=)'}`:                                                   "spaces_in_values",
		`drop: 'source.ip in ["private"]'`:                                                         "networks have no names",
		`drop: 'clientip contains "10.0.0.0/8"'`:                                                   `clientip in ["10.0.0.0/8"]`,
		`drop: 'a matches "/^x/"'`:                                                                 `write "^x"`,
		`drop: 'membership == "private" or message contains "10.0.0.0/8" or a matches "/x/"'`:      "",
		`timestamp: {field: t, format: [yyyyMMddHHmmssSSS, 'HH:mm dd.MM.yyyy', '%d.%m.%Y %H:%M']}`: "",
	} {
		err := config.Parse("rules", []byte("pipelines: [{steps: [json, "+steps+"]}]"), new(usersFile))
		if (err == nil) != (want == "") || (err != nil && !strings.Contains(err.Error(), want)) {
			t.Errorf("%s: got %v, want %q", steps, err, want)
		}
	}
}

func TestFirewallsThatSplitTheTime(t *testing.T) {
	const line, at = "<189>date=2026-12-01 time=15:44:14 ", "@timestamp=2026-12-01T14:44:14.000Z"
	checkPatterns(t, []patternCase{
		{"syslog, logfmt", line + `devname="fw-a" tz="+0100"`, at + "|date=2026-12-01|time=15:44:14|tz=+0100"},
		{"syslog, kv", line + `timezone="CET"`, at},
		{"syslog, kv", line + "timestamp=1796136254", at},
		{"syslog, kv", "2026-12-01T14:44:14Z fw date=2026-12-01 time=15:44:14", at},
		{"json", `{"date":"2999-12-01","time":"09:00:00"}`, "time=09:00:00"},
		{"kv", "date=12/01/2026 time=15:44:14", "time=15:44:14"},
		{"kv", "date=2026-13-01 time=15:44:14", "error.message=step 1 (kv): no such date or time exists"},
	})
}
