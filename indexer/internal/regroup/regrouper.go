package regroup

import (
	"bytes"
	"slices"
	"sync"

	"github.com/tailrace-logs/tailrace/proto/chunkpb"
	"github.com/tailrace-logs/tailrace/proto/statepb"
)

// regrouper finds the events of one chunk at a time. It holds nothing
// between chunks, and its zero value is ready.
//
// Bytes pass three stages: split cuts them into lines, piece joins a
// container's pieces or record a writer's, and line gathers lines into events.
type regrouper struct {
	stream *Stream
	format Format
	sink   sink
	router router // It is nil if documents are only read.
	*scratch
	// copies has, while a final chunk closes the open documents, the copy that the stream keeps of each.
	copies map[*document]*statepb.Open
	// inHand, if set, is what the next line has been unwrapped to, which spares doing so again.
	inHand *Record
}

// scratch grows with the largest event that it has met. A process may have hundreds
// of regroupers, so each borrows one only while it feeds a chunk.
type scratch struct {
	// decoder holds the line in hand, so whatever else must be decoded meanwhile uses aside.
	decoder, aside, firsts, records Decoder
	// previous and open tell Rules.Starts of previousOf. They are made once, since a closure for each line would allocate.
	previousOf     *document
	previousFormat Format
	previous       func() []byte
	open           Open
	parked         []*document // groups that grew in this chunk
	spare          []*document
}

var scratches = sync.Pool{New: func() any {
	s := new(scratch)
	s.previous = func() []byte { return s.aside.lastLine(s.previousFormat, s.previousOf.Raw) }
	s.open = func() ([]byte, int) { return s.firsts.firstLine(s.previousFormat, s.previousOf.Raw) }
	return s
}}

// feed advances s by one chunk. A partial chunk needs no care of its own: its bytes
// are the start of a line, and are dropped like any others when they come again.
func (r *regrouper) feed(s *Stream, format Format, c *chunkpb.Chunk, sink sink, router router) {
	end := c.Offset + uint64(len(c.Data))
	if end < s.next || (end == s.next && (s.final || !c.Final)) {
		return
	}
	*r = regrouper{stream: s, format: format, sink: sink, router: router, scratch: scratches.Get().(*scratch)}
	r.previousFormat = format
	if !bytes.Equal(s.origin, c.Origin) {
		s.origin = bytes.Clone(c.Origin)
	}
	if s.inherited != nil {
		r.inherit()
	}
	if framing := format.framing(); framing != s.framing {
		r.closeLanes()
		s.framing = framing
	}
	if c.Offset > s.next {
		r.closeAll()
		s.next = c.Offset
	}
	from := s.next - uint64(s.tail.length()+len(s.cut))
	r.split(c.Data[s.next-c.Offset:], c.ReadTime)
	s.next, s.final = end, c.Final
	if s.final {
		r.end()
	}
	r.settleAll()
	r.settleWriters(from)
	s.prune()
	scratches.Put(r.scratch)
	*r = regrouper{}
}

func (r *regrouper) split(data []byte, readTime int64) {
	s, charset := r.stream, r.format.Charset
	longest := r.format.longestLine()
	offset, limit := s.next, longest
	if len(data) == 0 {
		return
	}
	if s.tail != nil {
		// New rules may have a lower limit, but the tail's document must not shrink.
		offset, limit = s.tail.Offset, max(limit, len(s.tail.Raw)+len(s.cut))
		data = slices.Concat(s.tail.Raw, s.cut, data)
		s.cut = nil
	}
	for len(data) > 0 {
		window := data[:min(len(data), limit)]
		n, cut := charset.FirstLineEnd(window), false
		if n == 0 {
			n, cut = charset.WholeCharacters(window), true
		}
		d := r.take(offset, data[:n], readTime)
		if cut && len(data) <= limit {
			s.tail, s.cut = d, bytes.Clone(data[n:])
			return
		}
		r.fileLine(d, cut)
		data, offset = data[n:], offset+uint64(n)
		limit = longest
	}
}

// take makes a document of a line. The tail becomes the first, and so keeps its place and read time.
func (r *regrouper) take(offset uint64, raw []byte, readTime int64) *document {
	d := r.stream.tail
	switch last := len(r.spare) - 1; {
	case d != nil:
		r.stream.tail = nil
		readTime = d.ReadTime
	case last >= 0:
		d, r.spare = r.spare[last], r.spare[:last]
	default:
		d = new(document)
	}
	d.Span = Span{Offset: offset, Raw: raw, ReadTime: readTime, Header: r.stream.header}
	d.borrowed, d.changed = true, true
	return d
}

// piece takes a line of the file, as fileLine has passed it on.
func (r *regrouper) piece(d *document, cut bool) {
	lane := &r.stream.lanes[0]
	switch {
	case r.format.Envelope != nil:
		r.record(d)
		return
	case !r.format.container():
		r.line(lane, d, cut)
		return
	}
	p := r.decoder.piece(d.Raw)
	if p.stream == "stderr" && !cut {
		lane = &r.stream.lanes[1]
	}
	if lane.pieces == nil && len(firstOf(d.Raw)) == len(d.Raw) { // The piece is all of its line, which need not be read again.
		r.decoder.record.Text = p.content
		r.inHand = &r.decoder.record
	}
	r.join(lane, lane, d, p.partial || cut)
	r.inHand = nil
}

// join adds a piece to those that wait in one lane, and gives the line to another once it is whole.
func (r *regrouper) join(waiting, events *lane, d *document, partial bool) {
	if start := waiting.pieces; start != nil {
		waiting.pieces = nil
		if r.fits(start, d) {
			d = r.appendLine(start, d)
		} else {
			r.line(events, start, true)
		}
	}
	if partial {
		waiting.pieces = d
	} else {
		r.line(events, d, false)
	}
}

// line takes a whole line, or with cut the start of one.
func (r *regrouper) line(lane *lane, d *document, cut bool) {
	rules := r.format.Rules
	if rules.former != nil && r.lineOfFormer(lane, d, cut) {
		return
	}
	if r.stream.doubts != nil {
		r.watch(lane, d)
	}
	multiline := rules.Starts != nil || rules.Ends != nil
	var text []byte
	switch {
	case !multiline && rules.Correlation == nil && rules.IsHeader == nil:
	case r.inHand != nil:
		text = r.decoder.decode(r.format, r.inHand.Text)
	default:
		text = r.decoder.text(r.format, d.Raw)
	}
	if rules.IsHeader != nil {
		r.noteHeader(d, text)
	}
	last := !cut && (!multiline || (rules.Ends != nil && rules.Ends(text)))
	d.Part, d.Head, d.Key, d.Members = 0, nil, "", 0
	d.changed, d.Unfinished = true, false
	if r.stream.rotated {
		r.endUnlessTrace(lane, text)
	}
	switch {
	case r.continues(lane, text):
		lane.current = r.extend(lane.current, d)
	case multiline && !cut && blank(text) && rules.Envelope == nil:
		r.endEvent(lane)
		r.discard(d)
	default:
		r.endEvent(lane)
		lane.current = r.correlate(lane, d, text)
	}
	lane.midLine = cut
	if last {
		r.endEvent(lane)
	}
}

// continues says whether a line goes on with the lane's event.
func (r *regrouper) continues(lane *lane, text []byte) bool {
	multiline := r.format.Starts != nil || r.format.Ends != nil
	return lane.current != nil && (lane.midLine || (multiline && !r.starts(lane.current, text)))
}

func (r *regrouper) starts(current *document, text []byte) bool {
	r.previousOf = current
	open := r.open
	if current.Part > 0 || r.format.Correlation != nil { // The document may not begin where its last event does.
		open = nil
	}
	return r.format.Starts != nil && r.format.Starts(text, r.previous, open)
}

// extend adds a line to an event, and gives the document that holds it: a new part if the event is full.
func (r *regrouper) extend(event, d *document) *document {
	if r.fits(event, d) {
		return r.appendLine(event, d)
	}
	if event.Home != nil {
		r.stream.give(event, d)
	}
	r.markAsPartAfter(event, d)
	d.lastTime, d.ended = event.lastTime, event.ended
	r.close(event)
	return d
}

// headSize is enough of an event's start to hold its time and fields.
const headSize = 8 << 10

// markAsPartAfter makes d the next part of an event that is full.
func (r *regrouper) markAsPartAfter(event, d *document) {
	d.Part, d.Head, d.Key, d.Members = max(event.Part, 1)+1, event.Head, event.Key, event.Members
	if event.Part > 0 {
		return
	}
	if first := r.aside.Decode(r.format, &event.Span); first == nil || len(first.Text) == 0 {
		d.Head = []byte(" ")
	} else if r.format.Keeps == nil || r.format.Keeps(first) {
		d.Head = bytes.Clone(first.Text[:min(len(first.Text), headSize)])
	}
}

func (r *regrouper) fits(event, d *document) bool {
	rules := r.format.Rules
	if rules.former != nil && r.stream.isEarly(event) {
		rules = rules.former
	}
	return len(event.Raw)+len(d.Raw) <= rules.MaxEventSize
}

// appendLine copies nothing while the event is one run of the chunk in hand.
func (r *regrouper) appendLine(event, d *document) *document {
	if event.Home != nil {
		r.carry(event, d)
	}
	switch {
	case !event.borrowed:
		event.Raw = append(event.Raw, d.Raw...)
	case d.borrowed && event.Offset+uint64(len(event.Raw)) == d.Offset:
		event.Raw = event.Raw[:len(event.Raw)+len(d.Raw)]
	default:
		event.Raw, event.borrowed = slices.Concat(event.Raw, d.Raw), false
	}
	event.changed = true
	r.discard(d)
	return event
}

func (r *regrouper) endEvent(lane *lane) {
	d := lane.current
	lane.current = nil
	switch {
	case d == nil:
	case d.Key == "" || d.ended:
		r.close(d)
	default:
		lane.park(d)
		r.parked = append(r.parked, d)
	}
}

// closeAll ends the last line and every event, as at the end of a file.
func (r *regrouper) closeAll() {
	s := r.stream
	if d := s.tail; d != nil {
		d.Raw, d.borrowed = slices.Concat(d.Raw, s.cut), false
		d.changed = true
		s.tail, s.cut = nil, nil
		r.fileLine(d, false)
	}
	if d := s.stub; d != nil {
		s.stub = nil
		r.piece(d, false)
	}
	r.closeLanes()
}

func (r *regrouper) closeLanes() {
	r.stream.writers.each(r.closeWriter)
	for i := range r.stream.lanes {
		lane := &r.stream.lanes[i]
		if d := lane.pieces; d != nil {
			lane.pieces = nil
			r.line(lane, d, false)
		}
		r.endEvent(lane)
		r.closeGroups(lane, func(*document) bool { return true })
		lane.midLine = false
	}
}
