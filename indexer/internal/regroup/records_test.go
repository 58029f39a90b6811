package regroup

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
	"github.com/tailrace-logs/tailrace/proto/statepb"
)

// bars reads "SECONDS|WRITER|text". A text that ends in + goes on, ~ is a line end inside one, and a writer that ends in ? is vague.
type bars struct{}

func (bars) Name() string { return "bars" }

func (bars) Unwrap(line []byte, r *Record) {
	parts := bytes.SplitN(trimLineEnds(line), []byte("|"), 3)
	if len(parts) < 3 {
		*r = Record{Text: trimLineEnds(line)}
		return
	}
	seconds, _ := strconv.Atoi(string(parts[0]))
	if len(parts[0]) > 1 && parts[0][0] != '+' { // A longer number has a sign, unless a chunk has cut it.
		seconds = 0
	}
	*r = Record{Time: int64(seconds%1e6) * 1000}
	r.Writer, r.Vague = bytes.CutSuffix(bytes.Clone(parts[1]), []byte("?"))
	r.Text, r.Partial = bytes.CutSuffix(bytes.ReplaceAll(parts[2], []byte("~"), []byte("\n")), []byte("+"))
}

func unindented(line []byte, _ func() []byte, _ Open) bool {
	return !bytes.HasPrefix(line, []byte(" "))
}

var recordCases = []struct {
	name  string
	rules Rules
	file  string
	want  []string
}{
	{"each record is an event", Rules{}, "1|a|x\n1|a| y\n1|b|two~lines\n1|b|\n", []string{"x", " y", "two\nlines", ""}},
	{"writers are kept apart", Rules{Starts: unindented}, "1|a|A\n1|b|B\n1|a| a1\n1|b| b1\n1|a| a2\n1|a|A2\n1|b| b2\n", []string{"A\n a1\n a2", "B\n b1\n b2", "A2"}},
	{"pieces are mended inside a character", Rules{Starts: unindented}, "1|a|A\n1|a| \xe4\xb8+\n1|b|B+\n1|a|\xad\n1|b|C\n1|b|D+\n", []string{"A\n 中", "BC", "D"}},
	{"a pause ends an event", Rules{Starts: unindented}, "1|a|A\n+301|a| a1\n+602|a| a2\n", []string{"A\n a1", " a2"}},
	{"a vague record is the latest such writer's", Rules{Starts: unindented}, "1|h1|A\n1|h2|B\n1|g|C\n1|h?| b\n1|k?| k\n", []string{"A", "B\n b", "C", " k"}},
	{"an event has parts, and a record none", Rules{Starts: unindented, MaxEventSize: 16}, "1|a|A\n1|a| a1\n1|a| a2\n1|b|longer than the limit\n", []string{"A\n a1", "(2) a2", "longer than the limit"}},
	{"a group gathers all writers' events", Rules{Starts: unindented, Correlation: byOrder}, "1|a|[1 k x\n1|a| a\n1|b|[2 k y\n1|a| late\n", []string{"[1 k x\n a\n[2 k y", " late"}},
}

func recordBench(rules Rules) *bench {
	rules.Envelope = bars{}
	return newBench(rules, "")
}

func TestEventsOfRecordsDoNotDependOnChunks(t *testing.T) {
	for _, c := range recordCases {
		t.Run(c.name, func(t *testing.T) {
			for size := 1; size <= len(c.file); size++ {
				b := recordBench(c.rules)
				for piece := range slices.Chunk([]byte(c.file), size) {
					b.append(string(piece))
					b.restart(t)
				}
				b.expect(t, c.want...)
				b.end()
				b.expect(t, c.want...)
			}
		})
	}
}

func FuzzAnyCutsOfRecordsGiveTheSameEvents(f *testing.F) {
	for i, c := range recordCases {
		f.Add([]byte(c.file), uint8(i), uint64(i))
	}
	f.Fuzz(func(t *testing.T, file []byte, which uint8, seed uint64) {
		c, random := recordCases[int(which)%len(recordCases)], rand.New(rand.NewPCG(seed, 0))
		c.rules.MaxEventSize = 8 + random.IntN(120)
		whole, cut := recordBench(c.rules), recordBench(c.rules)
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

func TestShortLivedWritersKeepTheStateSmallAndAreWrittenOnce(t *testing.T) {
	const writers = 3 * maxWriters
	b := recordBench(Rules{Starts: unindented})
	for i := 0; i < writers; {
		var text strings.Builder
		for range 512 {
			fmt.Fprintf(&text, "1|%d|started\n", i)
			i++
		}
		b.append(text.String())
	}
	if open := len(b.stream.AppendOpen(nil)); open > maxWriters+1 {
		t.Errorf("%d events are open", open)
	}
	b.append("+400|late|all the others have paused\n")
	if open := len(b.stream.AppendOpen(nil)); open != 1 || b.writes != writers+1 {
		t.Errorf("%d events are open after %d writes", open, b.writes)
	}
}

func TestStateOfVersion3GoesOn(t *testing.T) {
	const fixture, before = "testdata/writers-v3.state", "1|a|A\n2|b|B+\n3|a| a"
	b := recordBench(Rules{Starts: unindented})
	b.append(before)
	written, _ := b.stream.Snapshot().MarshalVT()
	stored, err := os.ReadFile(fixture)
	var state statepb.Stream
	if err != nil || !bytes.Equal(stored, written) || state.UnmarshalVT(stored) != nil || state.Version != 3 {
		t.Fatalf("the state is %x, and the fixture %x: %v", written, stored, err)
	}
	if b.stream, err = Restore(&state); err != nil {
		t.Fatal(err)
	}
	b.append("1\n4|b|C\n")
	b.expect(t, "A\n a1", "BC")
}

// interleaved is a stream of a few writers' events, cut anywhere.
func interleaved(random *rand.Rand, container bool) (chunks []*chunkpb.Chunk) {
	var file []byte
	for i := range 60 {
		text := []string{"E", "[e", " c", " c"}[random.IntN(4)] + strconv.Itoa(i)
		if container {
			file = fmt.Appendf(file, "%s%s %c %s\n", stamp, []string{"stdout", "stderr"}[random.IntN(2)], "FFFP"[random.IntN(4)], text)
		} else {
			file = fmt.Appendf(file, "+%d|%d|%s%s\n", 20+20*i, random.IntN(4), text, []string{"", "", "", "+"}[random.IntN(4)])
		}
	}
	for offset := 0; offset < len(file); {
		end := min(len(file), offset+1+random.IntN(150))
		chunks = append(chunks, &chunkpb.Chunk{Stream: []byte("twelve bytes"), Offset: uint64(offset), Data: file[offset:end], Final: end == len(file)})
		offset = end
	}
	return chunks
}

// readFrom gives the bytes of each document of a reader that begins at one of the chunks.
func readFrom(t *testing.T, format Format, former *Rules, chunks []*chunkpb.Chunk, first int) map[uint64]string {
	documents := map[uint64]string{}
	past := &Past{Rules: former, Earlier: func(visit func(*chunkpb.Chunk, int64) bool) error {
		for i := first - 1; i >= 0 && visit(chunks[i], int64(i)); i-- {
		}
		return nil
	}}
	feeder := Feeder[*Format]{
		Bind:     func(chunk.StreamID, []byte) (*Format, error) { return &format, nil },
		Describe: func(f *Format) ([]byte, Format) { return nil, *f },
		Join: func(_ context.Context, f *Format, c *chunkpb.Chunk) (Start, bool, error) {
			return StartPolicy{Fragment: DropFragment, Past: func() (*Past, error) { return past, nil }}.Start(*f, c)
		},
		Former: func(context.Context, *Format, int64) (*Rules, error) { return former, nil },
		Write: func(_ *Format, span *Span) error {
			documents[span.Offset] = string(span.Raw)
			return nil
		},
	}
	var in Input[*Format]
	for _, c := range chunks[first:] {
		if _, err := feeder.Feed(t.Context(), &in, c); err != nil {
			t.Fatal(err)
		}
	}
	return documents
}

func TestReaderThatBeginsAnywhereTakesOverFromTheLiveDocuments(t *testing.T) {
	for seed := range uint64(32) {
		container := seed%2 == 0
		format := func(rules Rules) Format {
			if container {
				rules.Container = true
				return newBench(rules, "").format
			}
			return recordBench(rules).format
		}
		chunks := interleaved(rand.New(rand.NewPCG(seed, 0)), container)
		liveRules := format(Rules{Starts: unindented, MaxEventSize: 200})
		live := readFrom(t, liveRules, nil, chunks, 0)
		for first, c := range chunks {
			same := readFrom(t, liveRules, nil, chunks, first)
			other := readFrom(t, format([]Rules{{}, {Starts: bracket}}[seed/2%2]), liveRules.Rules, chunks, first)
			held := 0
			for offset, raw := range live {
				if offset < c.Offset {
					held += len(raw)
					continue
				}
				if same[offset] != raw {
					t.Fatalf("seed %d, from %d: at %d is %q, and live %q", seed, c.Offset, offset, same[offset], raw)
				}
				delete(same, offset)
			}
			for _, raw := range other {
				held += len(raw)
			}
			if last := chunks[len(chunks)-1]; len(same) > 0 || held != int(last.Offset)+len(last.Data) {
				t.Fatalf("seed %d, from %d: extra documents %v, and under other rules %d bytes are held", seed, c.Offset, same, held)
			}
		}
	}
}

func TestReadingBackIsBounded(t *testing.T) {
	for most, text := range map[int]string{maxDistance: "event", mostReadBack: " endless"} {
		line := []byte("1|a|" + text + strings.Repeat(".", 64<<10) + "\n")
		offset, read := uint64(1<<40), 0
		earlier := func(visit func(*chunkpb.Chunk, int64) bool) error {
			for more := true; more; more = visit(&chunkpb.Chunk{Offset: offset - uint64(read), Data: line}, 0) {
				read += len(line)
			}
			return nil
		}
		policy := StartPolicy{Past: func() (*Past, error) { return &Past{Earlier: earlier}, nil }}
		_, found, err := policy.Start(recordBench(Rules{Starts: unindented}).format, &chunkpb.Chunk{Offset: offset, Data: line})
		if !found || err != nil || read < most || read > most+2*len(line) {
			t.Errorf("%q: read back %d bytes, want about %d: %v", text, read, most, err)
		}
	}
}
