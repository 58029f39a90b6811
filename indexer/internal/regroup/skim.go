package regroup

import (
	"bytes"
	"context"
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

// Sieve tells the lines that a reader is looking for. An event with no such line need not be regrouped.
type Sieve interface {
	// Places is called first for each chunk. It gives an offset in each line that may be wanted, in order, if it
	// can tell from the bytes. Bytes that are not UTF-8 are sure to agree with their text only in ASCII.
	Places(data []byte, isUTF8 bool) (places []int, known bool)
	// Wants judges one decoded line.
	Wants(line []byte) bool
}

// leastStretch is about the bytes that take as long to regroup as to pass over.
const leastStretch = 512

// Skim is Feed for a caller that has no Index, and wants only the events with a line that the sieve wants.
// It writes those just as Feed would, and few of the others.
func (f *Feeder[B]) Skim(ctx context.Context, in *Input[B], c *chunkpb.Chunk, sieve Sieve) (fresh uint64, err error) {
	if err := f.bind(in, c); err != nil {
		return 0, err
	}
	if err := f.join(ctx, in, c); err != nil || in.State == nil {
		return 0, err
	}
	before := in.State.Next()
	_, format := f.Describe(in.Binding)
	s := skimmers.Get().(*skimmer)
	defer skimmers.Put(s)
	for from, to := range s.stretches(format, c.Data, sieve) {
		if c.Offset+uint64(from) <= in.State.Next() {
			continue
		}
		start := chunkpb.Chunk{Stream: c.Stream, Origin: c.Origin, Offset: c.Offset, ReadTime: c.ReadTime, Data: c.Data[:from]}
		if _, err := f.Feed(ctx, in, &start); err != nil {
			return 0, err
		}
		// The event that is open now is ended by the line at the stretch's end, as it would have been by that at its start.
		in.State.next = c.Offset + uint64(to)
	}
	_, err = f.Feed(ctx, in, c)
	return min(uint64(len(c.Data)), in.State.Next()-before), err
}

// skimmable says that a line can show by itself that it begins an event, and that no event needs an earlier one.
// Where rules redact, the text that is searched is not the text of the lines.
func (f Format) skimmable() bool {
	if f.container() && strings.Contains(f.Charset.Name(), "+") { // A runtime ends its lines in LF.
		return false
	}
	return f.Envelope == nil && f.Correlation == nil && f.IsHeader == nil && !f.HoldPartial && (f.Starts != nil || f.Ends == nil)
}

// skimmer finds the parts of one chunk that need not be regrouped. Its offsets are in content, unless they say otherwise.
type skimmer struct {
	// content is the chunk's whole lines as their application wrote them, and format reads it.
	content []byte
	format  Format
	// needed has the starts of the lines that must be regrouped.
	needed []int

	// A container's content is unwrapped. Each of its lines begins at one of lineStarts, and at that one of inChunk.
	unwrapped           []byte
	lineStarts, inChunk []int
	decoder             Decoder
}

var skimmers = sync.Pool{New: func() any { return new(skimmer) }}

// stretches gives runs of whole events in data that have no wanted line, and on which no other event depends.
func (s *skimmer) stretches(format Format, data []byte, sieve Sieve) iter.Seq2[int, int] {
	return func(yield func(from, to int) bool) {
		if len(data) < leastStretch || !format.skimmable() {
			return
		}
		s.content = data[:format.Charset.LastLineEnd(data)]
		s.format = Format{Rules: &Rules{Starts: format.Starts, MaxEventSize: format.MaxEventSize}, Charset: format.Charset}
		s.needed = append(s.needed[:0], 0) // The first line may be the rest of one.
		inChunk := func(offset int) int { return offset }
		if format.container() {
			s.unwrap()
			inChunk = s.wrappedOffset
		}
		s.markWanted(sieve)
		s.needed = append(s.needed, len(s.content))
		slices.Sort(s.needed)
		for i, to := range s.needed[1:] {
			first, last := s.wholeEvents(s.needed[i], to)
			if first < last && !yield(inChunk(first), inChunk(last)) {
				return
			}
		}
	}
}

// unwrap joins a container's pieces. A line is needed wherever stdout and stderr take turns, so that a stretch lies in one lane.
func (s *skimmer) unwrap() {
	const unknown = "?"
	data, limit := s.content, s.format.MaxEventSize
	s.unwrapped, s.lineStarts, s.inChunk = s.unwrapped[:0], append(s.lineStarts[:0], 0), append(s.inChunk[:0], 0)
	lineStart, inChunk, lane := 0, 0, unknown
	for start, end := 0, 0; start < len(data); start = end {
		end += bytes.IndexByte(data[start:], '\n') + 1
		p := s.decoder.piece(data[start:end])
		if p.stream != lane || end-inChunk > limit {
			s.needed = append(s.needed, lineStart)
		}
		lane = p.stream
		if start == 0 || end-start > limit { // The regrouper may have other bytes for this piece.
			lane = unknown
		}
		s.unwrapped = append(s.unwrapped, p.content...)
		if data[start] == '{' && bytes.IndexByte(p.content[:max(0, len(p.content)-1)], '\n') >= 0 {
			lineStart = 0 // JSON can put several lines into one piece, which no runtime does.
			break
		}
		if !p.partial {
			lineStart, inChunk = len(s.unwrapped), end
			s.lineStarts, s.inChunk = append(s.lineStarts, lineStart), append(s.inChunk, inChunk)
		}
	}
	s.content = s.unwrapped[:lineStart]
}

func (s *skimmer) wrappedOffset(lineStart int) int {
	line, _ := slices.BinarySearch(s.lineStarts, lineStart)
	return s.inChunk[line]
}

// markWanted also takes a line that is too long for one event, since each of its parts is searched alone.
func (s *skimmer) markWanted(sieve Sieve) {
	charset := s.format.Charset
	judge := func(start int) (end int) {
		line := s.lineAt(start)
		if len(line) > s.format.MaxEventSize || sieve.Wants(s.decoder.text(s.format, line)) {
			s.needed = append(s.needed, start)
		}
		return start + len(line)
	}
	next := 0
	places, known := sieve.Places(s.content, strings.HasPrefix(charset.Name(), "utf-8"))
	// ISO-2022 may shift between character sets inside a word.
	if !known || charset.Unit() > 1 || strings.HasPrefix(charset.Name(), "iso-2022") {
		for next < len(s.content) {
			next = judge(next)
		}
	}
	for _, place := range places {
		if place >= next {
			next = judge(next + charset.LastLineEnd(s.content[next:place]))
		}
	}
}

func (s *skimmer) lineAt(start int) []byte {
	return s.content[start : start+s.format.Charset.FirstLineEnd(s.content[start:])]
}

// wholeEvents gives the first and the last line between two needed ones that surely begin events, or else two equal offsets.
func (s *skimmer) wholeEvents(after, before int) (first, last int) {
	if before > len(s.content) || before-after < leastStretch {
		return 0, 0
	}
	first = after
	for tries := 0; first == after || !s.surelyStarts(first); tries++ {
		first += len(s.lineAt(first))
		if first == before || tries == MostLines {
			return 0, 0
		}
	}
	charset := s.format.Charset
	for last = before; last == before || !s.surelyStarts(last); {
		last = first + charset.LastLineEnd(s.content[first:last-charset.Unit()])
	}
	return first, last
}

// surelyStarts says that the rules take a line for the start of an event without asking what came before it.
func (s *skimmer) surelyStarts(start int) bool {
	line, starts := s.lineAt(start), s.format.Starts
	if starts == nil || len(line) > s.format.MaxEventSize {
		return starts == nil
	}
	text, asked := s.decoder.text(s.format, line), false
	previous := func() []byte {
		asked = true
		return nil
	}
	open := func() ([]byte, int) { return previous(), 0 }
	return starts(text, previous, open) && starts(text, previous, nil) && !asked
}
