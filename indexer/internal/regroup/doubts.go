package regroup

import (
	"bytes"
	"maps"
	"slices"

	"github.com/tailrace-logs/tailrace/proto/statepb"
)

// doubts belong to a replay that could not read back to the beginning of every open event. A writer may have been silent
// for longer than that, and its next line may go on with an event that a live document holds. No line shows this
// for sure, so the replay only notes where each such writer comes back, and a promote asks the live index.
type doubts struct {
	// settled has the writers whose open event was seen to begin, or who have come back.
	settled map[string]bool
	// firstLines are the offsets at which the others came back.
	firstLines []uint64
	// unjudged has those of the chunk in hand.
	unjudged []Span
}

// Doubtful gives offsets at which the stream's documents fit together with the live ones only if one of those begins there too.
func (s *Stream) Doubtful() []uint64 {
	if s.doubts == nil {
		return nil
	}
	return s.doubts.firstLines
}

// newDoubts takes lookBack.begun.
func newDoubts(begun map[string]bool) *doubts {
	settled := maps.Clone(begun)
	maps.DeleteFunc(settled, func(_ string, seen bool) bool { return !seen })
	return &doubts{settled: settled}
}

// watch takes each line that no early document has taken.
func (r *regrouper) watch(lane *lane, d *document) {
	s, all := r.stream, r.stream.doubts
	if s.isEarly(d) || s.isEarly(lane.current) {
		return
	}
	writer := "stdout"
	switch {
	case r.format.Envelope == nil && lane == &s.lanes[1]:
		writer = "stderr"
	case r.format.Envelope == nil:
	case d.Offset > s.start+maxDistance: // The events from before the start have ended, or have had a line since.
		all.settled = nil
		return
	case len(all.settled) >= maxWriters:
		s.misjoined = true
		return
	default:
		writer = r.aside.Writer(r.format, d.Raw)
	}
	if all.settled[writer] || r.format.Envelope == nil && blank(r.aside.text(r.format, d.Raw)) {
		return
	}
	if all.settled == nil {
		all.settled = map[string]bool{}
	}
	all.settled[writer] = true
	all.unjudged = append(all.unjudged, Span{Offset: d.Offset, Raw: bytes.Clone(d.Raw), ReadTime: d.ReadTime})
}

// judgeDoubts follows each chunk. It lets a line pass that begins an event which the former rules drop, as that has no live document.
func (o *output[B]) judgeDoubts() {
	all := o.in.State.doubts
	if all == nil || len(all.unjudged) == 0 || o.err != nil {
		return
	}
	var rules *Rules
	rules, o.err = o.feeder.Former(o.ctx, o.in.Binding, InHand)
	former := Format{rules, o.format.Charset}
	for _, line := range all.unjudged {
		if rules == nil || !o.decoder.beginsDropped(former, &line) {
			all.firstLines = append(all.firstLines, line.Offset)
		}
	}
	all.unjudged = nil
}

func (d *Decoder) beginsDropped(format Format, line *Span) bool {
	if format.Keeps == nil || !d.seemsToBegin(format, line.Raw) {
		return false
	}
	event := d.Decode(format, line)
	return event != nil && !format.Keeps(event)
}

// proto takes nil.
func (d *doubts) proto() *statepb.Doubts {
	if d == nil {
		return nil
	}
	saved := &statepb.Doubts{FirstLines: d.firstLines}
	for _, writer := range slices.Sorted(maps.Keys(d.settled)) {
		saved.Settled = append(saved.Settled, []byte(writer))
	}
	return saved
}

func doubtsOf(saved *statepb.Doubts) *doubts {
	if saved == nil {
		return nil
	}
	d := &doubts{settled: map[string]bool{}, firstLines: saved.FirstLines}
	for _, writer := range saved.Settled {
		d.settled[string(writer)] = true
	}
	return d
}

// size is as Stream.Size, and takes nil.
func (d *doubts) size() int {
	if d == nil {
		return 0
	}
	return 2*mapEntry*len(d.settled) + 8*cap(d.firstLines)
}
