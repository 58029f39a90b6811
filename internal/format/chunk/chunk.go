// Package chunk holds the rules of the chunk format that protobuf cannot
// state: its version, its size, and what makes one valid.
package chunk

import (
	"encoding/base64"
	"errors"
	"fmt"

	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

const (
	// Version is the newest format that this release reads. VersionFor says which it writes.
	Version = 2
	// MaxData is the most file bytes that an agent puts in one chunk.
	MaxData = 512 << 10
	// MaxOffset bounds a stream, since a document id has six bytes for the offset.
	MaxOffset = 1<<48 - 1
)

// VersionFor gives the lowest version that has all of an origin. So an indexer of an earlier
// release still reads the chunks of plain files, and sets aside only those that it would misread.
func VersionFor(origin *chunkpb.Origin) uint32 {
	if origin.Framing != chunkpb.Framing_FRAMING_NONE || origin.Pod != nil {
		return 2
	}
	return 1
}

// StreamID names one life of one file.
type StreamID [12]byte

// IDEncoding is base64url's alphabet in ASCII order: ids sort as their bytes
// do, and the search engine still packs them into binary.
var IDEncoding = base64.NewEncoding("-0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz").WithPadding(base64.NoPadding)

// String gives the id as users see it in log.file.id.
func (id StreamID) String() string { return IDEncoding.EncodeToString(id[:]) }

// ErrForeign marks a record that no agent wrote.
var ErrForeign = errors.New("the record is not a Tailrace chunk; give other producers a topic of their own")

// Decode fills c from a record's value and checks it. The chunk aliases value.
func Decode(value []byte, c *chunkpb.Chunk) error {
	*c = chunkpb.Chunk{}
	if c.UnmarshalVTUnsafe(value) != nil || c.Version == 0 || len(c.Stream) != len(StreamID{}) {
		return ErrForeign
	}
	if c.Version > Version {
		return fmt.Errorf("the chunk has format version %d and this release reads up to %d; upgrade the indexers", c.Version, Version)
	}
	if c.Offset > MaxOffset-uint64(len(c.Data)) || c.Skipped > c.Offset || (c.Partial && c.Final) {
		return ErrForeign
	}
	return nil
}
