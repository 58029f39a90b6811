package object

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/klauspost/compress/zstd"

	"github.com/tailrace-logs/tailrace/indexer/internal/glob"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
)

// An object ends in a skippable frame with the index as compressed JSON, and then a trailer:
// the checksum of the frame up to there, the frame's length, and the signature with the version.
const (
	// Version is the format that this release writes, and the newest that it reads.
	Version     = 1
	signature   = "TRA"
	trailerSize = 12
)

// Index lists an object's blocks.
type Index struct {
	// First and End are those of the object's name.
	First int64 `json:"first"`
	End   int64 `json:"end"`
	Context
	// Last is the last record that was read from Kafka, if any was.
	Last *Mark `json:"last,omitempty"`

	// Blocks refer to origins and senders by their places in these lists.
	Origins []Origin `json:"origins,omitempty"`
	Senders []string `json:"senders,omitempty"`
	Windows []Window `json:"windows,omitempty"`
}

// Context is what an object says of things outside it.
type Context struct {
	// Previous is the key of the partition's object before this one, if it has had any. That is how a missing one is found.
	Previous string `json:"previous,omitempty"`
	// Lost counts the offsets just before this object that Kafka deleted before they were archived.
	Lost int64 `json:"lost,omitempty"`
	// Cluster is the id of the Kafka cluster.
	Cluster string `json:"cluster,omitempty"`
}

// Mark tells a record from another that Kafka may later give the same offset.
type Mark struct {
	Offset int64  `json:"offset"`
	Epoch  int32  `json:"epoch"`
	Stamp  int64  `json:"stamp"`
	Sum    uint32 `json:"sum"`
}

// Origin is where chunks come from. It is empty for records that do not say.
type Origin struct {
	Host   string `json:"host"`
	Source string `json:"source"`
}

// Window is the records from First up to, but without, End. Its times are in milliseconds since 1970.
type Window struct {
	First    int64   `json:"first"`
	End      int64   `json:"end"`
	Earliest int64   `json:"earliest"`
	Latest   int64   `json:"latest"`
	Blocks   []Block `json:"blocks"`
}

// Block is the least that a reader fetches.
type Block struct {
	// At is where its facts begin in the object. Its text follows them.
	At    int64 `json:"-"`
	Facts Frame `json:"facts"`
	Text  Frame `json:"text"`

	Origins []int `json:"origins"`
	// Senders are those of its syslog messages. AnySender says that there were too many to list.
	Senders   []int `json:"senders,omitempty"`
	AnySender bool  `json:"any_sender,omitempty"`
	// Streams has the checksums of its streams' ids.
	Streams []uint32 `json:"streams,omitempty"`
}

// Frame is the length and the CRC-32C of stored bytes.
type Frame struct {
	Size int64  `json:"size"`
	Sum  uint32 `json:"sum"`
}

func frameOf(stored []byte) Frame { return Frame{int64(len(stored)), checksum(stored)} }

// Size is the number of bytes that the block takes in the object.
func (b *Block) Size() int64 { return b.Facts.Size + b.Text.Size }

// MayHold says whether the block may have chunks of a stream.
func (b *Block) MayHold(stream chunk.StreamID) bool {
	return slices.Contains(b.Streams, checksum(stream[:]))
}

// Selects says whether a block has anything of the selection's hosts and sources. A nil selection takes all.
func (x *Index) Selects(s *source.Selection, b *Block) bool {
	if s == nil {
		return true
	}
	bySender := b.AnySender || slices.ContainsFunc(b.Senders, func(i int) bool { return s.SelectsHost(x.Senders[i]) })
	return slices.ContainsFunc(b.Origins, func(i int) bool {
		o := x.Origins[i]
		return glob.Basic.Selects(s.Flags.Source, o.Source) && (bySender || s.SelectsHost(o.Host))
	})
}

func (x *Index) encode(encoder *zstd.Encoder) []byte {
	text, _ := json.Marshal(x) // Plain fields cannot fail.
	frame := skippable(append(encoder.EncodeAll(text, nil), make([]byte, trailerSize)...))
	body := frame[:len(frame)-trailerSize]
	trailer := binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(nil, checksum(body)), uint32(len(frame)))
	return append(append(append(body, trailer...), signature...), Version)
}

// Fetch gives exactly that many bytes of an object, from an offset.
type Fetch func(at, size int64) ([]byte, error)

// ReadIndex fetches and checks the index of an object of that size.
func ReadIndex(size int64, fetch Fetch) (*Index, error) {
	if size < skippableHeader+trailerSize {
		return nil, damaged("it is cut short")
	}
	// The guess saves a request for all but small objects, at the cost of a small share of their bytes.
	guess := max(trailerSize, min(size/256, 32<<10))
	tail, err := fetch(size-guess, guess)
	if err != nil {
		return nil, err
	}
	trailer := tail[len(tail)-trailerSize:]
	length := int64(binary.LittleEndian.Uint32(trailer[4:]))
	switch version := trailer[trailerSize-1]; {
	case string(trailer[8:trailerSize-1]) != signature || version == 0:
		return nil, damaged("it is cut short, or does not end in an index")
	case version > Version:
		return nil, fmt.Errorf("%w or too new: it has format version %d and this release reads up to %d; upgrade this indexer", ErrDamaged, version, Version)
	case length < skippableHeader+trailerSize || length > min(size, maxFrame):
		return nil, damaged("the length of its index is wrong")
	case length > guess:
		rest, err := fetch(size-length, length-guess)
		if err != nil {
			return nil, err
		}
		tail = slices.Concat(rest, tail)
	}
	body := tail[int64(len(tail))-length : len(tail)-trailerSize]
	if checksum(body) != binary.LittleEndian.Uint32(trailer) {
		return nil, damaged("the checksum of its index is wrong")
	}
	text, err := decompress(body[skippableHeader:], nil)
	if err != nil {
		return nil, err
	}
	return parseIndex(text, size-length)
}

// parseIndex takes only an index whose blocks fill the bytes before it, and whose numbers are safe to use.
func parseIndex(text []byte, blockBytes int64) (*Index, error) {
	x := new(Index)
	if err := json.Unmarshal(text, x); err != nil {
		return nil, damaged("its index cannot be read: " + err.Error())
	}
	outside := func(places []int, length int) bool {
		return slices.ContainsFunc(places, func(i int) bool { return i < 0 || i >= length })
	}
	at, next := int64(0), x.First
	for _, w := range x.Windows {
		if w.First < next || w.End <= w.First || w.End > x.End {
			return nil, damaged("its index has offsets out of order")
		}
		next = w.End
		for i := range w.Blocks {
			b := &w.Blocks[i]
			if b.Facts.Size < skippableHeader || b.Text.Size < 0 || max(b.Facts.Size, b.Text.Size) > maxFrame ||
				outside(b.Origins, len(x.Origins)) || outside(b.Senders, len(x.Senders)) {
				return nil, damaged("its index describes a block that cannot be")
			}
			b.At = at
			at += b.Size()
		}
	}
	if at != blockBytes {
		return nil, damaged("it is not as long as its index says")
	}
	return x, nil
}
