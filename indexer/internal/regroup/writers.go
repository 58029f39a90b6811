package regroup

import (
	"container/list"
	"strings"
	"time"
)

// Each writer in a stream of records has a lane of its own while it has an open document. Nothing says when a process
// has ended, so these limits close its lane. They go by the records alone, and changing one would change documents.
const (
	// maxPause is the longest wait between two lines of an event, by the times in their records.
	maxPause = 5 * time.Minute
	// maxDistance is the most bytes of the stream from one line of an event to the next.
	maxDistance = 4 << 20
	// Past either of these, the lane that has been silent longest closes.
	maxWriters     = 4096
	maxWriterBytes = 16 << 20

	// vagueSearch is how many of the latest writers are tried for a record that does not name its own in full.
	vagueSearch = 256
)

// writer is the lane of one process or sender.
type writer struct {
	lane
	name string
	// These are of its last record.
	offset uint64
	time   int64

	place *list.Element
	bytes int // what it counts for in writers.bytes
}

// writers are those that have an open document.
type writers struct {
	byName map[string]*writer
	order  list.List // of *writer, silent longest first
	bytes  int
}

func (w *writer) isStale(offset uint64, time int64) bool {
	return offset-w.offset > maxDistance || time != 0 && w.time != 0 && max(time-w.time, w.time-time) > maxPause.Milliseconds()
}

func (all *writers) find(r *Record) *writer {
	if !r.Vague {
		return all.byName[string(r.Writer)]
	}
	for e, tried := all.order.Back(), 0; e != nil && tried < vagueSearch; e, tried = e.Prev(), tried+1 {
		if w := e.Value.(*writer); strings.HasPrefix(w.name, string(r.Writer)) {
			return w
		}
	}
	return all.byName[string(r.Writer)]
}

// add puts a writer last.
func (all *writers) add(w *writer) {
	if all.byName == nil {
		all.byName = map[string]*writer{}
	}
	all.byName[w.name] = w
	w.place = all.order.PushBack(w)
}

// recount follows a change to a writer's lane, and forgets a writer that has nothing open.
func (all *writers) recount(w *writer) {
	all.bytes -= w.bytes
	w.bytes = w.current.length() + w.pieces.length()
	all.bytes += w.bytes
	if w.current == nil && w.pieces == nil {
		all.order.Remove(w.place)
		delete(all.byName, w.name)
	}
}

// each allows a nil receiver, and visit may remove the writer that it is given.
func (all *writers) each(visit func(*writer)) {
	if all == nil {
		return
	}
	for e := all.order.Front(); e != nil; {
		w := e.Value.(*writer)
		e = e.Next()
		visit(w)
	}
}

func (all *writers) count() int {
	if all == nil {
		return 0
	}
	return all.order.Len()
}

// size is as Stream.Size. A document's bytes may have as much room again to grow in.
func (all *writers) size() int {
	if all == nil {
		return 0
	}
	return 2*all.bytes + writerOverhead*all.order.Len()
}

const writerOverhead = documentOverhead + 320

// record takes a line of a stream that has an envelope.
func (r *regrouper) record(d *document) {
	s := r.stream
	if s.writers == nil {
		s.writers = new(writers)
	}
	all, found := s.writers, r.records.unwrap(r.format, d.Raw)
	r.closeStale(d.Offset, found.Time)
	w := all.find(found)
	if w != nil && w.isStale(d.Offset, found.Time) {
		r.closeWriter(w)
		w = nil
	}
	if w == nil {
		w = &writer{name: string(found.Writer)}
		all.add(w)
	}
	all.order.MoveToBack(w.place)
	w.offset, w.time = d.Offset, found.Time
	events := r.eventLane(w)
	if w.pieces == nil {
		r.inHand = found
	}
	r.join(&w.lane, events, d, found.Partial)
	r.inHand = nil
	all.recount(w)
}

// eventLane gives the lane for a writer's next whole line. Correlated groups gather the events of all writers,
// so there they share one, and a line goes on with an event only if no other writer's has come between.
func (r *regrouper) eventLane(w *writer) *lane {
	if r.format.Correlation == nil {
		return &w.lane
	}
	s := r.stream
	shared := &s.lanes[0]
	if s.lastWriter != w.name {
		r.endEvent(shared)
		shared.midLine = false
		s.lastWriter = w.name
	}
	return shared
}

// closeStale makes room for a record with this offset and time.
func (r *regrouper) closeStale(offset uint64, time int64) {
	for all := r.stream.writers; all.order.Len() > 0; {
		w := all.order.Front().Value.(*writer)
		if !w.isStale(offset, time) && all.order.Len() <= maxWriters && all.bytes <= maxWriterBytes {
			return
		}
		r.closeWriter(w)
	}
}

func (r *regrouper) closeWriter(w *writer) {
	if d := w.pieces; d != nil {
		w.pieces = nil
		r.line(r.eventLane(w), d, false)
	}
	r.endEvent(&w.lane)
	r.stream.writers.recount(w)
}

// settleWriters settles the lanes that have had a record from an offset on.
func (r *regrouper) settleWriters(from uint64) {
	if r.stream.writers.count() == 0 {
		r.stream.writers = nil // A map does not shrink.
		return
	}
	for e := r.stream.writers.order.Back(); e != nil && e.Value.(*writer).offset >= from; e = e.Prev() {
		r.settleLane(&e.Value.(*writer).lane)
	}
}
