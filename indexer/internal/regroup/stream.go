package regroup

import (
	"container/list"

	"github.com/tailrace-logs/tailrace/internal/format/charset"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
	"github.com/tailrace-logs/tailrace/proto/statepb"
)

// Format says how to read one stream.
type Format struct {
	*Rules
	Charset *charset.Charset
}

// Span is the raw bytes of one document. They are never overwritten, and may alias a chunk.
type Span struct {
	Offset   uint64
	Raw      []byte
	ReadTime int64 // milliseconds since 1970
	Part     uint32
	Members  uint32
	Head     []byte
	Key      string
	// Header is set only under rules that look for one.
	Header *Header
	// Home is set once a later stream has taken the document over. Offset is then one in Home's stream.
	Home *Home
	// Carried counts the bytes of Raw that came from later streams.
	Carried uint32
	// Revision raises the version of a document that a final chunk had closed too early.
	Revision uint32
	// Unfinished says that the document is a line with no end yet.
	Unfinished bool
}

// carriedShift is the place in a version of what later streams have added. The rest of a version stays below it.
const carriedShift = 28

// OwnLength gives, for a document's version, how many bytes it holds of the stream that its id names.
func OwnLength(version uint64) uint64 { return version & (1<<carriedShift - 1) / 2 }

// MostCarried gives, for a document's version, the most bytes that it may hold of later streams. It is 0 unless one has changed it.
func MostCarried(version uint64) uint64 { return version >> carriedShift }

// Version orders the writes of a document, which only ever grows. An unfinished
// line may prove a part or a group without growing, so that counts for one more.
func (s *Span) Version() uint64 {
	version := uint64(s.Carried+s.Revision)<<carriedShift + 2*(uint64(len(s.Raw))-uint64(s.Carried))
	if s.Part > 0 || s.Key != "" {
		version++
	}
	return version
}

// sink takes one stream's documents. It must copy a Span that it keeps.
type sink interface{ write(*Span) }

// Stream is all that regrouping remembers of one stream.
type Stream struct {
	start, next uint64
	final       bool
	framing     string
	// origin is that of the latest chunk with new bytes. A successor needs it for the documents that it takes over.
	origin []byte
	header *Header
	// tail is a last line with no end yet. It stands as a document of its own
	// until its end shows where it belongs.
	tail *document
	// cut is the first bytes of a character after the tail. They wait apart, so
	// that cutting a long line between characters never shortens its document.
	cut   []byte
	lanes [2]lane
	// writers has the further lanes of a stream of records, or is nil. See eventLane for lastWriter.
	writers    *writers
	lastWriter string
	unwritten  []*document
	// closedUnwritten counts those of unwritten that have closed since they were listed.
	closedUnwritten int

	// misjoined says that it is not sure which lines of the chunk in hand an early document has taken.
	misjoined bool
	// doubts is nil but in a replay that could not read back far enough.
	doubts *doubts
	// inherited is set only until the first chunk is fed.
	inherited *inheritance
	// tookOver says that the first chunk took over what was open in the predecessor.
	tookOver bool
	// stub is the predecessor's last line, which had no end. It waits until this stream's first line is whole.
	stub *document
	// rotated says that an event of the predecessor is open, and that only blank lines have followed it.
	rotated bool
	// firstLine is a checksum of the first line, or 0. Until that line is whole, it is the predecessor's.
	firstLine uint32
	// The bytes before lead have gone to events of earlier streams, whose changed documents are in links.
	lead  uint64
	links []Link
	// ending is what was open when the stream first ended, or nil.
	ending *statepb.Ending
}

// lane is lines that regroup together: a plain file's, a container's stdout or stderr, or one writer's.
type lane struct {
	current *document // the event that continuation lines join
	pieces  *document // container pieces that wait for the rest of their line
	groups  *groups
	midLine bool // the last line was cut at the size limit, and goes on
}

// document is a Span that may still grow.
type document struct {
	Span
	// index and version say where it stood after the last chunk. This or a former
	// owner may have written it there, so it is deleted there if it moves.
	index   string
	version uint64
	topics  []string // likewise, those that it may have been forwarded to

	lastTime int64 // the event time of a group's last member
	ended    bool  // no further member may join

	borrowed bool // Raw is a slice of the chunk being fed
	changed  bool // since the last chunk
	closed   bool
	listed   bool // in Stream.unwritten
	writes   uint8
	wait     uint16 // ticks until it is written
}

// groups are the correlated groups that wait for members.
type groups struct {
	byKey map[string]*list.Element
	order list.List // of *document, longest waiting first
	bytes int
	most  int // The most that have waited at once. Size needs it, since a map does not shrink.
}

// NewStream starts a stream whose bytes before next are of no concern.
func NewStream(next uint64) *Stream { return &Stream{start: next, next: next} }

// Start is the offset of the first byte fed.
func (s *Stream) Start() uint64 { return s.start }

// Next is the offset after the last byte fed.
func (s *Stream) Next() uint64 { return s.next }

// Missing counts the bytes between those fed and the chunk, apart from any that were left out on purpose.
func (s *Stream) Missing(c *chunkpb.Chunk) uint64 {
	return c.Offset - min(c.Offset, s.next+c.Skipped)
}

// Version orders the saved states of a stream.
func (s *Stream) Version() uint64 {
	if s.final {
		return 2*s.next + 1
	}
	return 2 * s.next
}

// Unwritten says whether Feeder.Tick or Feeder.Flush may have something to write.
func (s *Stream) Unwritten() bool { return len(s.unwritten) > 0 }

func (s *Stream) tick(sink sink) { s.writeOpen(sink, false) }

func (s *Stream) flush(sink sink) { s.writeOpen(sink, true) }

func (s *Stream) writeOpen(sink sink, all bool) {
	waiting := s.unwritten[:0]
	for _, d := range s.unwritten {
		d.wait--
		if d.wait > 0 && !all && !d.closed {
			waiting = append(waiting, d)
			continue
		}
		d.listed = false
		if !d.closed && d.index != "" {
			d.writes = min(d.writes+1, 7)
			sink.write(&d.Span)
		}
	}
	clear(s.unwritten[len(waiting):])
	s.unwritten, s.closedUnwritten = waiting, 0
}

// Size estimates the memory that the stream holds.
func (s *Stream) Size() int {
	size := 300 + len(s.origin) + s.ending.SizeVT() + s.stub.size() + s.tail.size() + 8*cap(s.unwritten) + documentOverhead*s.closedUnwritten
	size += s.writers.size() + s.doubts.size()
	if s.header != nil {
		size += len(s.header.Text)
	}
	for i := range s.lanes {
		lane := &s.lanes[i]
		size += lane.current.size() + lane.pieces.size()
		if lane.groups != nil {
			size += 2*lane.groups.bytes + mapEntry*(lane.groups.most-lane.groups.order.Len())
		}
	}
	return size
}

func (d *document) length() int {
	if d == nil {
		return 0
	}
	return len(d.Raw)
}

func (d *document) size() int {
	if d == nil {
		return 0
	}
	return documentOverhead + cap(d.Raw) + len(d.Head)
}

const (
	// documentOverhead also decides when groups pass MaxGroupBytes, so changing it would change documents.
	documentOverhead = 176
	mapEntry         = 56
)
