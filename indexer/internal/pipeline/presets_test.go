package pipeline_test

import (
	"slices"
	"strings"
	"testing"
)

func presetRules(preset string) string { return "[{steps: [" + preset + "]}]" }

func TestPresetsReadTheirPrograms(t *testing.T) {
	for preset, names := range map[string]string{
		"haproxy": "haproxy haproxy-syslog", "postgresql": "postgresql postgresql-debian postgresql-india postgresql-offset",
		"mysql_slow": "mysql-slow mariadb-slow", "klog": "klog", "spring_boot": "spring-boot",
		"nginx_access": "nginx-access", "nginx_error": "nginx-error", "apache_access": "apache-access",
	} {
		rules := compileRules(t, presetRules(preset))
		for name := range strings.FieldsSeq(names) {
			p := loadProgram(t, name)
			misses, _ := p.score(p.read(t, rules))
			for _, miss := range misses {
				t.Errorf("%s: %s", preset, miss)
			}
		}
	}
}

// checkFields takes "name=value" pairs with " | " between them.
func checkFields(t *testing.T, where string, got found, want string) {
	t.Helper()
	if got.failure != "" {
		t.Errorf("%s: %s", where, got.failure)
	}
	for pair := range strings.SplitSeq(want, " | ") {
		name, value, _ := strings.Cut(pair, "=")
		if got.field(name) != value {
			t.Errorf("%s: %s is %q, want %q", where, name, got.field(name), value)
		}
	}
}

func TestPresetFieldsOfRealLines(t *testing.T) {
	for _, c := range []struct {
		preset, program string
		line            int
		want            string
	}{
		{"haproxy", "haproxy", 1, "haproxy.backend=dead | haproxy.server=gone"},
		{"haproxy", "haproxy", 3, "source.ip=127.0.0.1 | source.port=45006 | haproxy.frontend=web | haproxy.backend=shop | haproxy.server=web1 | " +
			"haproxy.time.connect_ms=1 | haproxy.time.response_ms=32 | event.duration=33000000 | http.response.status_code=200 | " +
			"http.response.bytes=178 | haproxy.termination_state=---- | http.request.method=GET | url.original=/ | http.version=1.1"},
		{"haproxy", "haproxy", 4, "haproxy.server=- | haproxy.time.request_ms=0 | haproxy.time.queue_ms=- | haproxy.termination_state=SC--"},
		{"haproxy", "haproxy", 7, "source.ip=::1 | source.port=46552"},
		{"haproxy", "haproxy", 8, "haproxy.time.queue_ms=1 | event.duration=7000000 | destination.bytes=183 | haproxy.termination_state=-- | http=-"},
		{"haproxy", "haproxy", 9, "event.duration=6000000 | http.response.bytes=175 | haproxy.connections.server=1 | url.original=/"},
		{"haproxy", "haproxy", 10, "haproxy.frontend=tls | tls.version=1.3 | tls.cipher=TLS_AES_256_GCM_SHA384 | tls.client=-"},
		{"haproxy", "haproxy", 11, "haproxy.frontend=tls | haproxy.bind=1 | haproxy.backend=-"},
		{"haproxy", "haproxy", 12, "http.response.status_code=400 | http.request.line=<BADREQ>"},
		{"haproxy", "haproxy", 13, "source.port=60406 | destination.port=41815 | haproxy.frontend=plain"},
		{"haproxy", "haproxy-syslog", 2, "log.syslog.appname=haproxy | log.level=emerg | message=backend dead has no server available!"},
		{"haproxy", "haproxy-syslog", 9, "log.syslog.procid=17732 | haproxy.captured_headers={127.0.0.1:41813|curl/7.88.1} {nginx/1.22.1}"},

		{"postgresql", "postgresql", 11, "user=- | postgresql.detail=Key (id)=(1) already exists. | postgresql.statement=INSERT INTO orders VALUES (1), (1);"},
		{"postgresql", "postgresql-debian", 5, "process.pid=18178 | user=- | message=database system is ready to accept connections"},
		{"postgresql", "postgresql-debian", 18, "postgresql.hint=Add one. | postgresql.context=PL/pgSQL function inline_code_block line 2 at RAISE | " +
			"postgresql.statement=DO $$ BEGIN\n\tRAISE EXCEPTION 'no card' USING HINT = 'Add one.';\n\tEND $$;"},
		{"postgresql", "postgresql-debian", 24, "event.duration=203124000 | postgresql.statement=SELECT pg_sleep(0.2),\n\t  1;"},
		{"postgresql", "postgresql-debian", 26, "event.duration=101000 | postgresql.statement=-"},
		{"postgresql", "postgresql-debian", 27, "user.name=ann | postgresql.database=shop | log.level=FATAL"},

		{"mysql_slow", "mysql-slow", 1, "service.version=9.6.0"},
		{"mysql_slow", "mysql-slow", 4, "user.name=root | source.domain=localhost | source.ip=127.0.0.1 | mysql.thread_id=8 | mysql.database=shop | " +
			"event.duration=202557000 | mysql.lock_time=0 | mysql.rows_sent=1 | mysql.rows_examined=1 | mysql.statement=SELECT SLEEP(0.2);"},
		{"mysql_slow", "mysql-slow", 27, "source.ip=- | mysql.lock_time=5000 | mysql.statement=SELECT SLEEP(0.1) FROM shop.orders;"},
		{"mysql_slow", "mariadb-slow", 4, "user.name=root | mysql.thread_id=3 | mysql.database=shop | mysql.rows_affected=0"},
		{"mysql_slow", "mariadb-slow", 12, "mysql.statement=SELECT id, SLEEP(0.1)\nFROM orders\nWHERE '2026-03-04 05:06:07' > '';"},
		{"mysql_slow", "mariadb-slow", 32, "mysql.database=- | mysql.statement=SELECT SLEEP(0.1) FROM shop.orders;"},

		{"klog", "klog", 3, "log.level=WARN | process.thread.id=19804 | log.origin.file.name=main.go | log.origin.file.line=61 | message=stock is low: 3"},
		{"klog", "klog", 9, "message=query failed:\nSELECT 1\nFROM orders"},

		{"apache_error", "apache-error", 3, "apache.errno=111 | error.code=AH00957 | source=-"},
		{"apache_error", "apache-error", 11, "apache.errno=70007 | source.ip=::1 | source.port=41192 | error.code=AH01102 | http.request.referrer=http://shop.example/cart"},
		{"apache_error", "apache-error", 12, "source.ip=::1 | message=AH00898: Error reading from remote server returned by /slow, referer: http://shop.example/cart"},
	} {
		p := loadProgram(t, c.program)
		events := p.read(t, compileRules(t, presetRules(c.preset)))
		at := slices.IndexFunc(events, func(f found) bool { return f.line == c.line })
		if at < 0 {
			t.Errorf("%s.log: no event starts at line %d", c.program, c.line)
			continue
		}
		checkFields(t, c.program, events[at], c.want)
	}
}

const (
	accessTail   = ` - - [01/Dec/2026:09:02:57 +0000] "GET /t HTTP/1.1" 200 57 "-" "M"`
	apache22Head = `[Tue Dec 01 17:51:20 2026] [error] `
	apache24Head = `[Tue Dec 01 17:51:20.832324 2026] [proxy_http:error] [pid 12:tid 1396] `
	haproxyLine  = `192.0.2.1:5120 [01/Dec/2026:08:00:00.250] web shop/web1 0/0/1/2/3 200 9 - - ---- 1/1/0/0/+1 0/0 "GET /a`
	postgresTime = `2026-12-01 08:00:00 UTC`
)

// otherForms are those that the programs of testdata were not set up to write. Each is one event.
var otherForms = []struct{ preset, text, want string }{
	{"apache_access", "198.51.100.44:60162" + accessTail, "source.address=198.51.100.44 | source.ip=198.51.100.44 | source.port=60162 | url.domain=-"},
	{"apache_access", "shop.example:443 198.51.100.44:80" + accessTail, "url.domain=shop.example | server.port=443 | source.ip=198.51.100.44 | source.port=80"},
	{"apache_access", "[2001:db8::1]:443" + accessTail, "source.ip=2001:db8::1 | source.port=443"},
	{"apache_access", "[2001:db8::1]" + accessTail, "source.ip=2001:db8::1 | source.port=-"},
	{"apache_access", "2001:db8::1:60162" + accessTail, "source.ip=2001:db8::1 | source.port=60162"},
	{"apache_access", "2001:db8::1:443" + accessTail, "source.ip=2001:db8::1:443 | source.port=-"},
	{"apache_access", "::ffff:192.0.2.1:443" + accessTail, "source.ip=::ffff:192.0.2.1 | source.port=443"},
	{"apache_access", "proxy.example:443" + accessTail, "source.address=proxy.example | source.port=443"},
	{"nginx_access", "192.0.2.1:443, 192.0.2.2:80" + accessTail, "source.ip=192.0.2.1 | source.port=443"},
	{"nginx_access", "unix:" + accessTail, "source.address=unix: | source.port=-"},

	{"apache_error", apache24Head + "(70007)Timed out: [client 192.0.2.1:46064] AH01102: no status line",
		"source.ip=192.0.2.1 | error.code=AH01102 | message=(70007)Timed out: [client 192.0.2.1:46064] AH01102: no status line"},
	{"apache_error", apache24Head + "(OS 10060)No answer.  : [client 192.0.2.1:1] AH01102: x", "apache.errno=10060 | source.ip=192.0.2.1 | error.code=AH01102"},
	{"apache_error", apache24Head + "mod_proxy.c(12): (-1)Unknown error: [client 192.0.2.1:1] AH01143: x",
		"log.origin.file.name=mod_proxy.c | log.origin.file.line=12 | apache.errno=-1 | source.ip=192.0.2.1 | error.code=AH01143"},
	{"apache_error", apache24Head + "[client 2001:db8::1:4433] x", "source.ip=2001:db8::1 | source.port=4433"},
	{"apache_error", apache24Head + "[client [2001:db8::1]:4433] x", "source.ip=2001:db8::1 | source.port=4433"},
	{"apache_error", apache24Head + "[client ::1] x", "source.ip=::1 | source.port=-"},
	{"apache_error", apache24Head + "AH00128: no file: [client 192.0.2.9:1] x", "source=-"},
	{"apache_error", apache22Head + "[client 2001:db8::2:1] x", "source.ip=2001:db8::2:1 | source.port=-"},
	{"apache_error", apache22Head + "[client 192.0.2.1] (13)Permission denied: x, referer: http://a.example/\nmore", "apache.errno=13 | http.request.referrer=http://a.example/"},
	{"apache_error", "AH00558: apache2: Could not reliably determine the name", "error.code=AH00558"},

	{"haproxy", "2026-12-01T08:00:01.5+00:00 lb-1 haproxy[7]: " + haproxyLine + ` HTTP/2.0"`,
		"@timestamp=2026-12-01T08:00:00.250Z | log.syslog.hostname=lb-1 | haproxy.retries=1 | http.version=2.0"},
	{"haproxy", "<134>1 2026-12-01T08:00:01Z lb-1 haproxy 7 - - " + haproxyLine + ` HTTP/1.1"`, "log.syslog.procid=7 | log.level=info | url.original=/a"},
	{"haproxy", "Dec  1 08:00:01 haproxy[7]: " + haproxyLine, "log.syslog.hostname=- | http.request.line=GET /a"},
	{"haproxy", "Dec  1 08:00:01 lb-1 haproxy[7]: Loading success.", "@timestamp=2026-12-01T08:00:01.000Z | message=Loading success."},
	{"haproxy", "[ALERT]    (7) : backend 'shop' has no server available!", "log.level=ALERT | process.pid=7"},

	{"postgresql", postgresTime + " [7]: [3-1] user=ann,db=shop,app=psql,client=::1 LOG:  duration: 1.5 ms  execute <unnamed>: SELECT $1\n" +
		postgresTime + " [7]: [4-1] user=ann,db=shop,app=psql,client=::1 DETAIL:  parameters: $1 = '2'",
		"user.name=ann | postgresql.database=shop | event.duration=1500000 | postgresql.statement=SELECT $1 | postgresql.detail=parameters: $1 = '2'"},
	{"postgresql", postgresTime + ":192.0.2.1(5120):ann@shop:[7]:ERROR:  42P01: no table\n" + postgresTime + ":192.0.2.1(5120):ann@shop:[7]:STATEMENT:  SELECT 'LOG:  x'",
		"source.ip=192.0.2.1 | user.name=ann | process.pid=7 | log.level=ERROR | error.code=42P01 | postgresql.statement=SELECT 'LOG:  x'"},
	{"postgresql", postgresTime + " [7] [unknown]@[unknown] LOG:  statement: SELECT 'DETAIL:  x'", "user=- | postgresql.detail=- | postgresql.statement=SELECT 'DETAIL:  x'"},
	{"postgresql", postgresTime + " LOG:  ready", "log.level=LOG | message=ready"},
	{"postgresql", postgresTime + " [7] FEHLER:  kaputt", "@timestamp=2026-12-01T08:00:00.000Z | log.level=- | message=FEHLER:  kaputt"},

	{"mysql_slow", "# Time: 261201  8:00:00\n# User@Host: app[app] @  [2001:db8::1]  Id: 5\n# Schema: shop  Last_errno: 0  Killed: 0\n" +
		"# Query_time: 12.5  Lock_time: 0.1  Rows_sent: 0  Rows_examined: 9  Rows_affected: 4\nSET insert_id=3,timestamp=1796112000;\n# administrator command: Quit;",
		"@timestamp=2026-12-01T08:00:00.000Z | source.ip=2001:db8::1 | mysql.database=shop | event.duration=12500000000 | mysql.rows_affected=4"},

	{"klog", "E20261201 08:00:00.000001 140 server.cc:9] no disk", "@timestamp=2026-12-01T08:00:00.000001Z | log.level=ERROR | message=no disk"},
}

func TestPresetFieldsOfOtherForms(t *testing.T) {
	for _, c := range otherForms {
		events := program{zone: "UTC", log: c.text}.read(t, compileRules(t, presetRules(c.preset)))
		if len(events) != 1 {
			t.Errorf("%q: got %d events", c.text, len(events))
			continue
		}
		checkFields(t, c.text, events[0], c.want)
	}
}

func TestPresetsFlagOtherFormats(t *testing.T) {
	const text = "Dec  1 08:00:01 lb-1 haproxy[7]: 192.0.2.1 took 3 ms"
	for _, preset := range []string{"haproxy", "postgresql", "mysql_slow", "klog"} {
		got := program{zone: "UTC", log: text}.read(t, compileRules(t, presetRules(preset)))[0]
		if got.failure == "" || got.field("message") != text {
			t.Errorf("%s: got %v", preset, got.document)
		}
	}
}

func FuzzPresetsWriteValidDocuments(f *testing.F) {
	presets := []string{"apache_access", "apache_error", "haproxy", "postgresql", "mysql_slow", "klog", "nginx_access"}
	var readers []func(*testing.T, string) []found
	for _, preset := range presets {
		rules := compileRules(f, presetRules(preset))
		readers = append(readers, func(t *testing.T, text string) []found { return program{zone: "UTC", log: text}.read(t, rules) })
	}
	for _, c := range otherForms {
		f.Add(uint8(slices.Index(presets, c.preset)), c.text)
	}
	f.Fuzz(func(t *testing.T, preset uint8, text string) {
		for _, got := range readers[int(preset)%len(readers)](t, text) {
			if got.document["message"] == nil {
				t.Errorf("the document has no message: %v", got.document)
			}
		}
	})
}
