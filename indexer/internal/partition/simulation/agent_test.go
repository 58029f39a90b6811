package simulation

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/internal/format/record"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

var newYear = time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)

// file is one stream, and what its agent knows of it.
type file struct {
	id      chunk.StreamID
	origin  []byte
	content []byte
	// The application has written up to written. The agent has had up to acked
	// acknowledged, and would resume from saved after a crash.
	written, acked, saved  int
	final, done, cutInLine bool

	host int
	generation
}

// text writes lines. Each that is not blank ends in a token, #N; with an N of its own.
type text struct {
	random *rand.Rand
	tokens int
	clock  time.Time
}

func (t *text) line() string {
	var start string
	r := t.random
	switch n := r.IntN(20); {
	case n == 0:
		return pick(r, "\n", "\r\n")
	case n < 10:
		t.clock = t.clock.Add(time.Duration(r.IntN(40)) * time.Second)
		start = fmt.Sprintf("[%s] %s order=%d %s", t.clock.Format(time.DateTime), pick(r, "INFO", "INFO", "WARN"), r.IntN(3), pick(r, "", "", "", "done "))
	default:
		start = pick(r, "\tat ", "\tat ", "Caused by: ")
	}
	t.tokens++
	words := pick(r, "", "", "", "", "", "中文 ", "NOISE ", "FATAL ", "pin=1234 ", strings.Repeat("长", pick(r, 30, 150)))
	return fmt.Sprintf("%s%s#%d;%s", start, words, t.tokens, pick(r, "\n", "\n", "\r\n"))
}

// containerLine gives a line as a runtime logs it, in one or two pieces.
func (t *text) containerLine() string {
	line, prefix := t.line(), "2027-01-01T00:00:00.5Z "+pick(t.random, "stdout", "stdout", "stderr")
	if cut := t.random.IntN(60); cut < strings.IndexByte(line, '#') {
		return prefix + " P " + line[:cut] + "\n" + prefix + " F " + line[cut:]
	}
	return prefix + " F " + line
}

// journalLine gives a line as one of a few processes has printed it, in one or two entries.
func (t *text) journalLine() string {
	line, pid := strings.TrimRight(t.line(), "\r\n"), fmt.Append(nil, t.random.IntN(3))
	var j record.Journal
	add := func(message, lineBreak string) {
		j.Field([]byte(record.Realtime), fmt.Append(nil, t.clock.UnixMicro()))
		j.Field([]byte("_PID"), pid)
		j.Field([]byte("_LINE_BREAK"), []byte(lineBreak))
		j.Field([]byte(record.Message), []byte(message))
		j.End()
	}
	if cut := t.random.IntN(60); cut < strings.IndexByte(line, '#') {
		add(line[:cut], "line-max")
		line = line[cut:]
	}
	add(line, "")
	return string(j.Lines)
}

func newFiles(r *rand.Rand, container bool) (files []*file, tokens int) {
	t := &text{random: r}
	next := t.line
	// The rules for containers serve the journal too, whose events interleave in the same way.
	journal := container && r.IntN(3) == 0
	if journal {
		next = t.journalLine
	} else if container {
		next = t.containerLine
	}
	for i := 0; i == 0 || len(files) < 3 && r.IntN(2) == 0; i++ {
		f := &file{id: chunk.StreamID{byte(i)}, final: r.IntN(2) == 0, host: i, origin: originOf(i, "/app.log")}
		t.clock = newYear.Add(-time.Minute)
		for range 1 + r.IntN(10) {
			f.content = append(f.content, next()...)
		}
		if f.final && r.IntN(2) == 0 {
			f.content = bytes.TrimRight(f.content, "\r\n")
		}
		if journal {
			f.origin, _ = (&chunkpb.Origin{Host: fmt.Sprint("host", i), Source: "app", Timezone: "UTC", Framing: chunkpb.Framing_FRAMING_JOURNAL}).MarshalVT()
		}
		if !journal && len(f.content) > 0 && r.IntN(2) == 0 {
			files = append(files, rotate(r, f, next)...)
		} else {
			files = append(files, f)
		}
	}
	return files, t.tokens
}

func originOf(host int, path string) []byte {
	origin, _ := (&chunkpb.Origin{Host: fmt.Sprint("host", host), Path: path, Source: "app", Timezone: "UTC"}).MarshalVT()
	return origin
}

// topic is one partition's records.
type topic []source.Record

func (t topic) String() string {
	var lines strings.Builder
	for _, r := range t {
		var c chunkpb.Chunk
		must(chunk.Decode(r.Value, &c))
		fmt.Fprintf(&lines, "%d: file %d.%d +%04d %q", r.Offset, c.Stream[0], c.Stream[2], c.Offset, c.Data)
		if c.Final {
			lines.WriteString(" final")
		}
		if c.Predecessor != nil {
			fmt.Fprint(&lines, " after ", c.Predecessor.End)
		}
		lines.WriteString("\n")
	}
	return lines.String()
}

func (t *topic) produce(f *file, c *chunkpb.Chunk) {
	c.Version, c.Stream, c.Origin = chunk.Version, f.id[:], f.origin
	if old := f.predecessor; old != nil && c.Offset == 0 {
		c.Predecessor = &chunkpb.Predecessor{Stream: old.id[:], End: uint64(old.end)}
	}
	value, _ := c.MarshalVT()
	*t = append(*t, source.Record{Offset: int64(len(*t)), Value: value})
}

// ship sends the files while they grow, with partial lines, lost replies and crashes.
func ship(r *rand.Rand, files []*file, clock time.Time) (t topic) {
	for left := len(files); left > 0; clock = clock.Add(time.Second) {
		f := pick(r, files...)
		if f.done || f.waits() {
			continue
		}
		f.written = min(f.length(), f.written+r.IntN(pick(r, 20, 80, 400)))
		c := f.read(r)
		if len(c.Data) == 0 && !c.Final && f.acked < len(f.content) {
			continue
		}
		c.ReadTime = clock.UnixMilli()
		f.begun = true
		if c.Offset == 0 && r.IntN(6) == 0 {
			continue // The request is lost, so a predecessor's late bytes may come first.
		}
		t.produce(f, c)
		switch n := r.IntN(12); n {
		case 0: // the reply is lost
		case 1:
			f.acked = f.saved
		default:
			f.shipped = max(f.shipped, f.acked+len(c.Data))
			f.done = f.acked+len(c.Data) == len(f.content) && c.Final == f.final
			if f.done {
				left--
			}
			if !c.Partial {
				f.acked += len(c.Data)
			}
			if n < 6 {
				f.saved = f.acked
			}
		}
	}
	return t
}

func (f *file) read(r *rand.Rand) *chunkpb.Chunk {
	c := &chunkpb.Chunk{Offset: uint64(f.acked), Data: f.content[f.acked:f.written]}
	switch lines := bytes.LastIndexByte(c.Data, '\n') + 1; {
	case f.final && f.written == len(f.content) && r.IntN(2) == 0:
		c.Final = true
	case lines > 0:
		c.Data = c.Data[:lines]
	case len(c.Data) > 80 && r.IntN(2) == 0: // a line that exceeds a chunk
		c.Data, f.cutInLine = c.Data[:80], true
	case r.IntN(2) == 0:
		c.Partial = true
	default:
		c.Data = nil
	}
	return c
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }
