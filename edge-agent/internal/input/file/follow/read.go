package follow

import (
	"errors"
	"io"
	"time"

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

// read gives a stream's next chunk, in buffer, which has room for limit bytes and a mark's.
func (t *Tailer) read(s *stream, buffer []byte, limit int) (piece, bool) {
	r, err := t.readRun(s, buffer, limit)
	if err != nil {
		t.failRead(s, err)
		return piece{}, false
	}
	lines := s.charset().LastLineEnd(r.text)
	if r.zeros && lines == 0 {
		switch next, found := t.pastZeros(s, len(r.text)); {
		case found && len(r.text) == 0:
			s.Skipped += next - s.Acked.End
			s.Acked = content.Mark{End: next}
			t.changed(s, saveProgress)
			t.enqueue(s)
			return piece{}, false
		case found:
			return t.cut(s, r, len(r.text), piece{more: true, beforeHole: true}), true
		}
	}
	whole := r.atEnd && !r.zeros || (r.zeros && lines == 0 && t.endsAt(s, len(r.text)))
	switch {
	case whole && !r.growing && t.isOver(s):
		return t.end(s, r)
	case lines > 0:
		last := whole && lines == len(r.text) && !r.growing && !s.source.CloseAtEOF
		return t.cut(s, r, lines, piece{more: !r.atEnd && !r.zeros, last: last}), true
	case !r.atEnd && !r.zeros:
		return t.cut(s, r, len(r.text), piece{more: true}), true
	}
	return t.lastLine(s, r)
}

func (t *Tailer) readRun(s *stream, buffer []byte, limit int) (run, error) {
	before, unit := int(s.Acked.Len), s.charset().Unit()
	r, size := run{}, limit-limit%unit
	if rest := max(0, s.Size-s.Acked.End); !s.file.IsArchive() && rest <= int64(size) {
		size, r.atEnd = int(rest), true
	}
	n, err := s.file.ReadAt(buffer[:before+size], s.Acked.Start())
	switch {
	case err == nil:
	case errors.Is(err, content.ErrIncomplete) && !s.fromSpool:
		r.atEnd, r.growing = true, true
	case errors.Is(err, content.ErrDamaged):
		t.warnUnread(s.Location, err)
		fallthrough
	case errors.Is(err, content.ErrIncomplete) || (errors.Is(err, io.EOF) && s.file.IsArchive()):
		r.atEnd = true
	case errors.Is(err, io.EOF):
		return r, errShrunk
	default:
		return r, err
	}
	// The file may have been truncated and written again since it was checked.
	for _, mark := range []content.Mark{s.Head, s.Acked, s.Sent} {
		if n < before || mark.Contradicts(buffer[:n], s.Acked.Start()) {
			return r, content.ErrDiffers
		}
	}
	raw := buffer[before:n]
	raw = raw[:len(raw)-len(raw)%unit]
	if r.text = content.Written(raw, r.atEnd, unit); s.Acked.End == 0 && len(raw) > 0 && raw[0] == 0 && raw[unit-1] == 0 {
		r.text = raw[:0] // what a truncation leaves before a writer that does not append
	}
	r.known, r.zeros = buffer[:before+len(r.text)], len(r.text) < len(raw)
	s.Length = max(s.Length, s.Acked.End+int64(len(r.text)))
	return r, nil
}

var errShrunk = errors.New("the file shrank while it was read")

func (t *Tailer) failRead(s *stream, err error) {
	switch {
	case s.fromSpool:
		t.loseSpool(s, err)
	case errors.Is(err, errShrunk):
		_ = t.check(s)
		t.wake(s, 0)
	default:
		_ = t.fail(s, err)
	}
}

// isOver says whether no writer will add to the file.
func (t *Tailer) isOver(s *stream) bool {
	return s.Copy || s.file.IsArchive() || (s.source.CloseAtEOF && t.isQuiet(s))
}

func (t *Tailer) isQuiet(s *stream) bool { return t.hurried || t.since(s.changedAt) >= quietAfter }

// pastZeros gives the offset of the text after the zeros that follow so many bytes of text.
// Zeros may be text that has not arrived yet, so it first waits.
func (t *Tailer) pastZeros(s *stream, text int) (next int64, found bool) {
	at := s.Acked.End + int64(text)
	if s.zerosAt == 0 {
		s.zerosAt = t.now.Add(zerosAfter).UnixNano()
	}
	if t.since(s.zerosAt) < 0 && !t.isOver(s) && !t.hurried && at >= s.Head.Start() {
		return 0, false
	}
	next, err := s.file.SkipZeros(at)
	if err != nil {
		s.zerosAt = t.now.Add(zerosEvery).UnixNano()
		if errors.Is(err, io.EOF) && (!s.Copy || s.Length <= s.Size) {
			s.Length = at
		}
		return 0, false
	}
	next -= next % int64(s.charset().Unit())
	return next, next > at
}

// endsAt says whether only zeros were found after so many bytes of text.
func (t *Tailer) endsAt(s *stream, text int) bool {
	return t.isOver(s) || s.Length == s.Acked.End+int64(text)
}

// end sends the rest of a file that is over.
func (t *Tailer) end(s *stream, r run) (piece, bool) {
	end := s.Acked.End + int64(len(r.text))
	if lost := s.Length - max(end, s.PartialEnd); lost >= int64(s.charset().Unit()) {
		t.lose(s, lost)
	}
	s.Length = end
	if len(r.text) == 0 && !s.needsEnd() || (s.Sent.End < s.PartialEnd && end == s.PartialEnd) {
		t.drain(s)
		return piece{}, false
	}
	return t.cut(s, r, len(r.text), piece{final: true, last: true}), true
}

// lastLine deals with a file that has no further whole line.
func (t *Tailer) lastLine(s *stream, r run) (piece, bool) {
	unsent := !r.growing && s.Acked.End+int64(len(r.text)) > s.delivered()
	switch {
	case unsent && t.isQuiet(s):
		return t.cut(s, r, len(r.text), piece{partial: true, last: !r.zeros}), true
	case r.growing || (!unsent && !r.zeros && !s.source.CloseAtEOF):
		t.drain(s)
	case !t.hurried: // text can also replace zeros with no change of size or time
		t.wake(s, tendEvery/2)
	}
	return piece{}, false
}

// cut completes a piece of so many bytes of a run, and notes that Kafka may have them.
func (t *Tailer) cut(s *stream, r run, size int, p piece) piece {
	p.stream, p.id, p.stamp, p.offset, p.data = s, s.ID, s.Stamp, s.Acked.End, r.text[:size]
	p.end = content.MarkOf(r.known[:len(r.known)-len(r.text)+size], p.offset+int64(size))
	if p.end.End > s.Sent.End {
		s.Sent = p.end
	}
	t.changed(s, saveProgress)
	return p
}

// acknowledge moves the checkpoint.
func (t *Tailer) acknowledge(p *piece) {
	s := p.stream
	if s.flying = false; s.ID != p.id { // it was rewound
		t.enqueue(s)
		return
	}
	t.sentBytes += uint64(len(p.data))
	switch {
	case p.partial:
		s.PartialEnd = p.end.End
	case len(p.data) > 0:
		if s.Acked, s.Skipped = p.end, 0; !p.beforeHole {
			s.zerosAt = 0
		}
	}
	s.Ended = p.final
	t.changed(s, saveProgress)
	if !s.hasSpool() && !s.fromSpool {
		t.dropSpool(s)
	}
	switch {
	case p.last && p.stamp == s.Stamp:
		t.drain(s)
	case p.more:
		t.enqueue(s)
	default:
		t.wake(s, 0) // not at once, so that a busy file gathers a poll's worth
	}
}

// drain notes that there is nothing to do until the file changes.
func (t *Tailer) drain(s *stream) {
	s.Drained = true
	t.changed(s, saveProgress)
	if s.fromSpool {
		t.dropSpool(s)
	}
	if s.file != nil && s.Missing == 0 && t.isOver(s) || s.fromSpool {
		t.release(s)
	}
	if s.Missing != 0 {
		t.wake(s, 0)
	}
}
