package follow

import (
	"time"
)

// copyWait is how long a stream that has lost its file waits for a copy before it ends.
const copyWait = 5 * time.Second

// keepFor is how long a stream is remembered once its file is gone.
var keepFor = [...]time.Duration{fileAbsent: time.Minute, folderAbsent: time.Hour, mountAbsent: 7 * 24 * time.Hour}

// timers owns what happens to a stream as time passes: its file is closed when idle, and it ends once the file is gone.
type timers struct {
	*follower
	due map[*stream]time.Time
}

// wake has a stream tended after a while, or sooner if that was asked for.
func (t *timers) wake(s *stream, after time.Duration) {
	at := t.now.Add(after)
	if set, found := t.due[s]; !found || at.Before(set) {
		t.due[s] = at
	}
}

func (t *timers) fire() {
	var due []*stream
	for s, at := range t.due {
		if !t.now.Before(at) {
			due = append(due, s)
		}
	}
	for _, s := range due {
		delete(t.due, s)
		if t.catalog.has(s) {
			t.tend(s)
		}
	}
}

func (t *timers) tend(s *stream) {
	if s.file != nil && !s.file.isSpool {
		t.tendOpen(s)
	}
	if s.gone() {
		t.tendGone(s)
	} else {
		t.sender.enqueue(s)
	}
}

func (t *timers) tendOpen(s *stream) {
	if err := t.tracker.checkIfStale(s); err != nil {
		return
	}
	unchanged := t.since(s.changedAt)
	caughtUp := s.Drained || (s.zerosAt != 0 && s.behind() == 0)
	switch {
	case !s.wanted():
		t.descriptors.close(s)
	case s.Missing != 0:
		t.tendNameless(s, min(unchanged, t.since(s.Missing)))
	case caughtUp && unchanged >= s.source.CloseIdle && !s.source.KeepOpen.Match(s.Path):
		t.descriptors.close(s)
	}
	if s.file != nil {
		t.wake(s, tendEvery)
	}
}

// tendNameless looks after a file that only our descriptor leads to. Its writer may still go on.
func (t *timers) tendNameless(s *stream, unchanged time.Duration) {
	patience := s.source.CloseIdle
	if s.file.Deleted {
		patience = s.source.CloseDeleted
	}
	safe := (s.behind() == 0 && !s.Archive) || s.Drained
	if !safe && t.sender.isHeldUp(s) && t.since(s.Missing) >= time.Second {
		done, err := t.rescuer.spoolSome(s)
		// The disk must get its space back even if the spool is full.
		safe = done && (err == nil || (s.file.Deleted && t.sender.waited(s, t.now) >= patience))
	}
	if safe && (unchanged >= patience || s.Archive) {
		t.descriptors.close(s)
	}
}

// tendGone ends a stream whose file and copies cannot be found, and later forgets it.
func (t *timers) tendGone(s *stream) {
	t.tracker.measureAbsence(s)
	missing, keep := t.since(s.Missing), keepFor[s.absence]
	switch {
	case s.hasSpool() && s.source != nil:
		s.Drained = false
		t.sender.enqueue(s)
	case s.phase == sending || t.replacements.awaits(s):
		t.wake(s, tendEvery)
	case s.Head.Len == 0 && s.Sent.End == 0 && s.File == noFile:
		t.forget(s)
	case s.absence != fileAbsent && missing < keep:
		t.wake(s, keepFor[fileAbsent])
	case t.options.Once && !t.finder.hasSearchedFor(s):
		t.wake(s, 0)
	case !t.options.Once && (missing < copyWait || !t.finder.hasSearchedFor(s)):
		t.wake(s, tendEvery)
	case s.search == awaitingArchive && missing < keepFor[folderAbsent]:
		t.wake(s, keepFor[fileAbsent])
	case !t.options.Once && missing < keep && s.behind() == 0 && t.replacements.mayContinue(s):
		t.wake(s, copyWait)
	case s.wanted() && (s.behind() > 0 || s.needsEnd()):
		t.reader.lose(s, s.behind())
		s.Length = s.delivered()
		s.search = givenUp
		s.Drained = false
		t.sender.enqueue(s)
	case missing < keep:
		t.wake(s, keep-missing)
	default:
		t.retireStream(s)
	}
}
