package pipeline

import "testing"

const (
	javaLine   = `[2026-12-01 08:00:00:123] [INFO] [http-nio-8080-exec-7] com.example.shop.OrderService - order 48213 for customer 9917 was priced in 12 ms by rule set autumn-sale, seq=1234567`
	accessLine = `192.0.2.117 - - [01/Dec/2026:08:00:00 +0000] "GET /api/orders/48213?expand=lines HTTP/1.1" 200 5120 "https://shop.example/cart" "Mozilla/5.0 (X11; Linux x86_64; rv:127.0) Gecko/20100101 Firefox/127.0"`
	syslogLine = `Dec  1 08:00:00 web-1 shop[811]: order 48213 for customer 9917 was priced in 12 ms by rule set autumn-sale, seq=1234567`
	jsonLine   = `{"time":"2026-12-01T08:00:00.123Z","level":"info","logger":"orders","msg":"order 48213 for customer 9917 was priced","http":{"method":"GET","status":200},"took_ms":12.5,"trace_id":"4bf92f3577b34da6","seq":1234567}`
)

var commonSteps = []struct{ name, steps, text string }{
	{"layout", `layout: '[%d{yyyy-MM-dd HH:mm:ss:SSS}] [%p] [%t] %c - %m%n'`, javaLine},
	{"auto", "auto", javaLine},
	{"auto-access", "auto", accessLine},
	{"auto-json", "auto", jsonLine},
	{"auto-syslog", "auto", syslogLine},
	{"auto-plain", "auto", "Reading package lists for the third time"},
	{"grok", `grok: '^\[%{TIMESTAMP_ISO8601:@timestamp}\] \[%{LOGLEVEL:log.level}\] \[%{DATA:thread}\] %{JAVACLASS:log.logger} - %{GREEDYDATA:message}'`, javaLine},
	{"grok-access", `grok: '%{COMBINEDAPACHELOG}'`, accessLine},
	{"access", "nginx_access", accessLine},
	{"json", "json", jsonLine},
	{"logfmt", "logfmt", `time=2026-12-01T08:00:00.123Z level=info msg="order 48213 for customer 9917 was priced" method=GET status=200 took=12ms seq=1234567`},
	{"syslog", "syslog", syslogLine},
	{"redact", "json, redact: [card, email, token]", jsonLine},
}

// render also asks where the event starts, since that is part of a step's cost.
func (s *stream) render(text, dst []byte) []byte {
	if starts := s.bound.Format.Starts; starts != nil && !starts(text, previousLine, nil) {
		s.t.Fatalf("%s starts no event", text)
	}
	s.parse(text)
	if s.Failure() != "" {
		s.t.Fatal(s.Failure())
	}
	return s.AppendDocument(dst[:0])
}

var plainLine = []byte("some line before it")

func previousLine() []byte { return plainLine }

func TestCommonStepsDoNotAllocate(t *testing.T) {
	for _, c := range commonSteps {
		s, text, dst := bind(t, load(t, "[{steps: ["+c.steps+"]}]", Options{}), "app"), []byte(c.text), make([]byte, 4096)
		if count := testing.AllocsPerRun(100, func() { s.render(text, dst) }); count > 0 {
			t.Errorf("%s allocates %v times an event", c.name, count)
		}
	}
}

func BenchmarkSteps(b *testing.B) {
	for _, c := range commonSteps {
		b.Run(c.name, func(b *testing.B) {
			s, text, dst := bind(b, load(b, "[{steps: ["+c.steps+"]}]", Options{}), "app"), []byte(c.text), make([]byte, 4096)
			for b.Loop() {
				s.render(text, dst)
			}
		})
	}
}
