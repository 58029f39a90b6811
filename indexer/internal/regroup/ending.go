package regroup

import (
	"bytes"

	"github.com/tailrace-logs/tailrace/proto/statepb"
)

// A stream ends when a final chunk comes, or when its successor takes over, and keeps a copy of what was open then.
// The successor's state is saved later than this one, and after a crash between the two it takes the same copy again.

// end closes all at a final chunk. The successor may be yet to come, so the copy says where each document is left.
func (r *regrouper) end() {
	s := r.stream
	if s.ending == nil && s.HasOpen() && r.format.Envelope == nil { // No writer outlives a stream of records.
		r.copies = map[*document]*statepb.Open{}
		s.ending = &statepb.Ending{Open: s.snapshotOpen(func(d *document) *statepb.Open {
			d.own()
			r.copies[d] = d.snapshot()
			return r.copies[d]
		})}
	}
	r.closeAll()
	r.copies = nil
}

// noteClosed tells a document's copy where end has written it.
func (r *regrouper) noteClosed(d *document) {
	if saved := r.copies[d]; saved != nil && d.changed {
		saved.Index, saved.Version = r.route(d), d.Version()
		saved.Topics = r.topicsOf(d, saved.Index)
	}
}

// noteDiscarded tells a document's copy that end has deleted it.
func (r *regrouper) noteDiscarded(d *document) {
	if saved := r.copies[d]; saved != nil {
		saved.Index, saved.Version = "", d.Version()+1
		saved.Topics = nil
	}
}

// EndsAt says whether a successor may still go on from an offset.
func (s *Stream) EndsAt(end uint64) bool {
	if s.ending != nil {
		return s.ending.Open.Next == end
	}
	return s.next == end
}

// openAt gives what was open at an offset, if the stream ends there and no other successor has taken it. Else it gives nil.
func (s *Stream) openAt(end uint64, successor []byte) *statepb.Stream {
	switch e := s.ending; {
	case !s.EndsAt(end):
	case e == nil && s.HasOpen():
		return s.snapshotOpen((*document).snapshot)
	case e != nil && (len(e.Successor) == 0 || bytes.Equal(e.Successor, successor)):
		return e.Open
	}
	return nil
}

// TakenBefore gives the offset at which the stream ended, if its successor took over before a record. Else it gives 0.
func (s *Stream) TakenBefore(record int64) uint64 {
	if len(s.ending.GetSuccessor()) == 0 || s.ending.TakenAt >= record {
		return 0
	}
	return s.ending.Open.Next
}

// handOver ends the stream with what openAt gave. Bytes that it gains later begin new events.
func (s *Stream) handOver(open *statepb.Stream, successor []byte, record int64) {
	if s.ending == nil {
		s.final = true
		s.tail, s.cut, s.stub, s.lanes, s.rotated = nil, nil, nil, [2]lane{}, false
		s.unwritten, s.closedUnwritten = nil, 0
	}
	s.ending = &statepb.Ending{Open: open, Successor: bytes.Clone(successor), TakenAt: record}
}

// Reopenable is Settled, but also counts the documents that a successor is yet to take over.
func (s *Stream) Reopenable() uint64 {
	if s.ending == nil || len(s.ending.Successor) > 0 {
		return s.Settled()
	}
	return restoreOpen(s.ending.Open).Settled()
}
