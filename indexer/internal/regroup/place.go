package regroup

import "bytes"

// An open document is written only between chunks, and every owner reads the
// same chunks. So routing each open document after each chunk finds every
// place where any owner, even one that crashed, may have left it.

// settleAll routes what is still open, and frees it from the chunk's memory.
func (r *Regrouper) settleAll() {
	s := r.stream
	for _, d := range r.parked {
		r.settle(d, true)
	}
	clear(r.parked)
	r.parked = r.parked[:0]
	for i := range s.lanes {
		lane := &s.lanes[i]
		r.settle(lane.current, true)
		r.settleUnfinished(lane, lane.pieces)
	}
	r.settleUnfinished(&s.lanes[0], s.tail)
}

func (r *Regrouper) settleUnfinished(lane *lane, d *document) {
	if d != nil && d.changed && lane.midLine {
		r.markAsPartAfter(lane.current, d)
	}
	r.settle(d, !r.format.HoldPartial)
}

func (r *Regrouper) settle(d *document, visible bool) {
	if d == nil || d.closed || !d.changed {
		return
	}
	if d.borrowed {
		d.Raw, d.borrowed = bytes.Clone(d.Raw), false
	}
	index := ""
	if visible {
		index = r.sink.Route(&d.Span)
	}
	r.move(d, index)
	if d.changed = false; index != "" && !d.listed {
		d.listed, d.wait = true, 2<<d.writes
		r.stream.unwritten = append(r.stream.unwritten, d)
	}
}

func (r *Regrouper) move(d *document, index string) {
	if d.index != "" && d.index != index {
		r.sink.Delete(d.index, d.Offset, d.version+1)
	}
	d.index, d.version = index, d.Version()
}

// close writes a document for the last time, unless it stands as it is.
func (r *Regrouper) close(d *document) {
	if d.changed && d.index != "" {
		r.move(d, r.sink.Route(&d.Span))
	}
	if d.changed || (d.listed && d.index != "") {
		r.sink.Write(&d.Span)
	}
	r.retire(d)
}

// discard drops a line that proved not to be a document of its own.
func (r *Regrouper) discard(d *document) {
	r.move(d, "")
	r.retire(d)
}

func (r *Regrouper) retire(d *document) {
	if d.listed {
		r.stream.closedUnwritten++
	}
	if d.listed || d.Key != "" { // Stream.unwritten or parked may still point to it
		d.closed, d.Raw = true, nil
	} else if len(r.spare) < 4 {
		*d = document{}
		r.spare = append(r.spare, d)
	}
}
