package follow

import (
	"time"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/content"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/identity"
)

// rescueAfter is how long Kafka may be silent before files with no name are spooled.
const rescueAfter = 2 * time.Second

// rescue copies the unsent bytes of an open file that has no name to the spool.
func (t *Tailer) rescue(s *stream) error {
	if s.Missing == 0 || s.Drained || !s.shipped() || t.journal == nil || (s.Spooled.End >= s.Length && !s.Archive) || t.hasCopy(s) {
		return nil
	}
	from := s.Spooled
	if !s.hasSpool() {
		t.spool.Remove(s.Key)
		from = s.Acked
	}
	end, err := t.spool.Append(s.Key, s.file.Fork(), from, s.charset(), int64(t.config.Limits.Spool))
	if end.End > from.End {
		s.Spooled, s.Length = end, max(s.Length, end.End)
		t.changed(s, saveAll)
	} else if !s.hasSpool() {
		t.spool.Remove(s.Key)
	}
	if err != nil && s.err == nil && t.warnings.allow(t) {
		t.log.Error("the unsent bytes of a deleted file cannot be spooled", zap.String("file", s.Path), zap.Error(err))
	}
	s.err = err
	return err
}

// hasCopy says whether a whole copy waits to take the file's place.
func (t *Tailer) hasCopy(s *stream) bool {
	for _, a := range t.arrivals {
		if a.original != s {
			continue
		}
		if file, err := content.Open(a.Real); err == nil {
			whole := file.DeclaresLength(s.Length) || (!file.IsArchive() && file.Size == s.Length)
			if file.Close(); whole {
				return true
			}
		}
	}
	return false
}

func (t *Tailer) openSpool(s *stream) bool {
	if s.file != nil {
		return true
	}
	file, err := t.spool.Open(s.Key)
	if err != nil {
		t.loseSpool(s, err)
		return false
	}
	t.hold(s, file)
	s.fromSpool, s.err = true, nil
	return true
}

// loseSpool gives up a spool file that is damaged or missing, and otherwise tries again later.
func (t *Tailer) loseSpool(s *stream, err error) {
	if t.release(s); s.err == nil {
		t.warnUnread(s.Path, err)
	}
	if s.err = err; content.Mismatch(err) || identity.IsAbsent(err) {
		t.dropSpool(s)
	}
	t.wake(s, retryEvery)
}

func (t *Tailer) dropSpool(s *stream) {
	if s.Spooled.End > 0 && t.journal != nil {
		if s.fromSpool {
			t.release(s)
		}
		t.spool.Remove(s.Key)
		s.Spooled = content.Mark{}
		t.changed(s, saveAll)
	}
}
