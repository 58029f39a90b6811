package output

import (
	"bytes"
	"strconv"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
)

// Batch is operations in the bulk API's own format, so that sending one copies nothing.
type Batch struct {
	Body []byte
	Ops  []Op
	// Prefix goes before the index of each Address.
	Prefix string
	// ReadTime becomes that of the writes that are added from now on.
	ReadTime int64
	// Sender names the partition, since partitions take turns. A batch without one has a turn of its own.
	Sender string

	shared shared
}

// shared is what the last operation has in common with the next of its kind, index and stream.
type shared struct {
	opening, index string
	stream         chunk.StreamID
	prefixed       string
	start, end     int // of its first line in Body, up to the offset in its id
}

// Op is one write or delete.
type Op struct {
	// Index must be a legal name in valid UTF-8, which needs no JSON escape.
	Index string
	// End is where the operation's lines end in Body.
	End int
	// ReadTime is when the agent read a write's event, in milliseconds since 1970, or 0.
	ReadTime int64
	Delete   bool
}

// The fixed parts of an operation's first line.
const (
	writeOpening  = `{"index":{"_index":"`
	deleteOpening = `{"delete":{"_index":"`
	beforeID      = `","_id":"`
	beforeVersion = `","version":`
	closing       = `,"version_type":"external_gte"}}` + "\n"
)

// Write adds a document, whose JSON appendSource appends on one line.
func (b *Batch) Write(to *document.Address, appendSource func([]byte) []byte) {
	b.appendAction(writeOpening, to)
	b.Body = append(appendSource(b.Body), '\n')
	b.Ops = append(b.Ops, Op{Index: b.shared.prefixed, End: len(b.Body), ReadTime: b.ReadTime})
}

// Delete adds a delete.
func (b *Batch) Delete(at *document.Address) {
	b.appendAction(deleteOpening, at)
	b.Ops = append(b.Ops, Op{Index: b.shared.prefixed, End: len(b.Body), Delete: true})
}

func (b *Batch) appendAction(opening string, a *document.Address) {
	body, last := b.Body, &b.shared
	if last.index != a.Index || len(b.Ops) == 0 {
		*last = shared{index: a.Index, prefixed: b.Prefix + a.Index}
	}
	if last.stream == a.Stream && last.opening == opening {
		body = append(body, body[last.start:last.end]...)
	} else {
		body = append(append(append(body, opening...), last.prefixed...), beforeID...)
		body = chunk.IDEncoding.AppendEncode(body, a.Stream[:])
		last.opening, last.stream, last.start, last.end = opening, a.Stream, len(b.Body), len(body)
	}
	body = strconv.AppendUint(append(a.AppendIDEnd(body), beforeVersion...), a.Version, 10)
	body = append(body, closing...)
	b.Body = body
}

// ParseAction reads back the first line of an operation, with its newline. It is not ok for any other line.
func ParseAction(line []byte) (a document.Address, isDelete, ok bool) {
	rest, isWrite := bytes.CutPrefix(line, []byte(writeOpening))
	if !isWrite {
		rest, isDelete = bytes.CutPrefix(line, []byte(deleteOpening))
	}
	rest, closed := bytes.CutSuffix(rest, []byte(closing))
	if !closed || !isWrite && !isDelete {
		return document.Address{}, false, false
	}
	index, rest, _ := bytes.Cut(rest, []byte(beforeID))
	encodedID, digits, _ := bytes.Cut(rest, []byte(beforeVersion))
	stream, offset, ours := document.ParseID(string(encodedID))
	version, badVersion := strconv.ParseUint(string(digits), 10, 64)
	if !ours || badVersion != nil {
		return document.Address{}, false, false
	}
	return document.Address{Index: string(index), Stream: stream, Offset: offset, Version: version}, isDelete, true
}

// BeginsAsBatch tells whether text, however short, can be the start of a batch's body.
func BeginsAsBatch(text []byte) bool {
	agrees := func(opening string) bool {
		return bytes.HasPrefix([]byte(opening), text[:min(len(text), len(opening))])
	}
	return agrees(writeOpening) || agrees(deleteOpening)
}

// Lines gives the lines of the operations from first up to, but without, end.
func (b *Batch) Lines(first, end int) []byte {
	start := 0
	if first > 0 {
		start = b.Ops[first-1].End
	}
	return b.Body[start:b.Ops[end-1].End]
}

// RunEnd gives the end of the run of operations, from first on and before limit, that share an index.
func (b *Batch) RunEnd(first, limit int) int {
	end := first + 1
	for end < limit && b.Ops[end].Index == b.Ops[first].Index {
		end++
	}
	return end
}

// Reset empties the batch and keeps its memory.
func (b *Batch) Reset() { b.Body, b.Ops = b.Body[:0], b.Ops[:0] }
