package output

import (
	"encoding/binary"
	"strconv"

	"github.com/tailrace-logs/tailrace/internal/chunk"
)

// Batch is operations in the bulk API's own format, so that sending one copies nothing.
type Batch struct {
	Body []byte
	Ops  []Op
}

// Op is one write or delete.
type Op struct {
	// Index must be a legal name in valid UTF-8, which needs no JSON escape.
	Index string
	// End is where the operation's lines end in Body.
	End    int
	Delete bool
}

// Address names one version of one document.
type Address struct {
	Index   string
	Stream  chunk.StreamID
	Offset  uint64
	Version uint64
}

// AppendID appends the document's id: its stream's id, then its offset, big-endian.
func (a *Address) AppendID(dst []byte) []byte {
	var id [len(a.Stream) + 8]byte
	copy(id[:], a.Stream[:])
	binary.BigEndian.PutUint64(id[len(a.Stream):], a.Offset<<16)
	return chunk.IDEncoding.AppendEncode(dst, id[:len(id)-2])
}

// Write adds a document, whose JSON appendSource appends on one line.
func (b *Batch) Write(to *Address, appendSource func([]byte) []byte) {
	b.appendAction(`{"index":{"_index":"`, to)
	b.Body = append(appendSource(b.Body), '\n')
	b.Ops = append(b.Ops, Op{Index: to.Index, End: len(b.Body)})
}

// Delete adds a delete.
func (b *Batch) Delete(at *Address) {
	b.appendAction(`{"delete":{"_index":"`, at)
	b.Ops = append(b.Ops, Op{Index: at.Index, End: len(b.Body), Delete: true})
}

func (b *Batch) appendAction(opening string, a *Address) {
	body := append(append(b.Body, opening...), a.Index...)
	body = a.AppendID(append(body, `","_id":"`...))
	body = strconv.AppendUint(append(body, `","version":`...), a.Version, 10)
	b.Body = append(body, `,"version_type":"external_gte"}}`+"\n"...)
}

// Lines gives the lines of the operations from first up to, but without, end.
func (b *Batch) Lines(first, end int) []byte {
	start := 0
	if first > 0 {
		start = b.Ops[first-1].End
	}
	return b.Body[start:b.Ops[end-1].End]
}

// Reset empties the batch and keeps its memory.
func (b *Batch) Reset() { b.Body, b.Ops = b.Body[:0], b.Ops[:0] }
