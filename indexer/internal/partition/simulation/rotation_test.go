package simulation

import (
	"bytes"
	"math/rand/v2"
	"slices"

	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

// generation is a file's place among those of one log.
type generation struct {
	predecessor, successor *file
	// start is its place in the whole log. end is its length when its successor is first sent, and the rest is written late.
	start, end int
	// shipped is how far Kafka has acknowledged it, even as a partial line. begun says that a chunk of it has been sent.
	shipped int
	begun   bool
}

// rotate cuts a log into generations, inside traces, lines, characters and a container's pieces. late gives a further line.
func rotate(r *rand.Rand, f *file, late func() string) []*file {
	log, files := f.content, []*file{f}
	for range 1 + r.IntN(3) {
		at := f.start + 1 + r.IntN(pick(r, min(len(f.content), 30), len(f.content)))
		if r.IntN(2) == 0 {
			at = bytes.LastIndexByte(log[:at], '\n') + 1
		}
		stub := log[bytes.LastIndexByte(log[:at], '\n')+1 : at]
		hasToken := bytes.Contains(stub, []byte("#"))
		cutsToken := hasToken && !bytes.Contains(stub, []byte(";"))
		// Nothing tells "\tat " and "FATAL …" from a dead writer's last line and a new record.
		rest, _, _ := bytes.Cut(log[at:], []byte("\n"))
		ambiguous := len(stub) > 0 && stub[0] != '[' && bytes.Contains(rest, []byte("FATAL"))
		// Nor can a file that holds only the middle of a record's header be judged.
		ambiguous = ambiguous || at > f.start && at-f.start < len(stub) && len(stub) < 30 && stub[0] == '['
		if at <= f.start || at == len(log) || cutsToken || ambiguous {
			continue
		}
		next := &file{id: f.id, host: f.host, content: log[at:], final: f.final, predecessor: f, start: at}
		next.id[2]++
		next.origin = originOf(f.host, pick(r, "/app.log", "/app.log.1"))
		// If a change of rules prevents the join, only a final chunk shows a line that redaction holds back.
		f.content, f.final = slices.Clip(log[f.start:at]), hasToken || r.IntN(2) == 0
		f.successor, f.end = next, len(f.content)
		if r.IntN(8) == 0 {
			f.content = append(f.content, late()...)
		}
		f, files = next, append(files, next)
	}
	return files
}

func (f *file) growsLate() bool { return f.successor != nil && len(f.content) > f.end }

// waits says that the file cannot be sent yet, as its predecessor's end has not been acknowledged.
func (f *file) waits() bool {
	return f.predecessor != nil && f.predecessor.shipped < f.predecessor.end
}

// length is the most that may have been written by now.
func (f *file) length() int {
	if f.successor != nil && !f.successor.begun {
		return f.end
	}
	return len(f.content)
}

// neverRotated sends each log as one chunk of one file, so that no join is needed to index it.
func neverRotated(files []*file) (t topic) {
	for _, first := range files {
		last := first
		for last.successor != nil {
			last = last.successor
		}
		if first.predecessor == nil {
			t.produce(first, &chunkpb.Chunk{Data: first.rest(), Final: last.final, ReadTime: newYear.UnixMilli()})
		}
	}
	return t
}

// hidesRotation says whether the rules must make the same events of the files as if they had never been rotated.
func hidesRotation(files []*file, rules ruleSet) bool {
	return !slices.ContainsFunc(files, func(f *file) bool {
		beginsRecord := f.predecessor != nil && bytes.HasPrefix(bytes.TrimLeft(f.rest(), "\r\n"), []byte("["))
		return f.growsLate() || rules.joinsRecords && beginsRecord
	})
}

// rest is the log from the file's start on.
func (f *file) rest() (log []byte) {
	for ; f != nil; f = f.successor {
		log = append(log, f.content...)
	}
	return log
}

// inWholeLogs gives each event the place that it would have if its log had never been rotated.
func inWholeLogs(events map[place]string, files []*file) map[place]string {
	starts, moved := map[chunk.StreamID]int{}, map[place]string{}
	for _, f := range files {
		starts[f.id] = f.start
	}
	for at, text := range events {
		at.offset += uint64(starts[at.stream])
		at.stream[2] = 0
		moved[at] += text
	}
	return moved
}

func (t topic) forgetPredecessors() {
	for i := range t {
		var c chunkpb.Chunk
		must(chunk.Decode(t[i].Value, &c))
		c.Predecessor = nil
		t[i].Value, _ = c.MarshalVT()
	}
}

// isHandedOver says whether a stored value is the state of a stream whose successor has taken its events.
func isHandedOver(value []byte) bool {
	state, err := seal.Open(value)
	return err == nil && len(state.Snapshot().GetEnding().GetSuccessor()) > 0
}
