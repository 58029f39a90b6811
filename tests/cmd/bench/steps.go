package main

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tailrace-logs/tailrace/tests/harness"
)

func init() {
	register(scenario{name: "steps", about: "the whole indexer with each step and preset, on a quarter of --mb, beside no step", run: stepCosts})
}

// In a sample, «n» is a number, «b» one below 256, «w» a word, «l» a level, and any other «text» a Go time layout.
const (
	prose        = "order «n» for «w» was «w» in «n» ms by rule «w»-«w», trace «n»«n»"
	javaSample   = "[«2006-01-02 15:04:05.000»] [«l»] [exec-«b»] com.example.«w».Service - " + prose
	agentSample  = "Mozilla/5.0 (Linux; Android 14; SM-S918B) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/121.0.«b».0 Mobile Safari/537.36"
	accessSample = `192.0.2.«b» - - [«02/Jan/2006:15:04:05 -0700»] "GET /api/«w»/«n»?page=«b» HTTP/1.1" 200 «n» "https://shop.example/«w»" "` + agentSample + `"`
	jsonSample   = `{"time":"«2006-01-02T15:04:05.000Z»","level":"«l»","logger":"«w»","msg":"` + prose + `","http":{"method":"GET","status":200},"user":"«w»","bytes":"«n»","sent":"«2006-01-02 15:04:05»"}`
	javaLayout   = `layout: '[%d{yyyy-MM-dd HH:mm:ss.SSS}] [%p] [%t] %c - %m%n'`
)

// stepRow is a pipeline that makes one document of each sample.
type stepRow struct{ name, pipeline, sample string }

func stepRows(testdata string) []stepRow {
	steps := func(name, steps, sample string) stepRow { return stepRow{name, "steps: [" + steps + "]", sample} }
	afterJSON := func(name, step string) stepRow { return steps("json, "+name, "json, "+step, jsonSample) }
	multiline := func(preset, trace string) stepRow {
		return stepRow{"multiline " + preset, "multiline: " + preset, "«2006-01-02 15:04:05» " + prose + trace}
	}
	return []stepRow{
		{"no step", "multiline: none", javaSample},
		steps("layout", javaLayout, javaSample),
		steps("auto", "auto", javaSample),
		steps("auto, access log", "auto", accessSample),
		steps("auto, JSON", "auto", jsonSample),
		steps("auto, plain text", "auto", prose),
		steps("layout, Python", `layout: '%(asctime)s %(levelname)s %(name)s: %(message)s'`, "«2006-01-02 15:04:05,000» «l» shop.«w»: "+prose),
		steps("layout, nginx", `layout: '$remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent "$http_referer" "$http_user_agent"'`, accessSample),
		steps("regex", `regex: '^\[(?P<@timestamp>[^]]+)\] \[(?P<log.level>\w+)\] \[(?P<thread>[^]]+)\] (?P<log.logger>\S+) - (?P<message>.*)'`, javaSample),
		steps("grok", `grok: '^\[%{TIMESTAMP_ISO8601:@timestamp}\] \[%{LOGLEVEL:log.level}\] \[%{DATA:thread}\] %{JAVACLASS:log.logger} - %{GREEDYDATA:message}'`, javaSample),
		steps("grok, access log", `grok: '%{COMBINEDAPACHELOG}'`, accessSample),
		steps("json", "json", jsonSample),
		steps("logfmt", "logfmt", `time=«2006-01-02T15:04:05.000Z» level=«l» msg="`+prose+`" method=GET status=200 user=«w»`),
		steps("syslog, 3164", "syslog", "«Jan _2 15:04:05» web-«b» «w»[«n»]: "+prose),
		steps("syslog, 5424", "syslog", `<165>1 «2006-01-02T15:04:05.000Z» web-«b» «w» «n» ID47 [order@32473 id="«n»" by="«w»"] `+prose),
		steps("csv", `csv: ['@timestamp', log.level, user.name, 'bytes:long', message]`, `«2006-01-02 15:04:05»,«l»,«w»,«n»,"`+prose+`"`),
		steps("nginx_access", "nginx_access", accessSample),
		steps("nginx_error", "nginx_error", `«2006/01/02 15:04:05» [error] 7#7: *«n» open() "/srv/«w»" failed (2: No such file or directory), client: 192.0.2.«b», server: shop.example, request: "GET /«w» HTTP/1.1", host: "shop.example"`),
		steps("apache_access", "apache_access", "shop.example:443 "+accessSample),
		steps("apache_error", "apache_error", "[«Mon Jan 02 15:04:05.000000 2006»] [core:error] [pid «n»:tid «n»] [client 192.0.2.«b»:5120] AH00126: "+prose),
		steps("spring_boot", "spring_boot", "«2006-01-02T15:04:05.000Z» «l» 4242 --- [shop] [        exec-«b»] com.example.«w».Service             : "+prose),
		steps("haproxy", "haproxy", `192.0.2.«b»:45006 [«02/Jan/2006:15:04:05.000»] web «w»/web«b» 0/0/1/«b»/«b» 200 «n» - - ---- 1/1/0/0/0 0/0 "GET /«w»/«n» HTTP/1.1"`),
		steps("postgresql", "postgresql", "«2006-01-02 15:04:05.000» UTC [«n»] «w»@shop LOG:  duration: «b».5 ms  statement: SELECT * FROM «w» WHERE id = «n»"),
		steps("mysql_slow", "mysql_slow", "# Time: «2006-01-02T15:04:05.000000Z»\n# User@Host: «w»[«w»] @ localhost [192.0.2.«b»]  Id: «n»\n"+
			"# Query_time: 0.«n»  Lock_time: 0.000000 Rows_sent: «b»  Rows_examined: «n»\nSET timestamp=1799507520;\nSELECT * FROM «w» WHERE id = «n»;"),
		steps("klog", "klog", "I«0102 15:04:05.000000»   19804 «w».go:«b»] "+prose),
		steps("iis", "iis", "#Fields: date time s-ip cs-method cs-uri-stem cs-uri-query s-port cs-username c-ip cs(User-Agent) cs(Referer) sc-status sc-substatus sc-win32-status time-taken\n"+
			"«2006-01-02 15:04:05» 192.0.2.1 GET /«w»/«n» page=«b» 443 - 192.0.2.«b» Mozilla/5.0+(Windows+NT+10.0) https://shop.example/«w» 200 0 0 «b»"),
		steps("kv", `kv: {field_split: '&'}`, "order=«n»&shop=«w»&page=«b»&sort=«w»&trace=«n»«n»&rule=«w»-«w»&user=«w»"),
		steps("kv, patterns", `kv: {field_split_pattern: ',\s+', value_split_pattern: ':\s*'}`, "order: «n», shop: «w», page: «b», sort: «w», trace: «n»«n», rule: «w»-«w»"),
		steps("kv, spaces in values", `kv: {spaces_in_values: true}`, "src=192.0.2.«b» act=«w» «w» note="+prose+" cnt=«b»"),
		afterJSON("append", "append: {tags: [checked]}"),
		afterJSON("uppercase", "uppercase: user"),
		afterJSON("urldecode", "urldecode: message"),
		afterJSON("replace", `replace: {field: message, pattern: '(order|trace) \d+', replacement: '$1 :id'}`),
		afterJSON("if and else", `{if: 'user == "cart"', steps: [set: {team: shop}], else: [append: {tags: other}]}`),
		afterJSON("timestamp", "timestamp: sent"),
		afterJSON("level", "level"),
		afterJSON("set", `set: {who: '{user}@{host.name}'}`),
		afterJSON("rename", "rename: {user: customer.name}"),
		afterJSON("remove", "remove: http"),
		afterJSON("convert", "convert: {bytes: long}"),
		afterJSON("lowercase", "lowercase: log.level"),
		afterJSON("drop", `drop: 'http.status >= 500 or user matches "^robot"'`),
		afterJSON("lookup", fmt.Sprintf("lookup: {file: %q, field: user, key: team, columns: {pager: pager}}", filepath.Join(testdata, "teams.csv"))),
		afterJSON("redact card", "redact: card"),
		afterJSON("redact email", "redact: email"),
		afterJSON("redact token", "redact: token"),
		afterJSON("redact pattern", `redact: {pattern: 'order (?P<id>\d+)'}`),
		steps("nginx_access, geoip", fmt.Sprintf("nginx_access, geoip: %q", filepath.Join(testdata, "places.mmdb")), accessSample),
		steps("nginx_access, user_agent", "nginx_access, user_agent", accessSample),
		{"layout, keep, routing", `keep: {contains: ["[ERROR] ", "[WARN] ", "[INFO] "]}, index: '$PREFIX-{log.logger}-{yyyy.MM}', steps: [` + javaLayout + `]`, javaSample},
		{"layout, correlate", `correlate: {key: 'order (?P<order>\d+)', end: paid}, steps: [` + javaLayout + `]`, javaSample + "\n" + javaSample + " paid"},
		{"container, CRI", "container: true", "«2006-01-02T15:04:05.000000000Z» stdout F " + javaSample},
		{"container, Docker", "container: true", `{"log":"` + javaSample + `\n","stream":"stdout","time":"«2006-01-02T15:04:05.000000000Z»"}`},
		multiline("timestamp", "\nand «w» more"),
		multiline("java", "\njava.io.IOException: «w»\n\tat com.example.«w».Service.run(Service.java:«b»)"),
		multiline("python", "\nTraceback (most recent call last):\n  File \"«w».py\", line «b», in run\nKeyError: '«w»'"),
		multiline("go", "\ngoroutine «b» [running]:\nmain.«w»(0x«n»)\n\t/src/«w».go:«b» +0x1d"),
		multiline("dotnet", "\nSystem.IO.IOException: «w»\n   at Shop.Service.Run() in /src/«w».cs:line «b»"),
		multiline("node", "\n    at run (/src/«w».js:«b»:7)\n    at main (/src/«w».js:«b»:3)"),
	}
}

func stepCosts(b *bench) {
	for _, row := range stepRows(filepath.Join(harness.Root(b), "indexer/testdata")) {
		b.tenfold(row.name, b.MB*1e6/4, func(b *bench, size int) timing {
			log, events := row.generate(b.Seed, size)
			return besideNoStep(b, log, events, "pipelines: [{"+row.pipeline+"}]")
		})
	}
}

// besideNoStep indexes a log under the config. Its floor is to make a document of each line, with no step.
func besideNoStep(b *bench, log string, events int, config string) timing {
	rig, sink := b.sinkRig(false)
	var failed atomic.Int64
	sink.watch = func(document []byte, _ time.Time) {
		if hasFailed(document) {
			failed.Add(1)
		}
	}
	rig.Agent("bench", fmt.Sprintf("sources: [{name: steps, timezone: UTC, paths: [%q]}]", rig.Append("steps.log", log))).Once()
	usage := rig.Indexer("bench", "state_key: sixteen characters", config).MeasureOnce()
	sink.expect(b, events)
	if failed.Load() > 0 {
		b.Fatalf("%s failed on %d events", config, failed.Load())
	}
	floor := rig.Indexer("floor", "{state_key: sixteen characters, kafka: {group: $TOPIC-floor}, pipelines: [{multiline: none}]}").MeasureOnce()
	return timing{usage.CPU, floor.CPU}
}

var samplePart = regexp.MustCompile(`«[^»]*»|[^«]+`)

func (row stepRow) generate(seed uint64, size int) (log string, events int) {
	words := strings.Fields("cart stock billing search refund invoice shipping account coupon review shop data")
	var text []byte
	if strings.HasPrefix(row.sample, "#Fields") { // A header is written once.
		header, sample, _ := strings.Cut(row.sample, "\n")
		text = []byte(header + "\n")
		row.sample = sample
	}
	r, now, parts := rand.New(rand.NewPCG(seed, 0)), time.Now().UTC().AddDate(0, 0, -1), samplePart.FindAllString(row.sample, -1)
	for ; len(text) < size; events++ {
		now = now.Add(time.Duration(r.IntN(20)) * time.Millisecond)
		for i, part := range parts {
			switch code, isCode := strings.CutPrefix(strings.TrimSuffix(part, "»"), "«"); {
			case !isCode:
				text = append(text, part...)
			case code == "n" && strings.HasSuffix(parts[i-1], "order "):
				text = strconv.AppendInt(text, int64(events), 10)
			case code == "n":
				text = strconv.AppendInt(text, r.Int64N(1e5), 10)
			case code == "b":
				text = strconv.AppendInt(text, r.Int64N(256), 10)
			case code == "w":
				text = append(text, words[r.IntN(len(words))]...)
			case code == "l":
				text = append(text, []string{"INFO", "INFO", "WARN", "ERROR"}[r.IntN(4)]...)
			default:
				text = now.AppendFormat(text, code)
			}
		}
		text = append(text, '\n')
	}
	return string(text), events
}
