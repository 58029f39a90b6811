// Package loggen writes seeded logs that compress about as well as real ones.
package loggen

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// Generator gives the events of one log. Each carries its number as seq.
type Generator struct {
	// Time is that of the next event. It starts a second before a new year, so
	// that any log of a few thousand events spans two months.
	Time time.Time

	corpus *Corpus
	random *rand.Rand
	seq    int
}

// Generator gives the same events for the same seed.
func (c *Corpus) Generator(seed uint64) *Generator {
	return &Generator{Time: time.Date(2025, 12, 31, 23, 59, 59, 0, time.UTC), corpus: c, random: rand.New(rand.NewPCG(seed, 0))}
}

// Append adds the next event, with its line end, to buffer.
func (g *Generator) Append(buffer []byte) []byte {
	start := len(buffer)
	buffer = g.corpus.event(g, buffer)
	if encoding := g.corpus.Format.Encoding; encoding != nil {
		encoded, err := encoding.NewEncoder().Bytes(buffer[start:])
		if err != nil {
			panic(fmt.Sprintf("the %s corpus has a word that its encoding lacks: %v", g.corpus.Name, err))
		}
		buffer = append(buffer[:start], encoded...)
	}
	g.seq++
	g.Time = g.Time.Add(time.Duration(g.random.IntN(2000)) * time.Microsecond)
	return buffer
}

// AppendFile adds whole events of at least size bytes to a file, which it creates if need be, and counts them.
func (g *Generator) AppendFile(path string, size int) (events int, err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return 0, err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return 0, err
	}
	writer := bufio.NewWriterSize(file, 1<<16)
	for ; size > 0; events++ {
		event := g.Append(writer.AvailableBuffer())
		_, _ = writer.Write(event) // Flush reports the error
		size -= len(event)
	}
	return events, errors.Join(writer.Flush(), file.Close())
}

var (
	things   = strings.Fields("booking parcel depot driver tariff voucher manifest pallet customs vehicle address label wallet claim review slot zone carrier")
	chinese  = strings.Fields("订单 包裹 仓库 司机 运费 优惠券 清单 托盘 海关 车辆 地址 标签 钱包 理赔 评价 时段 区域 承运商")
	actions  = strings.Fields("assign cancel price scan weigh reroute confirm archive audit notify lookup release")
	layers   = strings.Fields("Handler Gateway Store Worker Cache Mapper Facade")
	failures = strings.Fields("java.io.IOException java.util.concurrent.TimeoutException java.lang.IllegalArgumentException org.postgresql.util.PSQLException")
	browsers = []string{
		"Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/%d.1 Safari/605.1.15",
		"Mozilla/5.0 (Linux; Android 14; Pixel 8) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/1%d.0.0.0 Mobile Safari/537.36",
		"python-requests/2.%d.0",
	}
)

func pick[T any](r *rand.Rand, from []T) T { return from[r.IntN(len(from))] }

func class(r *rand.Rand) (pkg, name string) {
	thing := pick(r, things)
	return "org.freight." + thing, strings.ToUpper(thing[:1]) + thing[1:] + pick(r, layers)
}

func (g *Generator) logger() string {
	pkg, name := class(g.random)
	return pkg + "." + name
}

func (g *Generator) level() string {
	switch n := g.random.IntN(50); {
	case n == 0:
		return "ERROR"
	case n < 4:
		return "WARN"
	case n < 9:
		return "DEBUG"
	}
	return "INFO"
}

func (g *Generator) client() string {
	return fmt.Sprintf("%s.%d", pick(g.random, []string{"192.0.2", "198.51.100", "203.0.113"}), 1+g.random.IntN(254))
}

func (g *Generator) english() string {
	r := g.random
	switch thing, action := pick(r, things), pick(r, actions); r.IntN(5) {
	case 0:
		return fmt.Sprintf("request %016x to %s %s completed in %d ms", r.Uint64(), action, thing, int(r.ExpFloat64()*60))
	case 1:
		return fmt.Sprintf(`customer %d at %s wants to %s "%s/%d"`, r.IntN(90000), g.client(), action, thing, r.IntN(1e6))
	case 2:
		return fmt.Sprintf("connection pool for %s: active=%d idle=%d waiting=%d", thing, r.IntN(64), r.IntN(32), r.IntN(4))
	case 3:
		return fmt.Sprintf("%s %d moved to state %s after %d attempts", thing, r.IntN(1e7), strings.ToUpper(action), 1+r.IntN(3))
	default:
		return fmt.Sprintf("batch %s of %d %s records committed, lag %.2f s", action, r.IntN(900), thing, r.Float64()*9)
	}
}

func (g *Generator) chinese() string {
	r := g.random
	switch thing := pick(r, chinese); r.IntN(3) {
	case 0:
		return fmt.Sprintf("请求 %016x 已处理%s，耗时 %d 毫秒", r.Uint64(), thing, int(r.ExpFloat64()*60))
	case 1:
		return fmt.Sprintf("来自 %s 的用户 %d 查询了%s“%d”", g.client(), r.IntN(90000), thing, r.IntN(1e6))
	default:
		return fmt.Sprintf("%s同步完成，共 %d 条记录，跳过 %d 条", thing, r.IntN(900), r.IntN(20))
	}
}

// appendTrace writes one of a few dozen stacks, since a program fails in the same places again and again.
func (g *Generator) appendTrace(b []byte) []byte {
	r := rand.New(rand.NewPCG(g.random.Uint64N(48), 1))
	for prefix := ""; ; prefix = "Caused by: " {
		b = fmt.Appendf(b, "%s%s: could not %s the %s\n", prefix, pick(r, failures), pick(r, actions), pick(r, things))
		for range 5 + r.IntN(24) {
			pkg, name := class(r)
			b = fmt.Appendf(b, "\tat %s.%s.%s(%[2]s.java:%[4]d)\n", pkg, name, pick(r, actions), 30+r.IntN(600))
		}
		if r.IntN(4) > 0 {
			return b
		}
	}
}

func (g *Generator) appendJava(b []byte, message string) []byte {
	level := g.level()
	b = g.Time.AppendFormat(append(b, '['), time.DateTime)
	b = fmt.Appendf(b, ":%03d] [%s] [http-exec-%d] %s - seq=%d %s\n", g.Time.Nanosecond()/1e6, level, g.random.IntN(20), g.logger(), g.seq, message)
	if level == "ERROR" {
		b = g.appendTrace(b)
	}
	return b
}

// appendContainer cuts lines far shorter than a runtime does, so that most events have several pieces.
func (g *Generator) appendContainer(b []byte) []byte {
	const pieceSize = 100
	stamp := g.Time.Format("2006-01-02T15:04:05.000Z")
	for line := range bytes.Lines(g.appendJava(nil, g.english())) {
		for ; len(line) > pieceSize+1; line = line[pieceSize:] {
			b = fmt.Appendf(b, "%s stdout P %s\n", stamp, line[:pieceSize])
		}
		b = fmt.Appendf(b, "%s stdout F %s", stamp, line)
	}
	return b
}

func (g *Generator) appendContainerJSON(b []byte) []byte {
	written := g.Time.Add(time.Duration(g.random.IntN(1e5)))
	return g.appendJSON(append(written.AppendFormat(b, time.RFC3339Nano), " stdout F "...))
}

func (g *Generator) appendAccess(b []byte) []byte {
	r := g.random
	return fmt.Appendf(b, "%s - - [%s] \"%s /v2/%s/%d?seq=%d HTTP/1.1\" %d %d \"https://freight.example/%s\" \"%s\"\n",
		g.client(), g.Time.Format(accessTime), pick(r, []string{"GET", "GET", "GET", "PUT", "POST"}), pick(r, things), r.IntN(1e6), g.seq,
		pick(r, []int{200, 200, 200, 200, 200, 200, 204, 302, 404, 503}), int(r.ExpFloat64()*3000), pick(r, things),
		fmt.Sprintf(pick(r, browsers), 14+r.IntN(18)))
}

func (g *Generator) appendJSON(b []byte) []byte {
	r := g.random
	return fmt.Appendf(b, `{"time":"%s","level":"%s","logger":"%s","msg":%q,"seq":%d,"db":{"rows":%d,"wait_ms":%d}}`+"\n",
		g.Time.Format("2006-01-02T15:04:05.000Z"), strings.ToLower(g.level()), g.logger(), g.english(), g.seq, r.IntN(50), r.IntN(400))
}
