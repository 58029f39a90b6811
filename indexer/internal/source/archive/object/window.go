package object

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

const (
	// windowBytes bounds the memory of a window, for its writer and for its readers.
	windowBytes = 16 << 20
	// recordCost and shapeCost are what each takes in memory, beside its bytes.
	recordCost, shapeCost = 112, 400
	// slabBytes is how much room for data is made at a time.
	slabBytes = 1 << 20
)

// window holds consecutive records, sorted into streams, until they are written as blocks.
type window struct {
	Window
	size    int
	records int
	streams map[chunk.StreamID]*stream
	shapes  map[string]*heldShape
	slab    []byte
	scratch []byte
}

// stream is a stream's records in a window. Those that are no chunks pass for a stream with no id.
type stream struct {
	id      chunk.StreamID
	origin  Origin
	records []held
}

type held struct {
	fact
	shape *heldShape
	data  []byte
}

type heldShape struct {
	encoded string
	origin  Origin
	// opaque says that the value is no chunk.
	opaque, partial, syslog bool
}

func newWindow() *window {
	return &window{streams: map[chunk.StreamID]*stream{}, shapes: map[string]*heldShape{}}
}

// add copies a record, and gives its fact.
func (w *window) add(r *Record) fact {
	h := held{offset: r.Offset, time: r.Time, stamp: r.Stamp, readTime: r.Stamp}
	s := shape{epoch: r.Epoch, byBroker: r.ByBroker, key: r.Key, headers: r.Headers}
	var c chunkpb.Chunk
	if isChunk(r.Value, &c) {
		h.readTime, h.place, h.data = c.ReadTime, int64(c.Offset), w.keep(c.Data)
		c.ReadTime, c.Offset, c.Data = 0, 0, nil
		s.chunk, _ = c.MarshalVT() // Plain fields cannot fail.
	} else {
		c = chunkpb.Chunk{}
		h.data = w.keep(r.Value)
	}
	h.shape = w.intern(&s, &c)

	var id chunk.StreamID
	copy(id[:], c.Stream)
	if w.streams[id] == nil {
		w.streams[id] = &stream{id: id, origin: h.shape.origin}
	}
	w.streams[id].records = append(w.streams[id].records, h)
	if w.End == 0 {
		w.First, w.Earliest, w.Latest = r.Offset, r.Time, r.Time
	}
	w.End, w.Earliest, w.Latest = r.Offset+1, min(w.Earliest, r.Time), max(w.Latest, r.Time)
	w.records++
	w.size += recordCost + len(h.data)
	return h.fact
}

// isChunk also takes versions and fields that this release does not know, since the shape keeps them.
// It does not take a value that would lose bytes in being encoded again.
func isChunk(value []byte, c *chunkpb.Chunk) bool {
	return c.UnmarshalVTUnsafe(value) == nil && c.Version > 0 && len(c.Stream) == len(chunk.StreamID{}) &&
		c.Offset <= chunk.MaxOffset && c.SizeVT() == len(value)
}

// keep copies data, since a record would hold on to the whole batch that it came in.
func (w *window) keep(data []byte) []byte {
	if len(data) > slabBytes/16 {
		return slices.Clone(data)
	}
	if len(data) > cap(w.slab)-len(w.slab) {
		w.slab = make([]byte, 0, slabBytes)
	}
	w.slab = append(w.slab, data...)
	return w.slab[len(w.slab)-len(data):]
}

func (w *window) intern(s *shape, c *chunkpb.Chunk) *heldShape {
	w.scratch = s.appendTo(w.scratch[:0])
	if known := w.shapes[string(w.scratch)]; known != nil {
		return known
	}
	var origin chunkpb.Origin
	if origin.UnmarshalVT(c.Origin) != nil {
		origin.Reset()
	}
	h := &heldShape{
		encoded: string(w.scratch), origin: Origin{origin.Host, origin.Source},
		opaque: s.chunk == nil, partial: c.Partial, syslog: origin.Framing == chunkpb.Framing_FRAMING_SYSLOG,
	}
	w.shapes[h.encoded] = h
	w.size += shapeCost + len(h.encoded)
	return h
}

// leastBlock is the size at which a block ends with its host.
func (w *window) leastBlock() int {
	if w.size < w.records*(recordCost+tinyChunk) {
		return mostBlock
	}
	return leastBlock
}

// sorted gives the streams, each host's together.
func (w *window) sorted() []*stream {
	return slices.SortedFunc(maps.Values(w.streams), func(a, b *stream) int {
		return cmp.Or(strings.Compare(a.origin.Host, b.origin.Host), strings.Compare(a.origin.Source, b.origin.Source),
			cmp.Compare(a.records[0].offset, b.records[0].offset))
	})
}
