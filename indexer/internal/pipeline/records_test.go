package pipeline

import (
	"context"
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/internal/format/record"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

const (
	journalFraming = chunkpb.Framing_FRAMING_JOURNAL
	syslogFraming  = chunkpb.Framing_FRAMING_SYSLOG
)

var recordTime = readTime.Add(-10 * time.Second)

func entry(fields ...string) string {
	var j record.Journal
	j.Field([]byte(record.Realtime), fmt.Append(nil, recordTime.UnixMicro()))
	for _, field := range fields {
		name, value, _ := strings.Cut(field, "=")
		j.Field([]byte(name), []byte(value))
	}
	j.End()
	return string(j.Lines)
}

func received(sender, message string) string {
	receipt := record.AppendReceipt(nil, recordTime, record.UDP, netip.MustParseAddrPort(sender+":514"))
	return string(record.AppendSyslog(nil, receipt, []byte(message), record.Whole))
}

// feedRecords calls visit for each event that the rules keep, in the order in which they close.
func feedRecords(t testing.TB, set *Set, framing chunkpb.Framing, lines string, visit func(*Renderer)) {
	t.Helper()
	origin, _ := (&chunkpb.Origin{Host: "relay-1", Ips: []string{"192.0.2.1"}, Path: "x", Source: "s", Timezone: "+02:00", Framing: framing}).MarshalVT()
	renderer := NewRenderer()
	feeder := regroup.Feeder[*Stream]{
		Bind:     func(id chunk.StreamID, origin []byte) (*Stream, error) { return Bind(set, id, origin) },
		Describe: func(s *Stream) ([]byte, regroup.Format) { return s.Origin, s.Format },
		Write: func(s *Stream, span *regroup.Span) error {
			index, err := renderer.Parse(context.Background(), s, span)
			if index != "" {
				visit(renderer)
			}
			return err
		},
	}
	c := &chunkpb.Chunk{Stream: make([]byte, 12), Origin: origin, Data: []byte(lines), ReadTime: readTime.UnixMilli(), Final: true}
	if _, err := feeder.Feed(t.Context(), new(regroup.Input[*Stream]), c); err != nil {
		t.Fatal(err)
	}
}

// recordDocuments gives each document's fields by their dotted names, with its index under _index.
func recordDocuments(t *testing.T, pipelines string, framing chunkpb.Framing, lines string) (documents []map[string]any) {
	t.Helper()
	var flatten func(into map[string]any, parent string, object map[string]any)
	flatten = func(into map[string]any, parent string, object map[string]any) {
		for key, value := range object {
			if inner, nested := value.(map[string]any); nested {
				flatten(into, parent+key+".", inner)
			} else {
				into[parent+key] = value
			}
		}
	}
	feedRecords(t, load(t, pipelines, Options{}), framing, lines, func(r *Renderer) {
		var object map[string]any
		if err := json.Unmarshal(r.AppendDocument(nil), &object); err != nil {
			t.Fatal(err)
		}
		flat := map[string]any{"_index": r.Address().Index}
		flatten(flat, "", object)
		documents = append(documents, flat)
	})
	slices.SortFunc(documents, func(a, b map[string]any) int { return int(a["log.offset"].(float64) - b["log.offset"].(float64)) })
	return documents
}

func TestFieldsOfRecords(t *testing.T) {
	const stamped = "2027-01-01T00:00:20.000Z"
	type fields = map[string]string
	for name, c := range map[string]struct {
		pipelines string
		framing   chunkpb.Framing
		line      string
		want      fields
	}{
		"an entry": {"[]", journalFraming, entry("MESSAGE=a\tb\xff", "PRIORITY=3", "SYSLOG_FACILITY=4", "_PID=7", "_COMM=sshd", "_SYSTEMD_UNIT=ssh.service",
			"_HOSTNAME=h", "CONTAINER_NAME=shop", "ORDER=1", "ORDER=2", "BLOB=\x00\n", "CODE_LINE=x", "_STREAM_ID=9"), fields{
			"@timestamp": stamped, "message": "a\tb\ufffd", "log.level": "err", "log.syslog.priority": "35", "process.pid": "7", "process.name": "sshd",
			"systemd.unit": "ssh.service", "host.name": "relay-1", "host.hostname": "h", "container.name": "shop", "error.message": "<nil>",
			"journald.custom.order": "[1 2]", "journald.custom.blob": "\x00\n", "journald.custom.code_line": "x", "journald.custom._stream_id": "<nil>",
		}},
		"an entry with no text":   {"[]", journalFraming, entry("ORDER=1"), fields{"message": "", "journald.custom.order": "1"}},
		"auto reads the text":     {"[]", journalFraming, entry("PRIORITY=6", "MESSAGE=2026-12-31 08:00:00 ERROR x"), fields{"@timestamp": stamped, "log.level": "ERROR"}},
		"a time with a zone wins": {"[]", journalFraming, entry(`MESSAGE={"time":"2026-12-31T08:00:00Z","a":1}`), fields{"@timestamp": "2026-12-31T08:00:00.000Z", "log.fields.a": "1"}},
		"a step's time has no zone": {"[{steps: [json]}]", journalFraming, entry(`MESSAGE={"time":"2026-12-31 08:00:00","msg":"m"}`),
			fields{"@timestamp": stamped, "message": "m", "error.message": "<nil>"}},
		"a step names the zone": {"[{steps: [timestamp: {field: message, timezone: UTC}]}]", journalFraming, entry("MESSAGE=2026-12-31 08:00:00"), fields{"@timestamp": "2026-12-31T08:00:00.000Z"}},
		"rules read the fields": {`[{keep: 'journald.custom.order == "1"', index: 'u-{systemd.unit}'}]`, journalFraming, entry("ORDER=1", "_SYSTEMD_UNIT=a.service"), fields{"_index": "u-a.service"}},
		"redaction": {"[{steps: [redact: {pattern: 'hunter\\d'}]}]", journalFraming, entry("MESSAGE=hunter2", "_CMDLINE=x -p hunter2", "NOTE=hunter2"),
			fields{"message": "[REDACTED]", "process.command_line": "x -p [REDACTED]", "journald.custom.note": "[REDACTED]"}},

		"RFC 3164": {"[]", syslogFraming, received("192.0.2.7", "<34>Dec 31 10:00:00 fw-1 su[12]: failed"), fields{
			"@timestamp": "2026-12-31T08:00:00.000Z", "message": "failed", "host.name": "fw-1", "host.ip": "192.0.2.7", "log.source.address": "192.0.2.7:514",
			"log.source.transport": "udp", "observer.hostname": "relay-1", "observer.ip": "192.0.2.1", "log.level": "crit", "log.syslog.appname": "su",
		}},
		"RFC 5424 and a syslog step": {"[{steps: [syslog]}]", syslogFraming, received("[2001:db8::1]", `<165>1 2026-12-31T08:00:00Z h app - ID7 [a b="c"] 2026-01-01 00:00:00 is the date`), fields{
			"@timestamp": "2026-12-31T08:00:00.000Z", "message": "2026-01-01 00:00:00 is the date", "host.ip": "2001:db8::1", "log.syslog.structured_data.a.b": "c", "error.message": "<nil>",
		}},
		"no header":          {"[{steps: [syslog]}]", syslogFraming, received("192.0.2.7", "just\ntext"), fields{"@timestamp": stamped, "message": "just\ntext", "host.name": "192.0.2.7", "error.message": "<nil>"}},
		"rsyslog's space":    {"[]", syslogFraming, received("192.0.2.7", `<14>1 - h app 7 - -  {"a":1}`), fields{"message": `{"a":1}`, "log.fields.a": "1"}},
		"an unset clock":     {"[]", syslogFraming, received("192.0.2.7", "<13>1 1970-01-01T00:00:09Z - - - - - up"), fields{"@timestamp": stamped, "message": "up"}},
		"a name in an index": {"[{index: 'd-{host}'}]", syslogFraming, received("192.0.2.7", `<13>1 - A,*/{x}" - - - - m`), fields{"_index": "d-a___{x}_"}},
		"a redacted name": {"[{steps: [redact: {pattern: '\\w+@\\w+'}]}]", syslogFraming, received("192.0.2.7", "<13>Dec 31 10:00:00 ann@example logged in"),
			fields{"host.name": "[REDACTED]", "log.syslog.hostname": "[REDACTED]"}},
	} {
		documents := recordDocuments(t, c.pipelines, c.framing, c.line)
		if len(documents) != 1 {
			t.Errorf("%s: got %v", name, documents)
			continue
		}
		for field, want := range c.want {
			if got := fmt.Sprint(documents[0][field]); got != want {
				t.Errorf("%s: %s is %q, want %q", name, field, got, want)
			}
		}
	}
}

// printed are events as programs print them. No line of one may join another, in this order.
var printed = []string{
	"Starting shop.service - The shop...", "Started shop.service - The shop.",
	"Failed password for root from 192.0.2.9 port 4022 ssh2", "error: maximum authentication attempts exceeded", "Connection closed by 192.0.2.9",
	"[UFW BLOCK] IN=eth0 OUT= SRC=192.0.2.9", "[UFW BLOCK] IN=eth0 OUT= SRC=192.0.2.8", " sda: sda1 sda2",
	"   alice : TTY=pts/0 ; PWD=/ ; USER=root ; COMMAND=/bin/ls", "     bob : TTY=pts/1 ; PWD=/ ; USER=root ; COMMAND=/bin/id",
	"2026-12-31 08:00:00 INFO ready", "a plain line after a record", "exit status 1", "Error: no such order", "Error: no such customer",
	"2026-12-31 08:00:00 ERROR failed\njava.lang.IllegalStateException: no\n\tat a.B.c(B.java:1)\nCaused by: java.io.IOException: gone\n\tat a.B.d(B.java:2)\n\t... 3 more",
	"java.io.IOException: one", "java.io.IOException: two", "next",
	"Traceback (most recent call last):\n  File \"a.py\", line 1, in <module>\n    f()\nKeyError: 'a'\nDuring handling of the above exception, another exception occurred:\n" +
		"Traceback (most recent call last):\n  File \"a.py\", line 3, in <module>\n    g()\nValueError: b",
	"done",
	"ERROR:root:it failed\nTraceback (most recent call last):\n  File \"a.py\", line 1, in <module>\n    f()\nZeroDivisionError: division by zero",
	"panic: runtime error: index out of range [3] with length 2\ngoroutine 1 [running]:\nmain.main()\n\t/src/main.go:8 +0x1d\nexit status 2",
	"TypeError: x is not a function\n    at main (/app/a.js:1:1)\n    at node:internal/main:2:2",
	"Exception in thread \"main\" java.lang.NullPointerException\n#011at a.B.c(B.java:1)",
	"bye",
}

func TestOnlyTracesAndIndentedLinesOfOneWriterAreJoined(t *testing.T) {
	for framing, wrap := range map[chunkpb.Framing]func(writer int, text string) string{
		journalFraming: func(writer int, text string) string { return entry(fmt.Sprint("_PID=", writer), "MESSAGE="+text) },
		syslogFraming: func(writer int, text string) string {
			return received(fmt.Sprint("192.0.2.", writer), "<13>Dec 31 10:00:00 h app: "+text)
		},
	} {
		var lines strings.Builder
		for line := range strings.SplitSeq(strings.Join(printed, "\n"), "\n") {
			lines.WriteString(wrap(1, line) + wrap(2, line))
		}
		for _, pipelines := range []string{"[]", `[{steps: [layout: '%d{HH:mm} [%t] %m%n']}]`} {
			var got [2][]string
			for i, d := range recordDocuments(t, pipelines, framing, lines.String()) {
				got[i%2] = append(got[i%2], d["message"].(string))
			}
			if !slices.Equal(got[0], printed) || !slices.Equal(got[1], printed) {
				t.Errorf("%v under %s: got\n%s", framing, pipelines, strings.Join(got[0], "\n---\n"))
			}
		}
	}
}

func TestRecordsThatBelongTogether(t *testing.T) {
	docker := func(priority, text string, more ...string) string {
		return entry(append(more, "_PID=1", "CONTAINER_ID=c", "PRIORITY="+priority, "MESSAGE="+text)...)
	}
	for name, c := range map[string]struct {
		framing chunkpb.Framing
		lines   string
		want    []any
	}{
		"journald's cuts": {journalFraming, entry("MESSAGE=ab", "_LINE_BREAK=line-max") + entry("MESSAGE=cd", "_LINE_BREAK=eof") + entry("MESSAGE=e"), []any{"abcd", "e"}},
		"Docker's cuts":   {journalFraming, docker("6", "ab", "CONTAINER_PARTIAL_MESSAGE=true") + docker("3", "err") + docker("6", "cd", "CONTAINER_PARTIAL_LAST=true"), []any{"abcd", "err"}},
		"whole entries":   {journalFraming, entry("MESSAGE=ERROR a") + entry("MESSAGE=  b\n  c") + entry("MESSAGE=  d") + entry("MESSAGE="), []any{"ERROR a", "  b\n  c", "  d", ""}},
		"lines with no header": {syslogFraming, received("192.0.2.1", "<11>app[1]: failed") + received("192.0.2.2", "<11>app[1]: other") +
			received("192.0.2.1", "\tat a.B.c(B.java:1)"), []any{"failed\n\tat a.B.c(B.java:1)", "other"}},
	} {
		var got []any
		for _, d := range recordDocuments(t, "[]", c.framing, c.lines) {
			got = append(got, d["message"])
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func FuzzAnyRecordsGiveValidDocuments(f *testing.F) {
	f.Add(entry("MESSAGE=a", "A=1", "A=2", "=", "PRIORITY=9") + entry("MESSAGE=  b", "_LINE_BREAK=line-max"))
	f.Add(received("192.0.2.7", `<165>1 - h app - - [a b="c" b="d"] m`) + received("[::1]", "<999>") + "\t\t\t\n")
	set := load(f, "[{steps: [auto, redact: {pattern: 'x+'}]}]", Options{})
	f.Fuzz(func(t *testing.T, lines string) {
		for _, framing := range []chunkpb.Framing{journalFraming, syslogFraming} {
			feedRecords(t, set, framing, lines, func(r *Renderer) {
				if d := r.AppendDocument(nil); !json.Valid(d) || !json.Valid(r.AppendMisfit(nil, "why")) {
					t.Errorf("%q gave %s", lines, d)
				}
			})
		}
	})
}

func BenchmarkRecords(b *testing.B) {
	const records = 2000
	set := load(b, "[]", Options{})
	for framing, line := range map[chunkpb.Framing]string{
		syslogFraming: received("192.0.2.7", "<134>Dec 31 10:00:00 fw-1 filterlog[812]: 5,,,1000000103,igb0,match,block,in,4,0x0,,64,0,0,DF,17,udp,76"),
		journalFraming: entry("_BOOT_ID=0123456789abcdef0123456789abcdef", "_TRANSPORT=stdout", "PRIORITY=6", "SYSLOG_FACILITY=3", "SYSLOG_IDENTIFIER=shop",
			"MESSAGE=order 17 was paid", "_PID=812", "_UID=0", "_GID=0", "_COMM=shop", "_EXE=/usr/bin/shop", "_CMDLINE=/usr/bin/shop --serve", "_SYSTEMD_UNIT=shop.service",
			"_SYSTEMD_SLICE=system.slice", "_SYSTEMD_CGROUP=/system.slice/shop.service", "_MACHINE_ID=0123456789abcdef0123456789abcdef", "_HOSTNAME=web-1"),
	} {
		b.Run(framing.String(), func(b *testing.B) {
			lines := strings.Repeat(line, records)
			var document []byte
			for b.Loop() {
				feedRecords(b, set, framing, lines, func(r *Renderer) { document = r.AppendDocument(document[:0]) })
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*records), "ns/record")
		})
	}
}
