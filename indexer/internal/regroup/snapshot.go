package regroup

import (
	"errors"
	"fmt"

	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/proto/statepb"
)

const (
	// stateVersion is the format of most states. The first release reads it, and ignores what it says of rotations.
	stateVersion = 1
	// carriedVersion is that of a state with open documents of an earlier stream, to which that release would give wrong ids.
	carriedVersion = 2
	// writersVersion is that of a state with the lanes of writers, which earlier releases would not find.
	writersVersion = 3
)

// Snapshot gives the stream's state, to be saved once all that Feeder.Flush wrote is durable.
func (s *Stream) Snapshot() *statepb.Stream {
	state := s.snapshotOpen((*document).snapshot)
	state.Version = stateVersion
	state.Header = s.header.proto()
	s.EachCarried(func(chunk.StreamID, uint64) { state.Version = carriedVersion })
	if s.writers.count() > 0 {
		state.Version = writersVersion
	}
	state.Final, state.Start, state.Lead, state.Ending = s.final, s.start, s.lead, s.ending
	state.TookOver = s.tookOver
	state.Doubts = s.doubts.proto()
	for _, l := range s.links {
		state.Links = append(state.Links, &statepb.Link{Stream: l.Stream[:], First: l.First, Last: l.Last})
	}
	return state
}

// snapshotOpen gives the open documents, each as snapshot makes it, with all that is needed to go on with them.
func (s *Stream) snapshotOpen(snapshot func(*document) *statepb.Open) *statepb.Stream {
	save := func(d *document) *statepb.Open {
		if d == nil {
			return nil
		}
		return snapshot(d)
	}
	state := &statepb.Stream{
		Next: s.next, Framing: s.framing, Tail: save(s.tail), Cut: s.cut, Stub: save(s.stub), Rotated: s.rotated, FirstLine: s.firstLine,
	}
	if s.HasOpen() {
		state.Origin = s.origin
	}
	add := func(lane *lane) *statepb.Lane {
		saved := &statepb.Lane{Current: save(lane.current), MidLine: lane.midLine, Pieces: save(lane.pieces)}
		if lane.groups != nil {
			for e := lane.groups.order.Front(); e != nil; e = e.Next() {
				saved.Groups = append(saved.Groups, save(e.Value.(*document)))
			}
		}
		state.Lanes = append(state.Lanes, saved)
		return saved
	}
	add(&s.lanes[0]).Writer = []byte(s.lastWriter)
	add(&s.lanes[1])
	s.writers.each(func(w *writer) {
		saved := add(&w.lane)
		saved.Writer, saved.LastOffset, saved.LastTime = []byte(w.name), w.offset, w.time
	})
	return state
}

// Restore resumes a stream from its snapshot.
func Restore(state *statepb.Stream) (*Stream, error) {
	if state.Version > writersVersion {
		return nil, fmt.Errorf("it has format version %d and this release reads up to %d; upgrade this indexer", state.Version, writersVersion)
	}
	const lanes = len(Stream{}.lanes)
	if state.Version == 0 || len(state.Lanes) < lanes || state.Ending != nil && len(state.Ending.Open.GetLanes()) != lanes {
		return nil, errors.New("it is not a stream's state")
	}
	s := restoreOpen(state)
	s.header = headerOf(state.Header)
	s.final, s.start, s.lead, s.ending = state.Final, state.Start, state.Lead, state.Ending
	s.tookOver = state.TookOver
	s.doubts = doubtsOf(state.Doubts)
	for _, l := range state.Links {
		s.links = append(s.links, Link{Stream: streamID(l.Stream), First: l.First, Last: l.Last})
	}
	return s, nil
}

// restoreOpen reverses snapshotOpen.
func restoreOpen(state *statepb.Stream) *Stream {
	s := &Stream{
		next: state.Next, framing: state.Framing, origin: state.Origin, tail: restore(state.Tail), cut: state.Cut,
		stub: restore(state.Stub), rotated: state.Rotated, firstLine: state.FirstLine,
	}
	for i, saved := range state.Lanes {
		restored := lane{current: restore(saved.Current), midLine: saved.MidLine, pieces: restore(saved.Pieces)}
		for _, group := range saved.Groups {
			restored.park(restore(group))
		}
		if i < len(s.lanes) {
			s.lanes[i] = restored
			continue
		}
		if s.writers == nil {
			s.writers = new(writers)
		}
		w := &writer{lane: restored, name: string(saved.Writer), offset: saved.LastOffset, time: saved.LastTime}
		s.writers.add(w)
		s.writers.recount(w)
	}
	s.lastWriter = string(state.Lanes[0].Writer)
	return s
}

func streamID(stored []byte) (id chunk.StreamID) {
	copy(id[:], stored)
	return id
}

// Proto gives the span as it is stored, which is without its home.
func (s *Span) Proto() *statepb.Span {
	return &statepb.Span{
		Offset: s.Offset, Raw: s.Raw, ReadTime: s.ReadTime, Part: s.Part, Head: s.Head, Key: s.Key, Members: s.Members,
		Carried: s.Carried, Revision: s.Revision, Header: s.Header.proto(),
	}
}

// SpanOf reverses Proto.
func SpanOf(s *statepb.Span) Span {
	return Span{
		Offset: s.GetOffset(), Raw: s.GetRaw(), ReadTime: s.GetReadTime(),
		Part: s.GetPart(), Head: s.GetHead(), Key: s.GetKey(), Members: s.GetMembers(),
		Carried: s.GetCarried(), Revision: s.GetRevision(), Header: headerOf(s.GetHeader()),
	}
}

func (d *document) snapshot() *statepb.Open {
	open := &statepb.Open{Span: d.Proto(), Index: d.index, Version: d.version, LastTime: d.lastTime, Ended: d.ended, Topics: d.topics}
	if d.Home != nil {
		open.Home, open.HomeOrigin = d.Home.Stream[:], d.Home.Origin
	}
	return open
}

func restore(open *statepb.Open) *document {
	if open == nil {
		return nil
	}
	d := &document{Span: SpanOf(open.Span), index: open.Index, version: open.Version, lastTime: open.LastTime, ended: open.Ended, topics: open.Topics}
	if len(open.Home) > 0 {
		d.Home = &Home{streamID(open.Home), open.HomeOrigin}
	}
	return d
}
