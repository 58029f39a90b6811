package follow

import (
	"path/filepath"
	"time"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/checkpoint"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/identity"
)

const (
	// copyWait is how long a stream that has lost its file waits for a copy before it ends.
	copyWait = 5 * time.Second
	// How long a stream is remembered once its file is gone, its whole folder, or its file system.
	keepFile, keepFolder, keepMount = time.Minute, time.Hour, 7 * 24 * time.Hour
	maxLosses                       = 100
)

// wake has a stream tended after a while, or sooner if that was asked for.
func (t *Tailer) wake(s *stream, after time.Duration) {
	at := t.now.Add(after)
	if set, found := t.timers[s]; !found || at.Before(set) {
		t.timers[s] = at
	}
}

func (t *Tailer) tendAll() {
	var due []*stream
	for s, at := range t.timers {
		if !t.now.Before(at) {
			due = append(due, s)
		}
	}
	for _, s := range due {
		if delete(t.timers, s); t.streams[s.Key] == s {
			t.tend(s)
		}
	}
}

func (t *Tailer) tend(s *stream) {
	if s.file != nil && !s.fromSpool {
		t.tendOpen(s)
	}
	if s.gone() {
		t.tendGone(s)
	} else {
		t.enqueue(s)
	}
}

func (t *Tailer) tendOpen(s *stream) {
	if t.mayHaveChanged(s) && t.check(s) != nil {
		return
	}
	idle := t.since(s.changedAt)
	switch {
	case !s.shipped():
		t.close(s)
	case s.Missing != 0:
		t.tendNameless(s, min(idle, t.since(s.Missing)))
	case (s.Drained || s.zerosAt != 0 && s.behind() == 0) && idle >= s.source.CloseIdle && !s.source.KeepOpen.Match(s.Path):
		t.close(s)
	}
	if s.file != nil {
		t.wake(s, tendEvery)
	}
}

// tendNameless looks after a file that only our descriptor leads to. Its writer may still go on.
func (t *Tailer) tendNameless(s *stream, idle time.Duration) {
	patience := s.source.CloseIdle
	if s.file.Deleted {
		patience = s.source.CloseDeleted
	}
	stalled, safe := t.stalled(s.source.lane), (s.behind() == 0 && !s.Archive) || s.Drained
	if !safe && (stalled >= rescueAfter || t.paused(s.source)) && t.since(s.Missing) >= time.Second {
		// The disk must get its space back even if the spool is full.
		safe = t.rescue(s) == nil || (s.file.Deleted && stalled >= patience)
	}
	if safe && (idle >= patience || s.Archive) {
		t.close(s)
	}
}

// tendGone ends a stream whose file and copies cannot be found, and later forgets it.
func (t *Tailer) tendGone(s *stream) {
	missing, keep := t.since(s.Missing), s.keep()
	switch {
	case s.hasSpool() && s.source != nil:
		s.Drained = false
		t.enqueue(s)
	case s.flying:
		t.wake(s, tendEvery)
	case s.Head.Len == 0 && s.Sent.End == 0 && s.File == noFile:
		t.forget(s)
	case keep > keepFile && missing < keep:
		t.wake(s, keepFile)
	case !t.hurried && (missing < copyWait || !t.scannedSince(s.Missing)):
		t.wake(s, tendEvery)
	case s.awaited && missing < keepFolder:
		t.wake(s, keepFile)
	case s.shipped() && (s.behind() > 0 || s.needsEnd()):
		t.lose(s, s.behind())
		s.Length, s.givenUp, s.Drained = s.delivered(), true, false
		t.enqueue(s)
	case missing < keep:
		t.wake(s, keep-missing)
	default:
		t.forget(s)
	}
}

// keep is longer where the file may only be out of sight.
func (s *stream) keep() time.Duration {
	if s.File == noFile {
		return keepFile
	}
	for folder, own := filepath.Dir(s.Location), true; ; folder, own = filepath.Dir(folder), false {
		switch info, err := identity.Stat(folder); {
		case err != nil && folder != filepath.Dir(folder):
		case own && info.Inode == s.Folder:
			return keepFile
		case info.Device == s.File.Device:
			return keepFolder
		default:
			return keepMount
		}
	}
}

func (t *Tailer) scannedSince(unixNano int64) bool {
	if t.currentAt.IsZero() {
		t.currentAt = t.scanner.CurrentAsOf()
	}
	return t.currentAt.UnixNano() > unixNano
}

func (s *stream) needsEnd() bool { return !s.Ended && s.started() }

// farewell is the final chunk of a stream that was given up.
func (t *Tailer) farewell(s *stream) (piece, bool) {
	if !s.givenUp || !s.needsEnd() {
		s.Drained = s.givenUp
		t.changed(s, saveProgress)
		t.wake(s, 0)
		return piece{}, false
	}
	return piece{stream: s, id: s.ID, offset: max(s.Sent.End, s.Acked.End), stamp: s.Stamp, final: true, last: true}, true
}

func (t *Tailer) lose(s *stream, bytes int64) {
	if bytes <= 0 {
		return
	}
	t.meta.LostBytes += bytes
	t.meta.Losses = append(t.meta.Losses[max(0, len(t.meta.Losses)+1-maxLosses):], checkpoint.Loss{Path: s.Path, Bytes: bytes, Time: t.now.UTC()})
	t.metaChanged = true
	t.changed(s, saveProgress)
	if t.warnings.allow(t) {
		t.log.Error("bytes left the disk before they could be shipped; keep rotated files for longer, or name their folder in rotated",
			zap.String("file", s.Path), zap.Int64("bytes", bytes))
	}
}
