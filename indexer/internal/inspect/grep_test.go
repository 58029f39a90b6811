package inspect_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/encoding/htmlindex"

	"github.com/tailrace-logs/tailrace/indexer/internal/inspect"
	"github.com/tailrace-logs/tailrace/indexer/internal/inspect/grep"
	"github.com/tailrace-logs/tailrace/indexer/internal/inspect/inspecttest"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
)

const podLog = "/var/log/pods/shop_web_1/web/0.log"

func search(t testing.TB, expression string) *grep.Search {
	t.Helper()
	compiled, err := grep.Compile(expression, false)
	if err != nil {
		t.Fatal(err)
	}
	return compiled
}

func TestGrepPrintsWholeEventsAndNeverSearchesASecret(t *testing.T) {
	const log = "one\n\tat Needle.x\ntwo password=hunter2\nthree\n"
	const redacting = traces + `, steps: [{redact: {pattern: ['hunter\d']}}]`
	for _, c := range []struct{ rules, expression, want string }{
		{traces, "Needle", "one\n\tat Needle.x\n"},
		{traces, `^\tat .*x$`, "one\n\tat Needle.x\n"},
		{traces, `x\s+two`, ""},
		{traces, "hunter", "two password=hunter2\n"},
		{redacting, "hunter", ""},
		{redacting, "password", "two password=[REDACTED]\n"},
		{traces + ", drop: {contains: two}", "password", ""},
	} {
		reader := inspecttest.Topic{at("a", 0, log[:12]), at("a", 12, log[12:])}.Reader(inspecttest.Rules(t, c.rules))
		reader.Search = search(t, c.expression)
		if got := cat(t, reader, inspect.Raw); got != c.want {
			t.Errorf("%s under {%s} printed %q, not %q", c.expression, c.rules, got, c.want)
		}
	}
}

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// randomLines gives records, traces and plain lines, of which a few hold something to find.
func randomLines(r *rand.Rand) (lines []string) {
	rarity := oneOf(r, 8, 40, 120)
	for range 200 {
		text := "all is as usual"
		if r.IntN(rarity) == 0 {
			text = oneOf(r, "needle", "NEEDLE", `say "needle" <b>`, "order=A-17", "order=A-", "ошибка", "ОШИБКА", "ta\u017f\u212a", "took 1234ms", "end",
				"a\tb", strings.Repeat("long ", 200+r.IntN(20))+"needle")
		}
		switch r.IntN(24) {
		case 0:
			lines = append(lines, "java.lang.IllegalStateException: bad", "\tat shop.Cart.add(Cart.java:1)", "\tat "+text, "Caused by: "+text)
		case 1:
			lines = append(lines, oneOf(r, text, "", " "+text, "Traceback (most recent call last):", "id,text", `{"level":"info","msg":"ok"}`))
		default:
			lines = append(lines, fmt.Sprintf("2026-01-02 03:04:05,%03d %s key=%d %s", r.IntN(1000), oneOf(r, "INFO", "ERROR"), r.IntN(5), text))
		}
	}
	return lines
}

// asContainer writes lines as a runtime does, some in pieces and some to stderr.
func asContainer(r *rand.Rand, lines []string, docker bool) (file []byte) {
	stream := "stdout"
	for _, line := range lines {
		if r.IntN(30) == 0 {
			stream = oneOf(r, "stdout", "stderr")
		}
		pieces := []string{line + "\n"}
		if runes := []rune(line); r.IntN(30) == 0 || strings.HasSuffix(line, "needle") {
			cut := max(0, len(runes)-r.IntN(6))
			pieces = []string{string(runes[:cut]), string(runes[cut:]) + "\n"}
		}
		for _, piece := range pieces {
			text, whole := strings.CutSuffix(piece, "\n")
			quoted, _ := json.Marshal(piece)
			if docker {
				file = fmt.Appendf(file, `{"log":%s,"stream":%q,"time":"2026-01-02T03:04:05Z"}`+"\n", quoted, stream)
			} else {
				file = fmt.Appendf(file, "2026-01-02T03:04:05Z %s %s %s\n", stream, map[bool]string{true: "F", false: "P"}[whole], text)
			}
		}
	}
	return file
}

// randomTopic cuts a random log into chunks anywhere, sends some twice, rotates it, and may begin in its middle.
func randomTopic(t *testing.T, r *rand.Rand) (topic inspecttest.Topic) {
	lines, path, encoding := randomLines(r), "/app.log", "utf-8"
	var file []byte
	if kind := r.IntN(5); kind < 2 {
		file, path = asContainer(r, lines, kind == 0), podLog
	} else {
		ending := oneOf(r, "\n", "\n", "\r\n", "\r", "\x00")
		encoding = oneOf(r, "utf-8", "utf-8", "utf-16le", "utf-16be", "gb18030")
		codec, _ := htmlindex.Get(encoding)
		var err error
		if file, err = codec.NewEncoder().Bytes([]byte(strings.Join(lines, ending))); err != nil {
			t.Fatal(err)
		}
		encoding += map[string]string{"\r": "+cr", "\x00": "+nul"}[ending]
	}
	name, began := "a", 0
	for start := oneOf(r, 0, 0, 300); start < len(file); {
		end := min(len(file), start+2+2*r.IntN(4000))
		from := max(began, start-oneOf(r, 0, 0, 0, 1000))
		c := at(name, uint64(from-began), string(file[from:end]))
		if len(topic) > 0 && r.IntN(6) == 0 {
			c = inspecttest.After(name, uint64(start-began), at(name+"a", 0, string(file[start:end])))
			name, began = name+"a", start
		}
		c.Origin = inspecttest.Origin("a", path, encoding)
		topic, start = append(topic, c), end
	}
	return topic
}

// grepSlowly renders every event, and matches it with the standard library.
func grepSlowly(t *testing.T, reader *inspect.Reader, expression string) string {
	var out bytes.Buffer
	renderer, matcher := pipeline.NewRenderer(), regexp.MustCompile("(?m)"+expression)
	_, err := reader.Read(t.Context(), inspect.Visitor{Event: func(e inspect.Event) error {
		index, err := renderer.Parse(t.Context(), e.Binding.Stream, e.Span)
		if index != "" && matcher.Match(renderer.Text(e.Binding.Stream)) {
			fmt.Fprintf(&out, "%s\n", renderer.AppendDocument(nil))
		}
		return err
	}})
	if err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// lender overwrites each value after its visit, as the archive's reader does for cat.
type lender struct{ source.Reader }

func (l lender) Read(ctx context.Context, records source.Range, v source.Visitor) error {
	return l.Reader.Read(ctx, records, source.Visitor{Record: func(p source.Partition, r source.Record) error {
		defer clear(r.Value)
		return v.Record(p, r)
	}})
}

func FuzzGrepAgreesWithTheSlowWay(f *testing.F) {
	expressions := []string{
		"needle", "(?i)needle", `"needle" <`, `order=A-\d+`, "(?i)ошибка", "ошибка", "(?i)task", `\d{4}ms$`, `^\tat .*needle`, `[a-c]\t[a-c]`, `le$`,
		`(?s)Exception.*needle`, `bad\s+at shop`, `usual\n needle`, `needle|order=|end$`, `\Along`, `^$`, `ERROR key=3 [no]`, `[N-O]\s*[E-F]`, `end\z`,
	}
	for seed := range 300 {
		f.Add(uint64(seed), expressions[seed%len(expressions)])
	}
	var rules []*pipeline.Set
	f.Fuzz(func(t *testing.T, seed uint64, expression string) {
		compiled, err := grep.Compile(expression, false)
		if _, other := regexp.Compile(expression); err != nil || other != nil {
			return
		}
		if rules == nil {
			for _, text := range []string{
				"", "", "max_event_size: 1KiB", traces, "multiline: none, max_event_size: 1KiB", `multiline: {start: '^\d{4}-'}, max_event_size: 1KiB`,
				`multiline: {end: 'usual$'}`, `multiline: {start: '^2', end: 'key=1'}`, `multiline: {join: [{line: INFO, after: 'key=2'}]}`,
				"steps: [{layout: '%d %p %m%n'}], drop: {contains: key=4}", "steps: [{csv: {columns: [id, text], header: true}}]",
			} {
				rules = append(rules, inspecttest.Rules(t, text))
			}
		}
		r := rand.New(rand.NewPCG(seed, 0))
		reader := randomTopic(t, r).Reader(oneOf(r, rules...))
		want := grepSlowly(t, reader, expression)
		reader.Search = compiled
		reader.Chunks = lender{reader.Chunks}
		if got := cat(t, reader, inspect.JSON); got != want {
			t.Errorf("%q printed\n%s\nand the slow way\n%s", expression, got, want)
		}
	})
}

func corpusTopic(corpus *inspecttest.Log, chunks int) (topic inspecttest.Topic, size int) {
	random, path := rand.New(rand.NewPCG(1, 0)), "/app.log"
	if corpus == inspecttest.ContainerLog {
		path = podLog
	}
	for range chunks {
		var data []byte
		for len(data) < 500<<10 {
			data = append(data, corpus.Event(random)...)
		}
		c := at("a", uint64(size), string(data))
		c.Origin = inspecttest.Origin("a", path, corpus.Encoding)
		topic, size = append(topic, c), size+len(data)
	}
	return topic, size
}

func TestASearchRegroupsLittleOfWhatCannotMatch(t *testing.T) {
	for _, corpus := range []*inspecttest.Log{inspecttest.ContainerLog, inspecttest.AppLog, inspecttest.AccessLog, inspecttest.JSONLog, inspecttest.ChineseLog} {
		topic, size := corpusTopic(corpus, 1)
		reader := topic.Reader(inspecttest.Rules(t, ""))
		reader.Search = search(t, `(?i)order=A-\d+`)
		regrouped := 0
		_, err := reader.Read(t.Context(), inspect.Visitor{Event: func(e inspect.Event) error {
			regrouped += len(e.Raw)
			return nil
		}})
		if err != nil || regrouped > size/10 {
			t.Errorf("%s: regrouped %d of %d bytes (%v)", corpus.Name, regrouped, size, err)
		}
	}
}

func BenchmarkGrep(b *testing.B) {
	rules, err := pipeline.Compile(nil, pipeline.Options{})
	if err != nil {
		b.Fatal(err)
	}
	for _, corpus := range []*inspecttest.Log{inspecttest.AppLog, inspecttest.ChineseLog, inspecttest.ContainerLog} {
		topic, size := corpusTopic(corpus, 16)
		for _, expression := range []string{"needle", `order=A-\d+`, "(?i)session lost", `\] \[\w+-77777\]`, `\d{9}[x-z]`, `\d\s[x-z]{9}`} {
			b.Run(corpus.Name+"/"+expression, func(b *testing.B) {
				b.SetBytes(int64(size))
				for b.Loop() {
					reader := topic.Reader(rules)
					reader.Search = search(b, expression)
					if err := inspect.Cat(b.Context(), io.Discard, reader, inspect.Text); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
