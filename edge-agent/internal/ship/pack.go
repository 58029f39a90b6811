package ship

import (
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

const (
	// MaxLead is how many bytes an input may read before a chunk's data, such as to check them against its checkpoint.
	MaxLead = 1024
	// headroom is for the data field's tag and length, and tailroom for the other fields but the origin.
	headroom, tailroom = 4, 112
	dataField          = 15
)

// Chunk is a run of one stream's bytes, as an input reads it.
type Chunk struct {
	Stream          chunk.StreamID
	Partition       int32
	Offset, Skipped int64
	Partial, Final  bool
	// Data stands Lead bytes into the buffer that Read was given.
	Data []byte
	Lead int
	// NeedsSync says that the stream's id or partition may not be on disk yet.
	// If a crash took them, the chunk would be sent again under others.
	NeedsSync bool
	// Predecessor is set on a stream's first chunk if it follows another in a rotation.
	Predecessor *Predecessor
}

// Predecessor is a stream of which Kafka has every byte before End, in the same partition.
type Predecessor struct {
	Stream chunk.StreamID
	End    int64
}

// packer encodes each chunk around its data, which stays where it was read.
type packer struct {
	buffer  []byte
	records []Record
	origin  []byte
}

// resize may be called only while the packer is empty.
func (p *packer) resize(size int) {
	if cap(p.buffer) != size {
		p.buffer = make([]byte, 0, size)
	}
}

func (p *packer) reset() {
	p.buffer = p.buffer[:0]
	p.records = p.records[:0]
}

// free is how much data one more chunk can have.
func (p *packer) free(origin *chunkpb.Origin) int {
	return cap(p.buffer) - len(p.buffer) - headroom - MaxLead - origin.SizeVT() - tailroom
}

// space is where the next chunk is read to.
func (p *packer) space() []byte {
	return p.buffer[min(len(p.buffer)+headroom, cap(p.buffer)):cap(p.buffer)]
}

func (p *packer) pack(c *Chunk, origin *chunkpb.Origin, now time.Time) {
	size := origin.SizeVT()
	p.origin = slices.Grow(p.origin[:0], size)[:size]
	_, _ = origin.MarshalToSizedBufferVT(p.origin) // it has the room
	others := chunkpb.Chunk{
		Version: chunk.VersionFor(origin), Stream: c.Stream[:], Offset: uint64(c.Offset), Skipped: uint64(c.Skipped),
		Origin: p.origin, ReadTime: now.UnixMilli(), Partial: c.Partial, Final: c.Final,
	}
	if before := c.Predecessor; before != nil {
		others.Predecessor = &chunkpb.Predecessor{Stream: before.Stream[:], End: uint64(before.End)}
	}
	// The data field's tag and length go just before the data, and the other fields after it.
	data := len(p.buffer) + headroom + c.Lead
	start := data - protowire.SizeTag(dataField) - protowire.SizeVarint(uint64(len(c.Data)))
	protowire.AppendVarint(protowire.AppendTag(p.buffer[start:start], dataField, protowire.BytesType), uint64(len(c.Data)))
	p.buffer = p.buffer[:data+len(c.Data)+others.SizeVT()]
	_, _ = others.MarshalToSizedBufferVT(p.buffer[data+len(c.Data):])
	p.records = append(p.records, Record{Value: p.buffer[start:], Partition: c.Partition})
}

// originOf gives an origin that is valid until the next call.
func (s *Source) originOf(stream Description) *chunkpb.Origin {
	if stream.Origin != nil {
		return stream.Origin
	}
	s.origin.Path = strings.ToValidUTF8(stream.Path, "\uFFFD")
	s.origin.Encoding = stream.Encoding
	s.origin.Pod = stream.Pod
	return s.origin
}
