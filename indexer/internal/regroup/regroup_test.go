package regroup

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/tailrace-logs/tailrace/internal/format/charset"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
	"github.com/tailrace-logs/tailrace/proto/statepb"
)

func bracket(line []byte, _ func() []byte, _ Open) bool { return bytes.HasPrefix(line, []byte("[")) }

// byOrder reads "[SECONDS KEY text", where the key - is none and the text "done" ends a group.
var byOrder = &Correlation{Name: "order", Timeout: time.Minute, MaxEvents: 4,
	Inspect: func(line []byte, _ time.Time) (string, time.Time, bool) {
		fields := append(strings.Fields(strings.TrimPrefix(string(line), "[")), "", "", "")
		seconds, _ := strconv.Atoi(fields[0])
		return strings.Trim(fields[1], "-"), time.Unix(int64(seconds%1e6), 0), fields[2] == "done"
	}}

type place struct {
	index  string
	offset uint64
}

type stored struct {
	version uint64
	event   *Event // nil for a tombstone
}

// bench is one stream and an index that applies the version rules.
type bench struct {
	format    Format
	stream    *Stream
	regrouper regrouper
	index     map[place]stored
	writes    int
}

func newBench(rules Rules, encoding string) *bench {
	rules.MaxEventSize = cmp.Or(rules.MaxEventSize, DefaultMaxEventSize)
	set, _ := charset.Lookup(encoding)
	return &bench{format: Format{&rules, set}, stream: NewStream(0), index: map[place]stored{}}
}

func (b *bench) route(span *Span) string {
	switch event := new(Decoder).Decode(b.format, span); {
	case event == nil || bytes.Contains(event.Text, []byte("DROP")):
		return ""
	case bytes.Contains(event.Text, []byte("MOVE")):
		return "other"
	}
	return "main"
}

func (b *bench) write(span *Span) {
	if index := b.route(span); index != "" {
		own := *span
		own.Raw = bytes.Clone(span.Raw)
		b.writes++
		b.apply(place{index, span.Offset}, stored{span.Version(), new(Decoder).Decode(b.format, &own)})
	}
}

func (b *bench) delete(index string, _ *Home, offset, version uint64) {
	b.apply(place{index, offset}, stored{version: version})
}

func (b *bench) apply(at place, s stored) {
	if s.version >= b.index[at].version {
		b.index[at] = s
	}
}

func (b *bench) feed(c *chunkpb.Chunk) uint64 {
	c.Data = bytes.Clone(c.Data)
	missing := b.stream.Missing(c)
	b.regrouper.feed(b.stream, b.format, c, b, b)
	clear(c.Data) // nothing open may still point into the chunk
	return missing
}

func (b *bench) append(text string) {
	b.feed(&chunkpb.Chunk{Offset: b.stream.Next(), Data: []byte(text)})
	b.stream.flush(b)
}

func (b *bench) end() { b.feed(&chunkpb.Chunk{Offset: b.stream.Next(), Final: true}) }

func (b *bench) restart(t *testing.T) {
	t.Helper()
	b.stream.flush(b)
	raw, _ := b.stream.Snapshot().MarshalVT()
	var state statepb.Stream
	err := state.UnmarshalVT(raw)
	if err == nil {
		b.stream, err = Restore(&state)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func (b *bench) events() (events []*Event) {
	for _, at := range slices.SortedFunc(maps.Keys(b.index), func(a, b place) int { return cmp.Compare(a.offset, b.offset) }) {
		if event := b.index[at].event; event != nil {
			events = append(events, event)
		}
	}
	return events
}

func (b *bench) texts() (texts []string) {
	for _, event := range b.events() {
		text := string(event.Text)
		if event.Part > 0 {
			text = fmt.Sprintf("(%d)%s", event.Part, text)
		}
		texts = append(texts, text)
	}
	return texts
}

func (b *bench) expect(t *testing.T, want ...string) {
	t.Helper()
	if got := b.texts(); !slices.Equal(got, want) {
		t.Fatalf("documents are\n%q, want\n%q", got, want)
	}
}

const stamp = "2027-01-02T03:04:05.678Z "

var cases = []struct {
	name, encoding string
	rules          Rules
	file           string
	want           []string
}{
	{"one line is one event", "", Rules{}, "a\n\n \t\nb\r\nb\nc", []string{"a", "b", "b", "c"}},
	{"a trace joins its event", "", Rules{Starts: bracket}, "\ufeff[1\r\n at x\r\n\r\n at y\r\n\r\n[2\r\n", []string{"[1\n at x\n\n at y", "[2"}},
	{"a continuation with no event opens one", "", Rules{Starts: bracket}, "\n at x\n at y\n[1\n", []string{" at x\n at y", "[1"}},
	{"an end line closes its event", "", Rules{Ends: func(l []byte) bool { return bytes.HasSuffix(l, []byte(";")) }}, "a\nb;\n\nc;\nd", []string{"a\nb;", "c;", "d"}},
	{"a rule sees the previous line", "", Rules{Starts: func(_ []byte, previous func() []byte, _ Open) bool { return !bytes.HasSuffix(previous(), []byte(`\`)) }}, "a\\\r\nb\\\r\nc\r\nd\r\n", []string{"a\\\nb\\\nc", "d"}},
	{"an event that grows may be dropped or move", "", Rules{Starts: bracket}, "[1\n DROP\n[2\n MOVE\n[3\n", []string{"[2\n MOVE", "[3"}},
	{"a full event goes on in parts", "", Rules{Starts: bracket, MaxEventSize: 8}, "[1\n a\n b\n c\n d\n[2\n", []string{"[1\n a", "(2) b\n c", "(3) d", "[2"}},
	{"a long line is cut between characters", "", Rules{MaxEventSize: 8}, "a\n中文中文中\nb\n", []string{"a", "中文", "(2)中文", "(3)中", "b"}},
	{"GBK with a backslash as second byte", "gb2312", Rules{Starts: bracket, MaxEventSize: 8}, "[\xd6\xd0\xd5\x5c\n[\xd5\x5b\xd5\x5c\xd6\xd0\xd6\xd0\n", []string{"[中誠", "[誟誠中", "(2)中"}},
	{"UTF-16 with a newline's byte inside a character", "utf-16le", Rules{}, "\xff\xfe\x0a\x4e\x0d\x00\x0a\x00\x41\x0a\x00\x4e\x0a\x00", []string{"上", "\u0a41一"}},
	{"CRI pieces join by stream, and inside a character", "", Rules{Container: true, Starts: bracket},
		stamp + "stdout P [\xe4\xb8\n" + stamp + "stderr F [e\n" + stamp + "stdout F \xad!\n" + stamp + "stdout F\n" + stamp + "stdout F  at x\n" + stamp + "stderr F  at y\n",
		[]string{"[中!\n\n at x", "[e\n at y"}},
	{"Docker pieces join, and other lines stay as they are", "", Rules{Container: true},
		`{"log":"a \"b","stream":"stdout","time":"2027-01-02T03:04:05Z"}` + "\n" + `{"log":"c\r\n","stream":"stdout"}` + "\n" + `{"log":` + "\n",
		[]string{`a "bc`, `{"log":`}},
	{"correlated events gather across others", "", Rules{Starts: bracket, Correlation: byOrder},
		"[1 a x\n[2 b x\n at b\n[3 - alone\n[4 a done\n at a\n[5 a again\n[6 b y\n",
		[]string{"[1 a x\n[4 a done\n at a", "[2 b x\n at b\n[6 b y", "[3 - alone", "[5 a again"}},
	{"a group ends by event time and by count", "", Rules{Correlation: byOrder},
		"[1 a\n[61 a\n[122 a\n[122 a\n[122 a\n[122 a\n[123 a\n", []string{"[1 a\n[61 a", "[122 a\n[122 a\n[122 a\n[122 a", "[123 a"}},
}

func TestEventsDoNotDependOnChunks(t *testing.T) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			for size := 1; size <= len(c.file); size++ {
				b := newBench(c.rules, c.encoding)
				for piece := range slices.Chunk([]byte(c.file), size) {
					b.append(string(piece))
					b.restart(t)
				}
				b.end()
				b.expect(t, c.want...)
			}
		})
	}
}

func FuzzAnyCutsGiveTheSameEvents(f *testing.F) {
	for i, c := range cases {
		f.Add([]byte(c.file), uint8(i), uint64(i))
	}
	f.Fuzz(func(t *testing.T, file []byte, which uint8, seed uint64) {
		c, random := cases[int(which)%len(cases)], rand.New(rand.NewPCG(seed, 0))
		c.rules.MaxEventSize = 8 + random.IntN(120)
		whole, cut := newBench(c.rules, c.encoding), newBench(c.rules, c.encoding)
		whole.feed(&chunkpb.Chunk{Data: file, Final: true})
		for next := 0; next < len(file); next = int(cut.stream.Next()) {
			start := max(0, next-random.IntN(8))
			cut.feed(&chunkpb.Chunk{Offset: uint64(start), Data: file[start:min(len(file), start+random.IntN(40))]})
			cut.stream.tick(cut)
			if random.IntN(3) == 0 {
				cut.restart(t)
			}
		}
		cut.end()
		cut.expect(t, whole.texts()...)
	})
}

func TestUnfinishedLineIsVisibleAndThenMended(t *testing.T) {
	b := newBench(Rules{Starts: bracket}, "")
	b.append("[1\n at")
	b.expect(t, "[1", " at")
	b.append(" x\n[2 \xe4")
	b.expect(t, "[1\n at x", "[2 ")
	b.append("\xb8\xad\n")
	b.expect(t, "[1\n at x", "[2 中")
}

func TestHeldLineIsInvisibleUntilComplete(t *testing.T) {
	b := newBench(Rules{HoldPartial: true}, "")
	b.append("a\n4111 11")
	b.expect(t, "a")
	b.restart(t)
	b.append("11\n")
	b.expect(t, "a", "4111 1111")
}

func TestLineKeepsItsFirstReadTime(t *testing.T) {
	b := newBench(Rules{}, "")
	b.feed(&chunkpb.Chunk{Data: []byte("ha"), ReadTime: 1000, Partial: true})
	b.feed(&chunkpb.Chunk{Data: []byte("half\nnext\n"), ReadTime: 2000})
	if events := b.events(); events[0].ReadTime.Unix() != 1 || events[1].ReadTime.Unix() != 2 {
		t.Fatalf("read at %v and %v", events[0].ReadTime, events[1].ReadTime)
	}
}

func TestGapClosesTheEventAndIsCountedUnlessSkipped(t *testing.T) {
	b := newBench(Rules{Starts: bracket}, "")
	b.append("[1\n a")
	if missing := b.feed(&chunkpb.Chunk{Offset: 105, Skipped: 30, Data: []byte(" b\n")}); missing != 70 {
		t.Fatalf("%d bytes missing, want 70", missing)
	}
	b.end()
	b.expect(t, "[1\n a", " b")
}

func TestClosingAnUnchangedEventWritesNothing(t *testing.T) {
	b := newBench(Rules{Starts: bracket}, "")
	for range 10 {
		b.append("[event\n")
		b.restart(t)
	}
	b.end()
	if b.writes != 10 {
		t.Fatalf("%d writes for 10 events", b.writes)
	}
}

func TestRewritesOfAGrowingEventBackOff(t *testing.T) {
	b := newBench(Rules{Starts: bracket}, "")
	for tick := range 600 {
		b.feed(&chunkpb.Chunk{Offset: b.stream.Next(), Data: []byte(" at x\n")})
		b.stream.tick(b)
		if tick == 1 && b.writes != 1 {
			t.Fatalf("%d writes after two ticks, want 1", b.writes)
		}
	}
	if b.writes != 8 {
		t.Fatalf("%d writes in 600 ticks, want 8", b.writes)
	}
}

func TestEndlessInputKeepsTheStateSmall(t *testing.T) {
	for name, c := range map[string]struct {
		rules Rules
		line  func(i int) string
		limit int
	}{
		"continuations": {Rules{Starts: bracket}, func(int) string { return "\tat com.example.Deep.call(Deep.java:1)\n" }, 3 << 20},
		"one line":      {Rules{}, func(int) string { return "中文中文中文中文中文中文中文" }, 3 << 20},
		"groups":        {Rules{Correlation: byOrder}, func(i int) string { return fmt.Sprintf("[1 key%d x\n", i) }, 3 * MaxGroupBytes},
	} {
		t.Run(name, func(t *testing.T) {
			b, sent := newBench(c.rules, ""), 0
			for i := 0; i < 100_000; {
				var text strings.Builder
				for ; text.Len() < 200_000; i++ {
					text.WriteString(c.line(i))
				}
				b.append(text.String())
				sent += text.Len()
				if b.stream.Size() > c.limit {
					t.Fatalf("the state takes %d bytes", b.stream.Size())
				}
			}
			b.end()
			for _, event := range b.events() {
				if !utf8.Valid(event.Text) || (event.Part > 0) != (len(event.Head) > 0) {
					t.Fatalf("part %d at %d is cut inside a character or lacks its head", event.Part, event.Offset)
				}
				sent -= int(b.index[place{"main", event.Offset}].version / 2)
			}
			if sent != 0 {
				t.Fatalf("%d bytes are in no document", sent)
			}
		})
	}
}

func TestLowerSizeLimitDoesNotShortenAWrittenLine(t *testing.T) {
	b := newBench(Rules{MaxEventSize: 100}, "")
	b.append("0123456789ab")
	b.format.MaxEventSize = 8
	b.append("cd\n")
	b.expect(t, "0123456789ab", "(2)cd")
}

func TestNewFramingClosesOpenDocuments(t *testing.T) {
	b := newBench(Rules{Correlation: byOrder}, "")
	b.append("[1 a\n")
	b.format.Correlation = nil
	b.append("[2 a\n")
	b.expect(t, "[1 a", "[2 a")
	if b.stream.lanes[0].groups != nil {
		t.Fatal("the group is still held")
	}
}
