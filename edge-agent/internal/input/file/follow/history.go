package follow

import (
	"slices"
	"time"
)

// promptScan is how long after a glob is added all the copies that its first scan finds count as older than it.
// Later ones may have been made while the scan was held up.
const promptScan = 3 * time.Second

// predates says whether a rotated copy is from before the agent's time.
func (m *admission) predates(file *file, originals []*stream) bool {
	first := originals[0]
	added := m.globs.added(first)
	if m.since(added) < promptScan && m.globs.isNew(first.Path, first.follower.calls.Own) {
		return true
	}
	// The file system's clock may not be ours, so both must agree.
	return file.ModTime < added && !slices.ContainsFunc(originals, func(s *stream) bool { return !s.Old && s.FirstModTime <= file.ModTime })
}

// wasPassedOver says whether an archive lay there unread under a release that knew only gzip.
// That release shipped its lines from the original, and has forgotten the stream since.
func (m *admission) wasPassedOver(file *file) bool {
	return file.IsArchive() && !file.IsGzip() && file.ModTime <= m.gzipOnlyUntil
}

// skipHistory moves a new stream past the lines that are not to be shipped.
func (m *admission) skipHistory(s *stream, a *arrival) {
	stale := s.source.IgnoreOlder > 0 && m.since(a.ModTime) > s.source.IgnoreOlder
	atEnd := s.source.StartAt == "end" && s.Path == a.Path && !a.Late && m.globs.isNew(s.Path, m.calls.Own)
	if !s.Old && !stale && !atEnd {
		return
	}
	if s.Archive {
		s.Old = true
		return
	}
	if err := m.reader.skipTo(s, s.Size); err == nil {
		s.PartialEnd = s.Length // an unterminated line is sent only if it grows
	}
}
