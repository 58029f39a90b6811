package inspect

import (
	"math"
	"slices"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

// Stream is one stream's part in a selection: the events that begin from Start up to, but without, Stop.
type Stream struct {
	regroup.Input[Binding]
	// Stop is NoStop until a chunk from after the selection's end has come.
	Stop uint64
	// Ended says that no more of it will come.
	Ended bool

	// number orders the streams as they were met.
	number uint64
}

// NoStop is the Stop of a stream that lies in the selection as far as it has been read.
const NoStop = math.MaxUint64

// Next is the offset up to which the stream has been read.
func (s *Stream) Next() uint64 { return min(s.State.Next(), s.Stop) }

// Open gives the offsets of the events that may still change, in order.
func (s *Stream) Open() []uint64 {
	open := slices.DeleteFunc(s.State.AppendOpen(nil), func(offset uint64) bool { return offset >= s.Stop })
	slices.Sort(open)
	return open
}

// Binding is a stream under one origin: the rules that read it, and the name that the user knows it by.
type Binding struct {
	*pipeline.Stream
	File File
}

// File names a stream for the user.
type File struct{ Source, Host, Path string }

func bind(rules *pipeline.Set, id chunk.StreamID, encoded []byte) (Binding, error) {
	bound, err := pipeline.Bind(rules, id, encoded)
	if err != nil {
		return Binding{}, err
	}
	var origin chunkpb.Origin
	_ = origin.UnmarshalVTUnsafe(bound.Origin) // Bind has checked it.
	return Binding{bound, File{origin.Source, origin.Host, origin.Path}}, nil
}

// Event is regrouped lines that no rule has seen yet.
type Event struct {
	// Span is valid only while the event is visited.
	*regroup.Span
	Stream *Stream
	// Binding is that of the chunk that last changed the event, which need not be the stream's latest.
	Binding Binding
	// Open says that the event may still grow.
	Open bool
}
