package follow

import (
	"errors"
	"io"
	"time"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/content"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/identity"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
)

const (
	// quietAfter is how long a last line may lack its newline before it is sent anyway.
	quietAfter = 2 * time.Second
	// zerosAfter is how long text may take to fill the zeros before later text.
	zerosAfter = 5 * time.Second
	// zerosEvery is how often zeros that reach to the end are searched again.
	zerosEvery = time.Minute
)

// reader owns a stream's position: it decides where each chunk is cut, and moves the checkpoint when Kafka has it.
type reader struct{ *follower }

// piece is a chunk on its way, and what its acknowledgement means.
type piece struct {
	stream         *stream
	id             chunk.StreamID
	offset         int64
	data           []byte
	end            content.Mark
	stamp          identity.Stamp // of the file when it was read
	partial, final bool
	more           bool // there are further bytes to read at once
	beforeHole     bool // the zeros after it have been waited for
	placed         bool // its stream was given a partition for it
	last           bool // nothing is left until the file changes
}

// run is the bytes after a checkpoint.
type run struct {
	known   []byte // the bytes under the checkpoint's mark, then text
	text    []byte
	zeros   bool // follow text
	atEnd   bool // the file has no more than was read
	growing bool // it is an archive that is still being written
}

// next gives a stream's next chunk, in buffer, which has room for limit bytes and those under a mark.
func (r *reader) next(s *stream, buffer []byte, limit int) (piece, bool) {
	var err error
	switch {
	case s.gone() && !s.hasSpool():
		return r.finalChunk(s)
	case s.gone():
		err = r.rescuer.open(s)
	default:
		err = r.tracker.checkIfStale(s)
	}
	if err != nil {
		return piece{}, false
	}
	r.descriptors.noteUnpacking(s)
	return r.read(s, buffer, limit)
}

// finalChunk is the final chunk of a stream that was given up.
func (r *reader) finalChunk(s *stream) (piece, bool) {
	if s.search != givenUp || !s.needsEnd() {
		s.Drained = s.search == givenUp
		r.ledger.changed(s, saveProgress)
		r.timers.wake(s, 0)
		return piece{}, false
	}
	return piece{stream: s, id: s.ID, offset: max(s.Sent.End, s.Acked.End), stamp: s.Stamp, final: true, last: true}, true
}

func (r *reader) read(s *stream, buffer []byte, limit int) (piece, bool) {
	r.tracker.settleCharset(s)
	got, err := r.readRun(s, buffer, limit)
	if err != nil {
		r.failRead(s, err)
		return piece{}, false
	}
	if mayGoOn := r.keepEventWhole(s, &got); !mayGoOn {
		return piece{}, false
	}
	lines := s.charset().LastLineEnd(got.text)
	if got.zeros && lines == 0 {
		next, found := r.pastZeros(s, len(got.text))
		switch {
		case found && len(got.text) == 0:
			s.Skipped += next - s.Acked.End
			s.Acked = content.Mark{End: next}
			r.ledger.changed(s, saveProgress)
			r.sender.enqueue(s)
			return piece{}, false
		case found:
			return r.cut(s, got, len(got.text), piece{more: true, beforeHole: true}), true
		}
	}
	whole := (got.atEnd && !got.zeros) || (got.zeros && lines == 0 && r.endsAt(s, len(got.text)))
	switch {
	case whole && !got.growing && r.isOver(s) && !r.replacements.mayContinue(s):
		return r.end(s, got)
	case lines > 0:
		last := whole && lines == len(got.text) && !got.growing && !s.source.CloseAtEOF
		return r.cut(s, got, lines, piece{more: !got.atEnd && !got.zeros, last: last}), true
	case !got.atEnd && !got.zeros: // The line is longer than a chunk, so this part of it goes now.
		return r.cut(s, got, len(got.text), piece{more: true}), true
	}
	return r.lastLine(s, got)
}

func (r *reader) readRun(s *stream, buffer []byte, limit int) (run, error) {
	before, unit := int(s.Acked.Len), s.charset().Unit()
	got, size := run{}, limit-limit%unit
	if rest := max(0, s.Size-s.Acked.End); !s.file.IsArchive() && rest <= int64(size) {
		size = int(rest)
		got.atEnd = true
	}
	n, err := s.file.ReadAt(buffer[:before+size], s.Acked.Start())
	switch {
	case err == nil:
	case errors.Is(err, content.ErrIncomplete) && !s.readsSpool():
		got.atEnd, got.growing = true, true
	case errors.Is(err, content.ErrDamaged):
		r.warnings.unread(s.Location, err)
		fallthrough
	case errors.Is(err, content.ErrIncomplete) || (errors.Is(err, io.EOF) && s.file.IsArchive()):
		got.atEnd = true
	case errors.Is(err, io.EOF):
		return got, errShrunk
	default:
		return got, err
	}
	// The file may have been truncated and written again since it was checked.
	for _, mark := range []content.Mark{s.Head, s.Acked, s.Sent} {
		if n < before || mark.Contradicts(buffer[:n], s.Acked.Start()) {
			return got, content.ErrDiffers
		}
	}
	raw := buffer[before:n]
	raw = raw[:len(raw)-len(raw)%unit]
	got.text = content.WrittenLines(raw, got.atEnd, s.charset())
	if s.Acked.End == 0 && len(raw) > 0 && raw[0] == 0 && raw[unit-1] == 0 {
		got.text = raw[:0] // a writer without O_APPEND leaves zeros at the start of a truncated file
	}
	got.known = buffer[:before+len(got.text)]
	got.zeros = len(got.text) < len(raw)
	s.Length = max(s.Length, s.Acked.End+int64(len(got.text)))
	return got, nil
}

var errShrunk = errors.New("the file shrank while it was read")

func (r *reader) failRead(s *stream, err error) {
	switch {
	case s.readsSpool():
		r.rescuer.fail(s, err)
	case errors.Is(err, errShrunk):
		_ = r.tracker.check(s)
		r.timers.wake(s, 0)
	default:
		_ = r.tracker.fail(s, err)
	}
}

// isOver says whether no writer will add to the file.
func (r *reader) isOver(s *stream) bool {
	return s.Copy || s.file.IsArchive() || (s.source.CloseAtEOF && r.isQuiet(s))
}

func (r *reader) isQuiet(s *stream) bool { return r.options.Once || r.since(s.changedAt) >= quietAfter }

// pastZeros gives the offset of the text after the zeros that follow so many bytes of text.
// Zeros may be text that has not arrived yet, so it finds nothing until zerosAfter has passed, and notes when to look again.
func (r *reader) pastZeros(s *stream, text int) (next int64, found bool) {
	at := s.Acked.End + int64(text)
	if s.zerosAt == 0 {
		s.zerosAt = r.now.Add(zerosAfter).UnixNano()
	}
	if r.since(s.zerosAt) < 0 && !r.isOver(s) && !r.options.Once && at >= s.Head.Start() {
		return 0, false
	}
	next, err := s.file.SkipZeros(at)
	if err != nil {
		s.zerosAt = r.now.Add(zerosEvery).UnixNano()
		if errors.Is(err, io.EOF) && (!s.Copy || s.Length <= s.Size) {
			s.Length = at
		}
		return 0, false
	}
	next -= next % int64(s.charset().Unit())
	return next, next > at
}

// endsAt says whether only zeros were found after so many bytes of text.
func (r *reader) endsAt(s *stream, text int) bool {
	return r.isOver(s) || s.Length == s.Acked.End+int64(text)
}

// end sends the rest of a file that is over.
func (r *reader) end(s *stream, got run) (piece, bool) {
	end := s.Acked.End + int64(len(got.text))
	if lost := s.Length - max(end, s.PartialEnd); lost >= int64(s.charset().Unit()) {
		r.lose(s, lost)
	}
	s.Length = end
	if (len(got.text) == 0 && !s.needsEnd()) || (s.Sent.End < s.PartialEnd && end == s.PartialEnd) {
		r.markDrained(s)
		return piece{}, false
	}
	return r.cut(s, got, len(got.text), piece{final: true, last: true}), true
}

// lastLine deals with a file that has no further whole line.
func (r *reader) lastLine(s *stream, got run) (piece, bool) {
	unsent := !got.growing && s.Acked.End+int64(len(got.text)) > s.delivered()
	switch {
	case unsent && r.isQuiet(s):
		return r.cut(s, got, len(got.text), piece{partial: true, last: !got.zeros}), true
	case got.growing || (!unsent && !got.zeros && !s.source.CloseAtEOF):
		r.markDrained(s)
	case !r.options.Once: // text can also replace zeros with no change of size or time
		r.timers.wake(s, tendEvery/2)
	}
	return piece{}, false
}

// cut completes a piece of so many bytes of a run, and notes that Kafka may have them.
func (r *reader) cut(s *stream, got run, size int, p piece) piece {
	p.stream = s
	p.id = s.ID
	p.stamp = s.Stamp
	p.offset = s.Acked.End
	p.data = got.text[:size]
	p.end = content.MarkOf(got.known[:len(got.known)-len(got.text)+size], p.offset+int64(size))
	if size > 0 {
		s.endsLine = s.charset().LastLineEnd(p.data) == size
	}
	if p.end.End > s.Sent.End {
		s.noteShipped(p.data, p.offset)
		s.Sent = p.end
	}
	r.ledger.changed(s, saveProgress)
	return p
}

// acknowledge moves the checkpoint.
func (r *reader) acknowledge(p *piece) {
	s := p.stream
	if s.ID != p.id { // it was rewound
		r.sender.enqueue(s)
		return
	}
	r.sentBytes += uint64(len(p.data))
	switch {
	case p.partial:
		s.PartialEnd = p.end.End
	case len(p.data) > 0:
		s.Acked = p.end
		s.Skipped = 0
		if s.Predecessor != nil {
			s.Predecessor = nil
			r.ledger.changed(s, saveAll)
		}
		if !p.beforeHole {
			s.zerosAt = 0
		}
	}
	s.Ended = p.final
	r.ledger.changed(s, saveProgress)
	if !s.hasSpool() && !s.readsSpool() {
		r.rescuer.drop(s)
	}
	switch {
	case p.last && p.stamp == s.Stamp:
		r.markDrained(s)
	case p.more:
		r.sender.enqueue(s)
	default:
		r.timers.wake(s, 0) // not at once, so that a busy file gathers a poll's worth
	}
}

// markDrained notes that there is nothing to do until the file changes.
func (r *reader) markDrained(s *stream) {
	s.Drained = true
	r.ledger.changed(s, saveProgress)
	if s.readsSpool() {
		r.rescuer.drop(s)
	}
	if s.readsSpool() || (s.file != nil && s.Missing == 0 && r.isOver(s)) {
		r.descriptors.release(s)
	}
	if s.Missing != 0 {
		r.timers.wake(s, 0)
	}
}

// skipTo moves the checkpoint of a stream that has sent nothing to the start of the line at offset.
func (r *reader) skipTo(s *stream, offset int64) error {
	start, err := s.file.LineStart(offset, 0, s.charset())
	if err != nil {
		return err
	}
	mark, err := s.file.MarkAt(start)
	if err != nil {
		return err
	}
	s.Acked, s.Sent = mark, mark
	s.Shipped = content.ChecksumFrom(start)
	s.Skipped = start
	s.PartialEnd = 0
	s.Drained = start == s.Size && !s.Archive
	r.ledger.changed(s, saveProgress)
	return nil
}

// rewind starts another stream at the start of the file.
func (r *reader) rewind(s *stream) {
	s.progress = progress{Stamp: s.Stamp, Length: s.Length, Seen: s.Seen}
	s.Old = false
	s.renew()
	r.ledger.changed(s, saveAll)
	r.sender.enqueue(s)
}

// lose counts bytes that can no longer be read.
func (r *reader) lose(s *stream, bytes int64) {
	if bytes <= 0 {
		return
	}
	r.store.AddLoss(s.Path, bytes, r.now)
	r.succession.supersede(s) // The next generation does not go on where this one stops.
	r.ledger.changed(s, saveProgress)
	if r.warnings.allow() {
		r.options.Log.Error("bytes left the disk before they could be shipped; keep rotated files for longer, or name their folder in rotated",
			zap.String("file", s.Path), zap.Int64("bytes", bytes))
	}
}
