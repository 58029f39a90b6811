package inspect

import (
	"bytes"
	"math"
	"slices"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

// Stream is one stream's part in a selection.
type Stream struct {
	binding
	// Its events begin from Start up to, but without, Stop.
	Start, Stop uint64
	// MidFile says that the bytes before Start are outside the selection.
	MidFile bool
	// Ended says that no more of it will come.
	Ended bool

	state  *regroup.Stream
	number int
	// former is the binding of the events that had ended by formerNext.
	former     binding
	formerNext uint64
	// unsure says, of a container's stdout and stderr, that the next event may be the rest of an earlier one.
	unsure [2]bool
}

type binding struct {
	*pipeline.Stream
	File File
}

// File names a stream for the user.
type File struct{ Source, Host, Path string }

// Next is the offset up to which the stream has been read.
func (s *Stream) Next() uint64 { return min(s.state.Next(), s.Stop) }

// Open gives the offsets of the events that may still change, in order.
func (s *Stream) Open() []uint64 {
	open := slices.DeleteFunc(s.state.AppendOpen(nil), func(offset uint64) bool { return offset >= s.Stop })
	slices.Sort(open)
	return open
}

func (s *Stream) bind(bound *pipeline.Stream) {
	var origin chunkpb.Origin
	_ = origin.UnmarshalVTUnsafe(bound.Origin) // Bind has checked it
	s.binding = binding{bound, File{origin.Source, origin.Host, origin.Path}}
}

// begin starts a stream at the first place in the chunk where an event begins, or gives nil if there is none.
func begin(bound *pipeline.Stream, c *chunkpb.Chunk, formerEnd uint64, ended bool) *Stream {
	s := &Stream{Start: c.Offset, Stop: math.MaxUint64, MidFile: c.Offset != c.Skipped && !ended}
	switch {
	case ended:
		s.Start = formerEnd
	case s.MidFile && bound.Format.Container:
		s.unsure = [2]bool{true, true}
	case s.MidFile:
		skip, found := regroup.FirstEvent(bound.Format, c.Data, false)
		if !found {
			return nil
		}
		s.Start += uint64(skip)
	}
	s.state = regroup.NewStream(s.Start)
	return s
}

// unsureBytes is how far into a container's file the rest of an earlier event is looked for.
const unsureBytes = 1 << 20

// sink passes one stream's events at a time to the visitor.
type sink struct {
	Visitor
	stream  *Stream
	open    bool
	err     error
	decoder regroup.Decoder
}

// Route need not be true, since nothing is written that could have to move.
func (*sink) Route(*regroup.Span) string { return "unwritten" }

func (*sink) Delete(string, uint64, uint64) {}

func (k *sink) Write(span *regroup.Span) {
	s := k.stream
	if k.err != nil || span.Offset >= s.Stop || k.isFragment(span) {
		return
	}
	current := s.binding
	if span.Offset+uint64(len(span.Raw)) <= s.formerNext {
		s.binding = s.former
	}
	k.err = k.Event(s, span, k.open)
	s.binding = current
}

func (k *sink) flush(s *Stream) {
	k.stream, k.open = s, true
	s.state.Flush(k)
}

// isFragment does for a container, whose lines are wrapped and interleaved, what regroup.FirstEvent does for a plain file.
func (k *sink) isFragment(span *regroup.Span) bool {
	s := k.stream
	if s.unsure == [2]bool{} || s.Format.Starts == nil || span.Offset > s.Start+unsureBytes {
		return false
	}
	event := k.decoder.Decode(s.Format, span)
	if event == nil {
		return false
	}
	unsure := &s.unsure[0]
	if event.ContainerStream == "stderr" {
		unsure = &s.unsure[1]
	}
	first, _, _ := bytes.Cut(event.Text, []byte("\n"))
	*unsure = *unsure && (span.Part > 0 || !s.Format.Starts(first, func() []byte { return nil }))
	return *unsure
}
