package regroup

import (
	"bytes"
	"context"
	"strings"

	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

// Where events interleave, no offset need lie between two of them. So a reader that begins in the middle of such a stream
// first regroups some of what came before. The events that are then open take the rest of their lines as they did for the
// indexer, and are not given out: the reader gives just the events that begin from its start on.

const (
	// leastReadBack is how far back a container's log is read in any case.
	leastReadBack = 1 << 20
	// mostReadBack is where the search for the beginnings of the open events is given up.
	mostReadBack = 16 << 20
)

// Earlier passes the chunks of a stream that come before the one in hand to visit, the latest first, until that gives false.
type Earlier func(visit func(c *chunkpb.Chunk, record int64) (more bool)) error

// EarlierIn reads them from the records before one in a partition. It gives nil if there is no reader.
func EarlierIn(ctx context.Context, reader source.BackReader, p source.Partition, record int64, stream chunk.StreamID) Earlier {
	if reader == nil {
		return nil
	}
	return func(visit func(*chunkpb.Chunk, int64) bool) error {
		var c chunkpb.Chunk
		return reader.ReadBack(ctx, p, record, stream, func(r source.Record) bool { return chunk.Decode(r.Value, &c) != nil || visit(&c, r.Offset) })
	}
}

// lookBack finds how much of what came before a chunk decides the events in it.
type lookBack struct {
	format  Format
	decoder Decoder
	// start and time are the chunk's offset and the time of its first record.
	start uint64
	time  int64

	// chunks are those read, the latest first. They hold the bytes from from to start.
	chunks  []*chunkpb.Chunk
	records []int64
	from    uint64
	// begun has the writers that may have an event open at start, and says of each whether one has been seen to begin.
	begun map[string]bool
	// farEnough says that no writer who is first met further back is to be considered.
	farEnough bool
	// whole says that nothing came before from.
	whole bool
}

// ReadsBack says whether a reader that meets the stream at this chunk needs Past.Earlier.
// A correlated group may wait for any number of bytes, so reading back would not find it.
func (f Format) ReadsBack(c *chunkpb.Chunk) bool {
	return MidFile(c) && f.wrapped() && f.Correlation == nil
}

// readBack is Start for a stream whose events interleave.
func (j StartPolicy) readBack(format Format, c *chunkpb.Chunk, past *Past) (Start, error) {
	start := Start{Offset: c.Offset, MidFile: true}
	if past.Rules != nil {
		former := Format{past.Rules, format.Charset}
		if former.framing() != format.framing() {
			start.Split = true
			return start, nil
		}
		format = former
	}
	b := &lookBack{format: format, start: c.Offset, from: c.Offset, begun: map[string]bool{}}
	for line := range bytes.Lines(c.Data) {
		b.time = b.decoder.unwrap(format, line).Time
		if b.time != 0 || format.Envelope == nil {
			break
		}
	}
	if j.Thorough && format.Envelope == nil {
		b.begun["stdout"], b.begun["stderr"] = false, false
	}
	if past.Earlier != nil {
		if err := past.Earlier(b.take); err != nil {
			return Start{}, err
		}
		start.earlier = b
	}
	start.Exact = b.whole || b.allBegun() && (b.farEnough && format.Envelope != nil || b.begun["stdout"] && b.begun["stderr"])
	if start.Exact {
		return start, nil
	}
	// The events of the writers that were not met can only be judged by their first lines.
	sure := map[string]bool{}
	for _, earlier := range b.chunks {
		for line := range bytes.Lines(earlier.Data) {
			sure[b.decoder.Writer(format, line)] = true
		}
	}
	if j.Fragment == DropFragment {
		start.fragments = newFragments(start.Offset, sure)
	} else {
		start.Split = b.hasFragment(c, sure)
		start.doubts = newDoubts(b.begun)
	}
	return start, nil
}

// take is the visitor for Earlier.
func (b *lookBack) take(c *chunkpb.Chunk, record int64) (more bool) {
	switch {
	case c.Offset >= b.from:
		return true // It has been sent again.
	case c.Offset+uint64(len(c.Data)) < b.from:
		return false
	}
	data := bytes.Clone(c.Data[:b.from-c.Offset])
	b.chunks = append(b.chunks, &chunkpb.Chunk{Offset: c.Offset, Data: data, ReadTime: c.ReadTime})
	b.records = append(b.records, record)
	b.from = c.Offset
	b.scan(data)
	if !MidFile(c) {
		_, continues := b.format.Predecessor(c)
		b.whole = !continues
		return false
	}
	return b.start-b.from < mostReadBack && (!b.farEnough || !b.allBegun())
}

func (b *lookBack) allBegun() bool {
	for _, begun := range b.begun {
		if !begun {
			return false
		}
	}
	return true
}

// scan notes who has written the earliest bytes so far.
func (b *lookBack) scan(data []byte) {
	least, paused := uint64(leastReadBack), false
	if b.format.Envelope != nil {
		least = maxDistance
	}
	for line := range bytes.Lines(data) {
		r := b.decoder.unwrap(b.format, line)
		if r.Time == 0 && b.format.Envelope != nil {
			continue // The chunk begins inside this record.
		}
		paused = paused || b.time-r.Time > maxPause.Milliseconds()
		if begun, met := b.begun[string(r.Writer)]; !begun && (met || !b.farEnough) {
			writer := string(r.Writer)
			b.begun[writer] = b.decoder.seemsToBegin(b.format, line)
		}
	}
	b.farEnough = b.farEnough || paused || b.start-b.from > least
}

// hasFragment says whether the first line in the chunk of any writer that is not sure seems to go on with an event.
func (b *lookBack) hasFragment(c *chunkpb.Chunk, sure map[string]bool) bool {
	for line := range bytes.Lines(c.Data) {
		writer := b.decoder.Writer(b.format, line)
		if !sure[writer] && line[len(line)-1] == '\n' && !b.decoder.seemsToBegin(b.format, line) {
			return true
		}
		sure[writer] = true
	}
	return false
}

// seemsToBegin judges the first of some wrapped lines without knowing what its writer wrote before.
func (d *Decoder) seemsToBegin(format Format, raw []byte) bool {
	if format.Envelope != nil && d.unwrap(format, raw).Time == 0 {
		return false
	}
	if format.Starts == nil {
		return true
	}
	first, _, _ := bytes.Cut(d.text(format, raw), []byte("\n"))
	return format.Starts(first, constant(nil), nil)
}

// isEarly says whether a document began before the stream's start, and so is known only from reading back.
func (s *Stream) isEarly(d *document) bool { return d != nil && d.Home == nil && d.Offset < s.start }

// hasEarly says whether such a document is open.
func (s *Stream) hasEarly() bool { return s.Settled() < s.start }

// ReadsBack is Format.ReadsBack for the rules that have made the state. The stream's documents may then have lines on both sides of a seam.
func (s *Stream) ReadsBack() bool {
	return s.framing != "" && !strings.Contains(s.framing, correlating)
}

// lineOfFormer takes a line that the former rules have put into an early document, and says whether it was one.
// Such a document stays in the index as those rules made it, so they must say where it ends.
func (r *regrouper) lineOfFormer(lane *lane, d *document, cut bool) bool {
	s, own := r.stream, r.format
	if !s.isEarly(d) && !s.isEarly(lane.current) {
		return false
	}
	text := r.decoder.text(own, d.Raw)
	r.format.Rules = own.former
	r.previousFormat = r.format
	taken := s.isEarly(d) || r.continues(lane, text)
	if own.former.Tentative {
		r.format = own
		s.misjoined = s.misjoined || taken || r.continues(lane, text)
		r.format.Rules = own.former
	}
	if taken {
		r.line(lane, d, cut)
	} else {
		r.endEvent(lane)
	}
	r.format, r.previousFormat = own, own
	return taken
}
