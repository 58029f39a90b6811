package regroup

import "bytes"

// router keeps track of the index that each open document stands in.
type router interface {
	// route gives the document's index, or "" if the rules drop it.
	route(*Span) string
	delete(index string, home *Home, offset, version uint64)
	topics(*Span) []string
	withdraw(topic string, home *Home, offset, version uint64)
}

// unrouted is the index of every visible document where there is no router.
const unrouted = "*"

func (r *regrouper) route(d *document) string {
	if r.router == nil {
		return unrouted
	}
	return r.router.route(&d.Span)
}

// An open document is written only between chunks, and every owner reads the
// same chunks. So routing each open document after each chunk finds every
// place where any owner, even one that crashed, may have left it.

// settleAll routes what is still open, and frees it from the chunk's memory.
func (r *regrouper) settleAll() {
	s := r.stream
	for _, d := range r.parked {
		r.settle(d, true)
	}
	clear(r.parked)
	r.parked = r.parked[:0]
	for i := range s.lanes {
		r.settleLane(&s.lanes[i])
	}
	if r.format.Envelope != nil {
		r.settle(s.tail, false) // The rest of a record is on its way, and half of one cannot be read.
		return
	}
	r.settleUnfinished(&s.lanes[0], s.stub)
	r.settleUnfinished(&s.lanes[0], s.tail)
}

func (r *regrouper) settleLane(lane *lane) {
	r.settle(lane.current, true)
	r.settleUnfinished(lane, lane.pieces)
}

// settleUnfinished settles a line that has no end yet.
func (r *regrouper) settleUnfinished(lane *lane, d *document) {
	if d == nil {
		return
	}
	d.Unfinished = true
	if d.changed && lane.midLine {
		r.markAsPartAfter(lane.current, d)
	}
	r.settle(d, !r.format.HoldPartial)
}

func (r *regrouper) settle(d *document, visible bool) {
	if d == nil || d.closed || !d.changed {
		return
	}
	d.own()
	index := ""
	if visible {
		index = r.route(d)
	}
	r.move(d, index)
	d.changed = false
	if index != "" && !d.listed {
		d.listed, d.wait = true, 2<<d.writes
		r.stream.unwritten = append(r.stream.unwritten, d)
	}
}

// own frees a document from the chunk's memory.
func (d *document) own() {
	if d.borrowed {
		d.Raw, d.borrowed = bytes.Clone(d.Raw), false
	}
}

// move notes the index that a document now belongs in, and deletes it from the one that it leaves.
func (r *regrouper) move(d *document, index string) {
	if d.index != "" && d.index != index && r.router != nil {
		r.router.delete(d.index, d.Home, d.Offset, d.version+1)
	}
	if d.topics != nil || index != "" {
		r.moveBetweenTopics(d, index)
	}
	if d.Home != nil {
		r.stream.link(d)
	}
	d.index, d.version = index, d.Version()
}

// close writes a document for the last time, unless it stands as it is.
func (r *regrouper) close(d *document) {
	if r.copies != nil {
		r.noteClosed(d)
	}
	if d.changed && (d.index != "" || d.Home != nil) {
		r.move(d, r.route(d))
	}
	if d.changed || (d.listed && d.index != "") {
		r.sink.write(&d.Span)
	}
	r.retire(d)
}

// discard drops a line that proved not to be a document of its own.
func (r *regrouper) discard(d *document) {
	if r.copies != nil {
		r.noteDiscarded(d)
	}
	r.move(d, "")
	r.retire(d)
}

// retire frees a closed document, and keeps a few for reuse.
func (r *regrouper) retire(d *document) {
	if d.listed {
		r.stream.closedUnwritten++
	}
	if d.listed || d.Key != "" { // Stream.unwritten or scratch.parked may still point to it.
		d.closed, d.Raw = true, nil
	} else if len(r.spare) < 4 {
		*d = document{}
		r.spare = append(r.spare, d)
	}
}
