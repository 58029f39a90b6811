package pattern

import "testing"

func BenchmarkFind(b *testing.B) {
	const javaLine = `[2026-12-01 08:00:00:123] [INFO] [http-nio-8080-exec-7] com.example.shop.OrderService - order=48213 for customer 9917 was priced in 12 ms`
	for _, c := range []struct{ name, source, text string }{
		{"start", `^\[\d{4}-\d\d-\d\d \d\d:\d\d:\d\d`, javaLine},
		{"layout", `^\[(?P<time>\d{4}-\d\d-\d\d \d\d:\d\d:\d\d:\d{3})\] \[(?P<level>\w+)\] \[(?P<thread>.*?)\] (?P<logger>\S*?) - (?P<message>(?s:.*))`, javaLine},
		{
			"access", `^(?P<client>\S+) \S+ (?P<user>\S+) \[(?P<time>[^\]]+)\] "(?P<method>[A-Z]+) (?P<url>.+?) HTTP/[\d.]+" (?P<status>\d+) (?P<bytes>\d+) "[^"]*" "(?P<agent>[^"]*)"`,
			`192.0.2.117 - - [01/Dec/2026:08:00:00 +0000] "GET /api/orders/48213?expand=lines HTTP/1.1" 200 5120 "https://shop.example/cart" "Mozilla/5.0 (X11; Linux x86_64; rv:127.0) Gecko/20100101 Firefox/127.0"`,
		},
		{"search", `order=(?P<id>\w+)`, javaLine},
	} {
		p, text := MustCompile(c.source), []byte(c.text)
		if !p.Match(text) {
			b.Fatalf("%s does not match its text", c.name)
		}
		b.Run(c.name+"/ours", func(b *testing.B) {
			var bounds []int
			for b.Loop() {
				bounds, _ = p.Find(text, bounds)
			}
		})
		b.Run(c.name+"/regexp", func(b *testing.B) {
			for b.Loop() {
				p.reference.FindSubmatchIndex(text)
			}
		})
	}
}
