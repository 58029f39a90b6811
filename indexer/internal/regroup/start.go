package regroup

import (
	"cmp"

	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

// StartPolicy says how to take up a stream of which nothing is remembered. Its first chunk may lie in the middle of
// the file, and so begin with a fragment: the rest of an event that began earlier.
type StartPolicy struct {
	// Covered, if set, gives the end of the indexed document that an offset lies inside, or 0 for none.
	// The stream never begins inside such a document. It is asked only of an Adjacent format.
	Covered func(offset uint64) (uint64, error)
	// Fragment says what becomes of a fragment that no indexed document holds.
	Fragment Fragment
	// Past, if set, says what rotations have done to the stream's indexed documents. It gives nil if that is not known.
	Past func() (*Past, error)
	// Thorough also reads back for a container's stdout or stderr that has long been silent.
	Thorough bool
}

// Past is the joins that an earlier reader of a stream has made, and that this one has come too late to make again.
type Past struct {
	// Lead is what the stream has given to events whose beginning this reader has not seen.
	Lead
	// Taken, unless it is 0, is where the stream ended for a successor that has gone on with its last
	// events. This reader has met only a resend of them.
	Taken uint64
	// Continued says that this reader has come to the predecessor's end, and so joins the two itself.
	Continued bool

	// Earlier, if set, lets a reader that is met in the middle of interleaved events read back.
	Earlier Earlier
	// Rules are those of the earlier reader, if they are known and may be others.
	Rules *Rules
}

// Resume is the first offset from which the reader can make the same documents.
func (p *Past) Resume() uint64 {
	if p == nil {
		return 0
	}
	return max(p.End, p.Taken)
}

// Fragment is what to do with the rest of an event whose beginning was not read.
type Fragment int

const (
	// KeepFragment makes an event of it, so that no line is lost.
	KeepFragment Fragment = iota
	// ReportFragment keeps it too, and sets Start.Split. To tell, it waits for bytes that are not indexed yet.
	ReportFragment
	// DropFragment leaves it out, so that every event is whole.
	DropFragment
)

// Start is where a stream was taken up.
type Start struct {
	Offset uint64
	// MidFile says that bytes before Offset were shipped, and have not been read.
	MidFile bool
	// Split says that an event may be cut in two at Offset. ReportFragment sets it, and so does KeepFragment where events interleave.
	Split bool
	// Exact says that reading back has shown how each event goes on that was open at Offset.
	Exact bool
	// Header is the one that applies at Offset, if the caller could find it.
	Header *Header

	// earlier, if set, has the chunks to regroup first.
	earlier *lookBack
	// fragments is set if a writer's first event may be one to drop.
	fragments *fragments
	// doubts is set if a writer's first line may go on with a document that stays in the index.
	doubts *doubts
	// past, if set, has the lead that the stream's state keeps for whoever next begins here.
	past *Past
}

// MidFile says whether the agent has shipped bytes of the stream before this chunk.
func MidFile(c *chunkpb.Chunk) bool { return c.Offset != c.Skipped }

// Start finds where the stream begins. If this chunk does not tell, it gives false, and the next one should be tried.
func (j StartPolicy) Start(format Format, c *chunkpb.Chunk) (start Start, found bool, err error) {
	past := new(Past)
	if j.Past != nil {
		past, err = j.Past()
	}
	if err != nil {
		return Start{}, false, err
	}
	if j.Fragment != ReportFragment && format.ReadsBack(c) {
		start, err = j.readBack(format, c, cmp.Or(past, new(Past)))
		return start, err == nil, err
	}
	hidden := uint64(0)
	if past == nil && j.Fragment == DropFragment && mayEndSecret(format, c) {
		hidden = uint64(format.Charset.FirstLineEnd(c.Data))
		if hidden == 0 {
			return Start{}, false, nil
		}
	}
	if hidden == 0 && !MidFile(c) && !j.continues(format, c, past) {
		return Start{Offset: c.Offset}, true, nil
	}
	start = Start{MidFile: true}
	from := c.Offset
	if past.Resume() > 0 && format.Adjacent() {
		start.past = past
		from = max(from, past.Resume())
	}
	covered, err := j.covered(format, from)
	if err != nil {
		return Start{}, false, err
	}
	if start.past != nil && from == past.Resume() {
		covered = max(covered, from)
	}
	start.Offset = max(covered, c.Offset+hidden)
	end := c.Offset + uint64(len(c.Data))
	rest := c.Data[min(start.Offset, end)-c.Offset:]
	switch {
	case j.Fragment == ReportFragment && !format.Adjacent():
		start.Split = true // Interleaved events have no clean place to begin.
	case j.Fragment == ReportFragment:
		skip, begins := firstEvent(format, rest, true)
		start.Split = skip > 0 || !begins && format.Charset.FirstLineEnd(rest) > 0
		return start, covered < end, nil
	case j.Fragment == DropFragment && format.wrapped():
		start.fragments = newFragments(start.Offset, map[string]bool{})
	case j.Fragment == DropFragment:
		skip, begins := firstEvent(format, rest, covered > 0)
		if begins && (covered == 0 || skip > 0) {
			skip += restOfMessage(format, rest[skip:])
		}
		start.Offset += uint64(skip)
		return start, begins && covered <= end, nil
	}
	return start, true, nil
}

// continues says whether a stream's first chunk begins with a fragment.
func (j StartPolicy) continues(format Format, c *chunkpb.Chunk, past *Past) bool {
	if past != nil {
		return past.Resume() > 0
	}
	if _, named := format.Predecessor(c); !named || j.Fragment != DropFragment || format.Starts == nil {
		return false
	}
	line := c.Data[:format.Charset.FirstLineEnd(c.Data)]
	text, none := new(Decoder).text(format, line), func() []byte { return nil }
	return format.Container || !blank(text) && !format.Starts(text, none, nil) && format.Rotation.InTrace(text, none)
}

func (j StartPolicy) covered(format Format, offset uint64) (uint64, error) {
	switch {
	case j.Covered == nil || !format.Adjacent() || offset == 0:
		return 0, nil
	case j.Fragment == DropFragment:
		// One byte earlier, the answer also shows a document that ends just where the chunk begins.
		return j.Covered(offset - 1)
	}
	return j.Covered(offset)
}

// unsureBytes is how far into a stream of wrapped lines a fragment is looked for.
const unsureBytes = 1 << 20

// fragments finds those of which reading back has not found the beginning. Writers interleave,
// so no one offset parts fragments from whole events, and each is judged once it is regrouped.
type fragments struct {
	start uint64
	// sure has the writers whose next event is no fragment.
	sure    map[string]bool
	dropped map[uint64]bool
}

func newFragments(start uint64, sure map[string]bool) *fragments {
	return &fragments{start, sure, map[uint64]bool{}}
}

// Dropped says whether the event at an offset has been left out for seeming a writer's fragment.
func (s *Start) Dropped(offset uint64) bool { return s.fragments != nil && s.fragments.dropped[offset] }

func (s *fragments) drops(format Format, span *Span, decoder *Decoder) bool {
	if span.Home != nil || span.Offset > s.start+unsureBytes {
		return false
	}
	writer := decoder.Writer(format, span.Raw)
	if s.sure[writer] || decoder.Decode(format, span) == nil {
		return false
	}
	s.sure[writer] = (span.Part == 0 || format.Starts == nil) && decoder.seemsToBegin(format, span.Raw)
	if !s.sure[writer] {
		s.dropped[span.Offset] = true
	}
	return !s.sure[writer]
}
