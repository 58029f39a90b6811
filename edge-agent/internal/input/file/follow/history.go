package follow

import (
	"slices"
	"time"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/content"
)

// predates says whether a rotated copy is from before the agent's time.
func (t *Tailer) predates(file *content.File, originals []*stream) bool {
	first := originals[0]
	if t.isNew(first) {
		return true
	}
	// The file system's clock may not be ours, so both must agree.
	return time.Unix(0, file.ModTime).Before(t.meta.Globs[first.source.Paths.Find(first.Path)]) &&
		!slices.ContainsFunc(originals, func(s *stream) bool { return !s.Old && s.FirstModTime <= file.ModTime })
}

// isNew says whether a stream was found by the first scan of a glob, and no earlier glob covered it.
func (t *Tailer) isNew(s *stream) bool {
	if len(t.newGlobs) == 0 || s.Key <= t.keyBeforeScan {
		return false
	}
	return !t.oldGlobs.Match(s.Path)
}

// skipHistory moves a new stream past the lines that are not to be shipped.
func (t *Tailer) skipHistory(s *stream, a *arrival, matched bool) {
	stale := s.source.IgnoreOlder > 0 && t.since(a.ModTime) > s.source.IgnoreOlder
	atEnd := matched && s.source.StartAt == "end" && t.isNew(s)
	if !s.Old && !stale && !atEnd {
		return
	}
	if s.Archive {
		s.Old = true
	} else if t.skipTo(s, s.Size) == nil {
		s.PartialEnd = s.Length // an unterminated line is sent only if it grows
	}
}

// skipTo moves the checkpoint of a stream that has sent nothing to the start of the line at offset.
func (t *Tailer) skipTo(s *stream, offset int64) error {
	start, err := s.file.LineStart(offset, 0, s.charset())
	if err != nil {
		return err
	}
	mark, err := s.file.MarkAt(start)
	if err != nil {
		return err
	}
	s.Acked, s.Sent, s.Skipped, s.PartialEnd, s.Drained = mark, mark, start, 0, start == s.Size && !s.Archive
	t.changed(s, saveProgress)
	return nil
}
