package inspect

import (
	"cmp"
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

	// Unread is set if the stream may begin with the rest of an event of a predecessor that was not read.
	Unread *Unread
	// Gaps are where a missing or damaged part of the archive has torn the stream.
	Gaps []Gap

	key streamKey
	// number orders the streams as they were met.
	number int
	// forgotten says that the reader will feed it no more. It has not ended while it has a carrier.
	forgotten bool
	// carrier is the later stream in which some of its events are open, and has it among its homes.
	carrier *Stream
	homes   []*Stream
	// lastOpen is what Open gave at the end of the records.
	lastOpen []uint64
}

// Unread is the end of a stream.
type Unread struct {
	Stream chunk.StreamID
	End    uint64
}

// Gap reaches from the first event that was open when a stream's bytes broke off, up to where they went on.
type Gap struct{ From, To uint64 }

// MayBeginInEvent says whether the first bytes that were read may belong to an event that began before them.
func (s *Stream) MayBeginInEvent() bool { return s.Start.MidFile && !s.Start.Exact || s.Unread != nil }

// Latest names the stream whose next chunk, or whose successor, may change the open events.
func (s *Stream) Latest() chunk.StreamID { return cmp.Or(s.carrier, s).key.id }

// NoStop is the Stop of a stream that lies in the selection as far as it has been read.
const NoStop = math.MaxUint64

// Next is the offset up to which the stream has been read.
func (s *Stream) Next() uint64 { return min(s.State.Next(), s.Stop) }

// holds says whether an event at the offset is selected. One before Start is known only from reading back.
func (s *Stream) holds(offset uint64) bool { return s.Start.Offset <= offset && offset < s.Stop }

// Open gives the offsets of the events that may still change, in order.
func (s *Stream) Open() []uint64 {
	if s.lastOpen != nil {
		return s.lastOpen
	}
	open := slices.DeleteFunc(s.State.AppendOpen(nil), func(offset uint64) bool { return !s.holds(offset) })
	open = s.appendCarried(open)
	slices.Sort(open)
	return open
}

// appendCarried appends the offsets of the selected events that are open in a later stream.
func (s *Stream) appendCarried(offsets []uint64) []uint64 {
	if s.carrier == nil {
		return offsets
	}
	s.carrier.State.EachCarried(func(home chunk.StreamID, offset uint64) {
		if home == s.key.id && s.holds(offset) {
			offsets = append(offsets, offset)
		}
	})
	return offsets
}

// isDone says that the stream is past the selection's end, and can change no event that is in it.
func (s *Stream) isDone() bool {
	carries := func(home *Stream) bool { return len(home.appendCarried(nil)) > 0 }
	return s.Stop != NoStop && s.State.Settled() >= s.Stop && !slices.ContainsFunc(s.homes, carries)
}

// homeOf gives the stream in which a span began, or nil if that part of it is not selected.
func (s *Stream) homeOf(span *regroup.Span) *Stream {
	if span.Home != nil {
		i := slices.IndexFunc(s.homes, func(home *Stream) bool { return home.key.id == span.Home.Stream })
		if i < 0 {
			return nil
		}
		s = s.homes[i]
	}
	if !s.holds(span.Offset) {
		return nil
	}
	return s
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
