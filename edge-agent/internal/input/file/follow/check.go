package follow

import (
	"bytes"
	"errors"
	"slices"
	"time"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/content"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/identity"
	"github.com/tailrace-logs/tailrace/internal/format/charset"
)

const retryEvery = 2 * time.Second

var (
	errGone     = errors.New("the file is gone")
	errReplaced = errors.New("the file was truncated or replaced")

	// unmarked is an encoding that no byte order mark names.
	unmarked, _ = charset.Lookup("latin1")
)

// check opens a stream's file if need be, and makes sure that it still holds the stream.
func (t *Tailer) check(s *stream) error {
	if s.gone() {
		return errGone
	}
	opened := s.file == nil
	if opened {
		if err := t.reopen(s); err != nil {
			return err
		}
	} else if err := s.file.Refresh(); err != nil {
		return t.fail(s, err)
	}
	if s.file.Deleted && s.Missing == 0 {
		t.miss(s)
	}
	if !opened && s.file.Stamp == s.Stamp {
		return nil
	}
	if s.file.Birth != s.Birth && s.file.Birth != 0 && s.Birth != 0 {
		return t.fail(s, content.ErrDiffers)
	}
	tail, seen := s.file.Tail(), s.Seen // the new mark first, so that the old ones vouch for it
	if s.Archive {
		seen = content.Mark{}
	}
	if err := s.file.Holds(s.Head, s.Acked, s.Sent, seen); err != nil {
		return t.fail(s, err)
	}
	return t.measure(s, tail)
}

// mayHaveChanged is false for an open file whose change was measured in this very turn.
func (t *Tailer) mayHaveChanged(s *stream) bool { return !t.hurried && s.changedAt != t.now.UnixNano() }

func (t *Tailer) reopen(s *stream) error {
	file, err := content.Open(s.Location)
	switch {
	case err == nil && file.ID == s.File:
		t.hold(s, file)
		return nil
	case err == nil:
		file.Close()
	case !identity.IsAbsent(err) && holds(s.Location, s.File):
		return t.fail(s, err)
	}
	t.miss(s)
	return errGone
}

// measure records what a file that holds the stream looks like now.
func (t *Tailer) measure(s *stream, tail content.Mark) error {
	if s.Head.Len < content.Window {
		head, first, err := s.file.Head()
		if err == nil {
			err = s.file.Holds(s.Head) // it may have been truncated this moment
		}
		if err != nil {
			return t.fail(s, err)
		}
		line := first[:bytes.IndexByte(first, '\n')+1]
		s.firstLine = content.MarkOf(line, int64(len(line)))
		if head.End > s.Head.End {
			s.Head = head
			if marked := unmarked.Resolve(first); marked != unmarked {
				s.Encoding = marked.Name()
			}
			t.changed(s, saveAll)
		}
	}
	if s.err = nil; s.file.Stamp != s.Stamp {
		s.Stamp, s.changedAt, s.Drained = s.file.Stamp, t.now.UnixNano(), false
		if s.Archive = s.file.IsArchive(); !s.Archive {
			if s.Seen = tail; !s.Copy || s.Size > s.Length {
				s.Length = s.Size
			}
		}
		t.changed(s, saveProgress)
	}
	return nil
}

// fail parts a stream from a file that holds other bytes, and otherwise tries again later.
func (t *Tailer) fail(s *stream, err error) error {
	t.release(s)
	if errors.Is(err, content.ErrDiffers) || errors.Is(err, content.ErrShort) {
		t.bind(s, noFile)
		t.miss(s)
		// What the file holds now is a new stream.
		t.scanner.Recheck(s.Path)
		t.scanner.Recheck(s.Location)
		return errReplaced
	}
	if s.err == nil && !errors.Is(err, content.ErrIncomplete) {
		t.warnUnread(s.Location, err)
	}
	s.err, s.Drained = err, false
	t.wake(s, retryEvery)
	return err
}

// noteOwn keeps the agent from shipping its own log.
func (t *Tailer) noteOwn(s *stream) {
	own := slices.Contains(t.own, s.File)
	if own != s.Own && (own || (t.own != nil && s.Location == s.Home)) {
		s.Own = own
		t.changed(s, saveAll)
	}
}
