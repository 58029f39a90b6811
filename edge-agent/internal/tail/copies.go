package tail

import (
	"errors"
	"time"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/content"
)

// wait is a reason for not reading a file that is no fault.
type wait string

func (w wait) Error() string { return string(w) }

const (
	waitMoved      wait = "it has just been moved"
	waitEmpty      wait = "it is named like a rotated copy, and is still empty"
	waitIncomplete wait = "it is an archive that is not completely written yet"
	waitOriginal   wait = "it is a copy of a file that is being read, and is read only once that is truncated or gone"
	waitRotating   wait = "its original is being rotated"
)

// matchCopy gives the stream that has lost its file and goes on in this one.
// Otherwise spare says that all of the file was sent as the start of a stream.
func (t *Tailer) matchCopy(a *arrival, file *content.File, originals []*stream) (match *stream, spare bool, err error) {
	if len(originals) == 0 {
		return nil, false, nil
	}
	known := a.original
	a.original = nil
	if head, _, err := file.Head(); errors.Is(err, content.ErrIncomplete) || (err == nil && head.Len == 0) {
		a.retryAt = time.Time{}
		return nil, false, map[bool]wait{true: waitEmpty, false: waitIncomplete}[err == nil]
	}
	var present []*stream
	for _, s := range originals {
		if errors.Is(file.Holds(s.Head), content.ErrDiffers) && s.gone() {
			continue
		}
		if !s.gone() {
			present = append(present, s)
			continue
		}
		switch err := continues(file, s); {
		case err == nil:
			s.Copy = true
			return s, false, nil
		case errors.Is(err, content.ErrIncomplete):
			s.awaited, a.retryAt = true, time.Time{}
			return nil, false, waitIncomplete
		case errors.Is(err, content.ErrShort):
			// The agent read on in the original after the copy was made.
			spare = spare || s == known || (file.ModTime <= s.ModTime && file.Holds(s.Head) == nil)
		case !content.Mismatch(err):
			return nil, false, err
		}
	}
	for _, s := range present {
		if err := t.compare(a, file, s); err != nil {
			return nil, false, err
		}
	}
	return nil, spare, nil
}

// continues gives nil if the file holds all that was sent of a stream.
func continues(file *content.File, s *stream) error {
	if s.Head.Len == 0 {
		return content.ErrDiffers
	}
	if err := file.Holds(s.Head); err != nil {
		return err
	}
	// Decompressing a whole archive only to learn that it was all sent would double the cost of a log.
	if s.Acked.End == s.Length && file.DeclaresLength(s.Length) || (s.Archive && s.Drained && file.Size == s.Size) {
		s.Stamp = file.Stamp
		return nil
	}
	if s.Archive && s.Old {
		return content.ErrDiffers
	}
	return file.Holds(s.Acked, s.Sent)
}

// compare gives a reason to wait if the file may be a copy of one that is still there.
func (t *Tailer) compare(a *arrival, file *content.File, s *stream) error {
	older := !s.Copy && !s.Archive && file.Birth != 0 && file.Birth < s.Birth
	if s.Location != s.Home && (older || errors.Is(file.Holds(s.Head), content.ErrDiffers)) {
		return nil
	}
	err := t.check(s)
	if err == nil {
		verdict := file.IsCopyOf(s.file.Fork())
		if !older && (verdict == nil || errors.Is(verdict, content.ErrIncomplete)) {
			if a.original = s; verdict == nil {
				a.retryAt = time.Time{}
			}
			return waitOriginal
		}
		err = t.check(s) // a truncation just now explains the difference
	}
	t.enqueue(s)
	switch {
	case err == nil:
		return nil
	case s.gone():
		a.retryAt = t.now // by when the file's new content is a stream, which this may be a copy of
		return waitRotating
	case errors.Is(file.Holds(s.Head), content.ErrDiffers):
		return nil
	}
	return waitRotating
}
