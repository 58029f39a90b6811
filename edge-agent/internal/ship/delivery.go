package ship

import (
	"slices"
	"time"

	"github.com/tailrace-logs/tailrace/internal/format/charset"
	"github.com/tailrace-logs/tailrace/internal/kafkaclient"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

// minPiece is the size below which cutting a chunk further cannot be the remedy.
const minPiece = 1 << 10

// delivery is a chunk on its way, in pieces if the topic's size limit demands it.
type delivery struct {
	Record        // Value is what Kafka does not have yet
	rest   []byte // what follows the piece last given by next
	// read is when the chunk was handed over, which a lane does as soon as it is read.
	read time.Time
}

// redate puts the chunk's read time on the brokers' clock, since documents take their time and month from it,
// and commands their ranges. Only a host whose clock is wrong pays for the copy.
func (d *delivery) redate(clock *kafkaclient.Clock) {
	var c chunkpb.Chunk
	at := clock.At(d.read)
	if c.UnmarshalVTUnsafe(d.Value) != nil || time.UnixMilli(c.ReadTime).Sub(at).Abs() <= kafkaclient.Tolerance {
		return
	}
	c.ReadTime = at.UnixMilli()
	d.Value, _ = c.MarshalVT() // its fields cannot fail to encode
}

// next gives the chunk, or its first piece if it is over a limit that is not 0.
func (d *delivery) next(limit int) []byte {
	d.rest = nil
	if limit == 0 || len(d.Value) <= limit {
		return d.Value
	}
	var first chunkpb.Chunk
	var origin chunkpb.Origin
	// The agent encoded all three itself.
	_ = first.UnmarshalVTUnsafe(d.Value)
	_ = origin.UnmarshalVTUnsafe(first.Origin)
	encoding, _ := charset.Lookup(origin.Encoding)

	cut := max(limit-(len(d.Value)-len(first.Data)), minPiece/4) &^ 1
	if cut >= len(first.Data) {
		return d.Value
	}
	if lines := encoding.LastLineEnd(first.Data[:cut]); lines > 0 {
		cut = lines
	}
	rest := chunkpb.Chunk{
		Version: first.Version, Stream: first.Stream, Origin: first.Origin, ReadTime: first.ReadTime,
		Offset: first.Offset + uint64(cut), Data: first.Data[cut:], Partial: first.Partial, Final: first.Final,
	}
	first.Data = first.Data[:cut]
	first.Partial, first.Final = false, false
	d.rest, _ = rest.MarshalVT()
	piece, _ := first.MarshalVT()
	return piece
}

// advance records that Kafka has what next gave.
func (d *delivery) advance() { d.Value = d.rest }

func undelivered(all []delivery) []delivery {
	return slices.DeleteFunc(all, func(d delivery) bool { return d.Value == nil })
}
