package regroup

import (
	"errors"
	"fmt"

	"github.com/tailrace-logs/tailrace/proto/statepb"
)

const stateVersion = 1

// Snapshot gives the stream's state, to be saved once all that Feeder.Flush wrote is durable.
func (s *Stream) Snapshot() *statepb.Stream {
	state := &statepb.Stream{
		Version: stateVersion, Next: s.next, Final: s.final, Framing: s.framing, Tail: s.tail.snapshot(), Cut: s.cut,
	}
	for i := range s.lanes {
		lane := &s.lanes[i]
		saved := &statepb.Lane{Current: lane.current.snapshot(), MidLine: lane.midLine, Pieces: lane.pieces.snapshot()}
		if lane.groups != nil {
			for e := lane.groups.order.Front(); e != nil; e = e.Next() {
				saved.Groups = append(saved.Groups, e.Value.(*document).snapshot())
			}
		}
		state.Lanes = append(state.Lanes, saved)
	}
	return state
}

// Restore resumes a stream from its snapshot.
func Restore(state *statepb.Stream) (*Stream, error) {
	s := &Stream{next: state.Next, final: state.Final, framing: state.Framing, tail: restore(state.Tail), cut: state.Cut}
	if state.Version > stateVersion {
		return nil, fmt.Errorf("it has format version %d and this release reads up to %d; upgrade this indexer", state.Version, stateVersion)
	}
	if state.Version == 0 || len(state.Lanes) != len(s.lanes) {
		return nil, errors.New("it is not a stream's state")
	}
	for i, saved := range state.Lanes {
		s.lanes[i] = lane{current: restore(saved.Current), midLine: saved.MidLine, pieces: restore(saved.Pieces)}
		for _, group := range saved.Groups {
			s.lanes[i].park(restore(group))
		}
	}
	return s, nil
}

// Proto gives the span as it is stored.
func (s *Span) Proto() *statepb.Span {
	return &statepb.Span{Offset: s.Offset, Raw: s.Raw, ReadTime: s.ReadTime, Part: s.Part, Head: s.Head, Key: s.Key, Members: s.Members}
}

// SpanOf reverses Proto.
func SpanOf(s *statepb.Span) Span {
	return Span{
		Offset: s.GetOffset(), Raw: s.GetRaw(), ReadTime: s.GetReadTime(),
		Part: s.GetPart(), Head: s.GetHead(), Key: s.GetKey(), Members: s.GetMembers(),
	}
}

func (d *document) snapshot() *statepb.Open {
	if d == nil {
		return nil
	}
	return &statepb.Open{Span: d.Proto(), Index: d.index, Version: d.version, LastTime: d.lastTime, Ended: d.ended}
}

func restore(open *statepb.Open) *document {
	if open == nil {
		return nil
	}
	return &document{Span: SpanOf(open.Span), index: open.Index, version: open.Version, lastTime: open.LastTime, ended: open.Ended}
}
