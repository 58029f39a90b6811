package document

import (
	"encoding/binary"

	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
)

// Address names one version of one document.
type Address struct {
	Index   string
	Stream  chunk.StreamID
	Offset  uint64
	Version uint64
}

// End is the offset at which the document ends in its stream, which its version tells.
func (a *Address) End() uint64 { return a.Offset + regroup.OwnLength(a.Version) }

// AppendID appends the document's id: its stream's id, then its offset, big-endian.
func (a *Address) AppendID(dst []byte) []byte {
	return a.AppendIDEnd(chunk.IDEncoding.AppendEncode(dst, a.Stream[:]))
}

// AppendIDEnd appends the part of the id that follows the stream's.
func (a *Address) AppendIDEnd(dst []byte) []byte {
	var offset [8]byte
	binary.BigEndian.PutUint64(offset[:], a.Offset)
	return chunk.IDEncoding.AppendEncode(dst, offset[2:])
}

// ParseID reverses AppendID. It gives false for the id of a document that no indexer wrote.
func ParseID(text string) (stream chunk.StreamID, offset uint64, ok bool) {
	id, err := chunk.IDEncoding.AppendDecode(make([]byte, 0, len(stream)+8), []byte(text))
	if err != nil || len(id) != len(stream)+6 {
		return stream, 0, false
	}
	return chunk.StreamID(id), binary.BigEndian.Uint64(append(id[len(stream):], 0, 0)) >> 16, true
}
