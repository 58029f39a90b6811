package regroup

import (
	"bytes"
	"hash/crc32"
	"slices"

	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
	"github.com/tailrace-logs/tailrace/proto/statepb"
)

// A rotation may cut a line, a container's pieces or a trace. So a stream's first chunk may take over the
// documents that were open at its predecessor's end. They keep their ids, and grow and close in their new stream.
// This file has what the new stream does with them, and ending.go how the old one gives them up.

// Rotation says what the start of a file may add to the end of the file before it.
type Rotation struct {
	// Pipeline tells rules apart. Files under different ones are not joined, since one may redact what the other does not.
	Pipeline int
	// Begins says whether a file's first line is plainly not the rest of the line that the file before it left
	// without an end, which stub gives. If it says so without asking for stub, the line is no part of a trace either.
	Begins func(line []byte, stub func() []byte) bool
	// InTrace says whether line goes on with a trace. No other line joins an earlier file's event, since
	// Rules.Starts may take the banner of a new file for a continuation.
	InTrace func(line []byte, previous func() []byte) bool
}

// Home is the earlier stream in which a document began. It gives the document its id and its origin.
type Home struct {
	Stream chunk.StreamID
	Origin []byte
}

// Predecessor gives the stream whose last events the chunk may go on with. It gives false where the chunk itself
// shows that it does not, as it does at most rotations, so that the predecessor's state need not be fetched.
func (f Format) Predecessor(c *chunkpb.Chunk) (id chunk.StreamID, named bool) {
	if !namesPredecessor(c) || f.Rotation == nil {
		return id, false
	}
	id = chunk.StreamID(c.Predecessor.Stream)
	line := f.firstLine(c)
	if line == nil {
		return id, true
	}
	asked := false
	begins := f.Rotation.Begins(new(Decoder).text(f, line), func() []byte {
		asked = true
		return nil
	})
	return id, asked || !begins
}

func namesPredecessor(c *chunkpb.Chunk) bool {
	p := c.Predecessor
	return p != nil && c.Offset == 0 && (len(c.Data) > 0 || c.Final) && len(p.Stream) == len(chunk.StreamID{}) && !bytes.Equal(p.Stream, c.Stream)
}

// firstLine gives the line that decides whether a stream goes on with its predecessor's events.
// It gives nil if that line has not ended yet, or if events interleave, so that any later line may.
func (f Format) firstLine(c *chunkpb.Chunk) []byte {
	if n := f.Charset.FirstLineEnd(c.Data); n > 0 && f.Adjacent() {
		return c.Data[:n]
	}
	return nil
}

// inheritance is what a stream is about to take over.
type inheritance struct {
	from Home
	open *statepb.Stream
	// unwritten says that the documents' present text has yet to be written.
	unwritten bool
}

// wanted says whether the chunk, or one after it, may add to the documents. If not, they stay where they
// are, and the predecessor may still complete them: a writer can go on in a file after it has been renamed.
func (i *inheritance) wanted(format Format, c *chunkpb.Chunk) bool {
	line := format.firstLine(c)
	if line == nil {
		return true
	}
	trial := &Stream{inherited: i}
	new(regrouper).feed(trial, format, &chunkpb.Chunk{Data: line}, nowhere{}, nil)
	return trial.lead > 0
}

type nowhere struct{}

func (nowhere) write(*Span) {}

// inherit opens the predecessor's documents in the stream, which has had no bytes yet.
func (r *regrouper) inherit() {
	s := r.stream
	from, old := s.inherited, restoreOpen(s.inherited.open)
	s.inherited, s.tookOver = nil, true
	old.eachOpen(func(d *document) {
		d.Raw = slices.Clip(d.Raw) // It is shared with the predecessor's state.
		if d.Home == nil {
			d.Home = &from.from
		}
		d.changed = from.unwritten
		if d.version != d.Version() {
			d.revise()
		}
		if d.changed && d.Key != "" {
			r.parked = append(r.parked, d)
		}
	})
	s.framing, s.lanes, s.stub = old.framing, old.lanes, old.stub
	s.firstLine, s.rotated = old.firstLine, old.rotated
	switch d := old.tail; {
	case d != nil:
		d.Raw = append(d.Raw, old.cut...)
		d.changed = d.changed || len(old.cut) > 0
		s.stub = r.mend(d)
		if s.stub == d && d.Offset == 0 {
			s.firstLine = r.checksum(d)
		}
	case s.stub == nil:
		s.rotated = !r.format.Container && s.lanes[0].current != nil
	}
}

// revise gives a document a version above the one at which a final chunk closed it. That
// chunk had to end the last line, and may have put it into another event than its rest now does.
func (d *document) revise() {
	d.Revision = uint32(MostCarried(d.version)) + 1
	d.changed = true
}

// fileLine takes a line of the file; cut says that it goes on past the size limit.
func (r *regrouper) fileLine(d *document, cut bool) {
	if d.Offset > 0 {
		r.piece(d, cut)
		return
	}
	sum := r.checksum(d)
	r.piece(r.mend(d), cut)
	if r.stream.lead > 0 {
		sum = 0
	}
	r.stream.firstLine = sum
}

func (r *regrouper) checksum(line *document) uint32 {
	return crc32.ChecksumIEEE(r.aside.text(r.format, line.Raw))
}

// mend takes a file's first line, and gives the line that it is: itself, or the stub that it completes.
func (r *regrouper) mend(d *document) *document {
	s := r.stream
	stub := s.stub
	s.stub = nil
	switch {
	case stub == nil:
		if s.rotated && r.isHeader(d) {
			r.endEvent(&s.lanes[0])
		}
	case r.beginsAnew(stub, d):
		r.piece(stub, false)
		r.closeLanes()
	case r.fits(stub, d) || r.endsInCharacter(stub):
		return r.appendLine(stub, d)
	default:
		r.piece(stub, true)
	}
	return d
}

// endsInCharacter says that a stub must be completed even past the size limit, or a character would be lost.
func (r *regrouper) endsInCharacter(stub *document) bool {
	return len(stub.Raw) <= r.format.MaxEventSize && r.format.Charset.WholeCharacters(stub.Raw) < len(stub.Raw)
}

// isHeader says whether a first line has a byte order mark, or is the one that the predecessor began with too.
func (r *regrouper) isHeader(d *document) bool {
	marked := bytes.HasPrefix(r.aside.charset.Decode(r.format.Charset, d.Raw), []byte("\ufeff"))
	return marked || r.stream.firstLine != 0 && r.stream.firstLine == r.checksum(d)
}

func (r *regrouper) beginsAnew(stub, d *document) bool {
	isPiece := func(line []byte) bool { return r.format.container() && r.aside.piece(line).stream != "" }
	switch {
	case isPiece(d.Raw):
		return true
	case isPiece(slices.Concat(stub.Raw, d.Raw)):
		return false
	case r.isHeader(d):
		return true
	}
	return r.format.Rotation.Begins(r.decoder.text(r.format, d.Raw), func() []byte { return r.aside.text(r.format, stub.Raw) })
}

// endUnlessTrace takes the first line that follows a predecessor's event, and any blank lines before it.
func (r *regrouper) endUnlessTrace(lane *lane, text []byte) {
	if lane.current != nil && blank(text) {
		return
	}
	r.stream.rotated = false
	r.previousOf = lane.current
	if lane.current != nil && !r.format.Rotation.InTrace(text, r.previous) {
		r.endEvent(lane)
	}
}

// carry counts a line that joins a document of an earlier stream.
func (r *regrouper) carry(event, d *document) {
	if d.Home != nil && d.Home.Stream == event.Home.Stream {
		event.Carried += d.Carried
	} else {
		event.Carried += uint32(len(d.Raw))
	}
	r.stream.give(event, d)
}
