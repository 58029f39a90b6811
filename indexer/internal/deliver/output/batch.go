package output

import (
	"slices"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
)

// Encoding is what a sink needs around each document's JSON. A batch applies it while the
// documents are rendered, so that the sink can send the batch's bytes without copying them.
type Encoding interface {
	// AppendHeader appends what goes before op's JSON, or all that stands for a delete. previous is the
	// operation before op in the batch, or nil. Its bytes are in body, and may be copied from there.
	AppendHeader(body []byte, op, previous *Op) []byte
	// AppendTrailer appends what goes after a document's JSON.
	AppendTrailer(body []byte) []byte
}

// Batch is writes and deletes for one call to a sink.
type Batch struct {
	// Encoding must be that of the sink, and be set before the first operation is added.
	Encoding Encoding
	// Prefix goes before the index of each operation.
	Prefix string
	// ReadTime and Author are given to the writes that are added from now on.
	ReadTime int64
	Author   *route.Author
	// Sender names the partition, so that a sink can share its capacity between partitions.
	// A batch without one counts as a sender of its own.
	Sender string

	Ops []Op
	// Body holds the encoded operations, one after the other.
	Body []byte
	// LargeIntegers are fields that an index which does not know them yet should map as integers, and not as doubles.
	LargeIntegers []IndexField

	// index is that of the last operation without Prefix. While it stays the same, no new name is built.
	index string
}

// Op is one write or delete.
type Op struct {
	// Address has the index with its prefix. That must be a legal name in valid UTF-8, which needs no JSON escape.
	document.Address
	Delete bool
	// Superseded is set by a sink that has a higher version, if it can tell.
	Superseded bool
	// ReadTime is when the agent read a write's event, in milliseconds since 1970, or 0.
	ReadTime int64
	// Author is that of a write, or nil.
	Author *route.Author
	// Encoded is where the operation lies in the batch's Body. Source is the part of it that is the document's JSON.
	Encoded, Source Extent
}

// Extent is the bytes from Start up to, but without, End.
type Extent struct{ Start, End int }

// Write adds a document, whose JSON appendSource appends on one line.
func (b *Batch) Write(to *document.Address, appendSource func([]byte) []byte) {
	op := b.begin(to, false)
	op.ReadTime = b.ReadTime
	op.Author = b.Author
	body := appendSource(b.Body)
	op.Source = Extent{len(b.Body), len(body)}
	b.Body = b.Encoding.AppendTrailer(body)
	op.Encoded.End = len(b.Body)
}

// IndexField is a field of an index, by its dotted name. The index has its prefix.
type IndexField struct{ Index, Name string }

// mostLargeIntegers bounds the work for a log whose keys have no bound.
const mostLargeIntegers = 64

// NoteLargeInteger adds a field of the latest write to LargeIntegers.
func (b *Batch) NoteLargeInteger(name []byte) {
	index := b.Ops[len(b.Ops)-1].Index
	isNoted := func(f IndexField) bool { return f.Name == string(name) && f.Index == index }
	if len(b.LargeIntegers) < mostLargeIntegers && !slices.ContainsFunc(b.LargeIntegers, isNoted) {
		b.LargeIntegers = append(b.LargeIntegers, IndexField{index, string(name)})
	}
}

// Delete adds a delete.
func (b *Batch) Delete(at *document.Address) {
	op := b.begin(at, true)
	op.Encoded.End = len(b.Body)
}

// begin adds an operation and its header.
func (b *Batch) begin(a *document.Address, isDelete bool) *Op {
	n := len(b.Ops)
	b.Ops = append(b.Ops, Op{})
	op := &b.Ops[n]
	op.Address = *a
	op.Delete = isDelete
	op.Encoded.Start = len(b.Body)
	var previous *Op
	if n > 0 {
		previous = &b.Ops[n-1]
	}
	if previous != nil && a.Index == b.index {
		op.Index = previous.Index
	} else {
		op.Index = b.Prefix + a.Index
		b.index = a.Index
	}
	b.Body = b.Encoding.AppendHeader(b.Body, op, previous)
	return op
}

// Encoded gives the bytes of the operations from first up to, but without, end.
func (b *Batch) Encoded(first, end int) []byte {
	return b.Body[b.Ops[first].Encoded.Start:b.Ops[end-1].Encoded.End]
}

// Source gives the JSON of an operation, whatever the encoding. It is empty for a delete.
func (b *Batch) Source(op int) []byte {
	source := b.Ops[op].Source
	return b.Body[source.Start:source.End]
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
func (b *Batch) Reset() {
	b.Ops = b.Ops[:0]
	b.Body = b.Body[:0]
	b.LargeIntegers = b.LargeIntegers[:0]
}
