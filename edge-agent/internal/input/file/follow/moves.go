package follow

import (
	"errors"
	"maps"
	"path/filepath"
	"slices"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/content"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/identity"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/mount"
)

// effortPerPoll is how many streams new files are compared with between two polls, so that a flood of them stays cheap.
const effortPerPoll = 300_000

// maxAlike is how many streams may begin as a new file does before that says nothing, and only its name and time can.
const maxAlike = 16

const waitMove wait = "it holds the same lines as another file, which may be being moved here"

// originalsByContent gives the streams that a file which a glob matches may continue, though its name leads to none.
func (m *admission) originalsByContent(a *arrival, file *file) (streams []*stream, err error) {
	if file.IsArchive() {
		streams, err = m.originalsOfArchive(a, file)
	}
	if len(streams) > 0 || err != nil || file.Size == 0 || m.globs.isNew(a.Path, m.calls.Own) {
		return streams, err
	}
	candidates, count := maps.Keys(m.searches.all), len(m.searches.all)
	// A move to another file system is a copy first, and the original goes only when that is complete.
	mayBeCopy := file.IsArchive() || file.Size >= content.Window || file.Birth > file.ModTime
	if mayBeCopy && m.effort+len(m.catalog.byKey) < effortPerPoll {
		candidates, count = maps.Values(m.catalog.byKey), len(m.catalog.byKey)
	}
	if count == 0 || m.effort > 3*effortPerPoll {
		return nil, nil
	}
	m.effort += count
	head, first, _ := file.Head() // A file that cannot be read starts like no other.
	source := m.sources.of(a.Path)
	for s := range candidates {
		if s.source == source && s.mayStartWith(head, first) {
			streams = append(streams, s)
		}
	}
	if len(streams) > maxAlike {
		streams = slices.DeleteFunc(streams, func(s *stream) bool {
			return s.ModTime != file.ModTime || filepath.Base(s.Location) != filepath.Base(a.Real)
		})
	}
	return slices.DeleteFunc(streams, func(s *stream) bool { return !m.mayBeMovedTo(s, a, file) }), nil
}

// originalsOfArchive gives the streams in an archive's folder that start as it does, or all of them
// while too little of it is written to tell. A compressor may write under any temporary name.
func (m *admission) originalsOfArchive(a *arrival, file *file) (streams []*stream, err error) {
	_, named := identity.CutCompression(a.Real)
	switch {
	case named && m.globs.isNew(a.Path, m.calls.Own):
		return nil, nil // a first scan may find so many archives that a search for each would take minutes
	case !named && len(m.due) > 0 && a.reason == nil:
		return nil, waitBetter // its name did not rank it behind its original
	}
	head, first, err := file.Head()
	incomplete := errors.Is(err, content.ErrIncomplete)
	folder, _ := filepath.Split(a.Real)
	for _, s := range m.catalog.byKey {
		// Two finished archives that hold the same lines merely look alike.
		if beside, _ := filepath.Split(s.Location); beside != folder || s.Head.Len == 0 || s.source == nil || (named && s.Archive) {
			continue
		}
		if incomplete || s.mayStartWith(head, first) {
			streams = append(streams, s)
		}
	}
	return streams, nil
}

// withThoseAlike adds to an archive's originals the files beside it that start as it does. It may have been made from one with a temporary name.
func (m *admission) withThoseAlike(a *arrival, file *file, originals []*stream) []*stream {
	if !file.IsArchive() || len(originals) == 0 || !a.Late || !m.maySearchAll() {
		return originals
	}
	alike, _ := m.originalsOfArchive(a, file) // a reason to wait is only for an archive whose name leads nowhere
	return append(originals, slices.DeleteFunc(alike, func(s *stream) bool {
		return !identity.IsTemporary(filepath.Base(s.Location)) || slices.Contains(originals, s)
	})...)
}

// maySearchAll says whether this poll has room for one more look at every stream, and takes that room.
func (m *admission) maySearchAll() bool {
	if m.effort+len(m.catalog.byKey) >= effortPerPoll {
		return false
	}
	m.effort += len(m.catalog.byKey)
	return true
}

// mayBeMovedTo tells a move, or a copy that takes its original's place, from another log that begins with the same lines.
func (m *admission) mayBeMovedTo(s *stream, a *arrival, file *file) bool {
	plain, _ := identity.CutCompression(filepath.Base(a.Real))
	sameName := plain == filepath.Base(s.Location) || identity.IsSurelyRotated(filepath.Base(a.Real), filepath.Base(s.Home))
	isSibling := filepath.Dir(a.Real) == filepath.Dir(s.Home) && s.isNumberedLike(a.Real)
	switch {
	case s.Location == a.Real || !m.catalog.has(s): // A file in the stream's own place is a replacement.
		return false
	case sameName && file.ModTime == s.ModTime:
		return true
	case s.Missing == 0:
		return s.Head.Len == content.Window && (sameName || isSibling || s.Length > longestHeader)
	}
	// A copy is complete before its original goes. A log that has merely taken over from another is written after that.
	inTime := file.ModTime >= s.ModTime && file.ModTime-handover <= s.Missing
	if s.Head.Len < content.Window {
		return inTime && isSibling && m.wasTruncated(s)
	}
	return inTime && (sameName || s.Length > longestHeader || m.wasTruncated(s))
}

// wasTruncated says whether the file that held a vanished stream is still in its place.
func (m *admission) wasTruncated(s *stream) bool {
	home := s.Home
	birth, err := mount.Do(m.calls, home, func() (int64, error) {
		file, err := content.Open(home)
		if err != nil {
			return 0, err
		}
		defer file.Close()
		return file.Birth, nil
	})
	return err == nil && birth != 0 && birth == s.Birth
}

// matchMove is matchCopy for originals that only their content led to. It takes a file for a copy only if its original goes.
func (m *admission) matchMove(a *arrival, file *file, originals []*stream) (match *stream, spare bool, err error) {
	// An archive beside its original waits for as long as that stays.
	isBeside := func(s *stream) bool { return file.IsArchive() && filepath.Dir(s.Location) == filepath.Dir(a.Real) }
	hasWaited := m.since(a.foundAt) >= restFor || m.options.Once
	leaving := slices.DeleteFunc(slices.Clone(originals), func(s *stream) bool { return s.Missing == 0 && !isBeside(s) && hasWaited })
	a.isUnnamed = !slices.ContainsFunc(leaving, isBeside)
	match, spare, err = m.matchCopy(a, file, leaving)
	switch {
	case errors.Is(err, waitOriginal) && a.original != nil && a.original.Missing == 0 && !isBeside(a.original):
		a.retryAt = m.now
		return nil, false, waitMove
	case match != nil && !file.IsArchive() && filepath.Base(a.Real) == filepath.Base(match.Location):
		match.Copy = false // Its writer may follow it.
	}
	return match, spare, err
}

// copiedUp finds the stream of a file that an overlay has copied to its upper layer, which it does at
// the first write. The copy has another birth, and perhaps another inode. A long file is matched as a replacement.
func (m *admission) copiedUp(a *arrival, file *file) (*stream, error) {
	if !m.calls.Own.IsOverlay || m.replacements.latestAt(a.Real) != nil {
		return nil, nil
	}
	for _, s := range m.catalog.families.of(a.Real) {
		isAppended := file.Size > s.Size || file.Stamp == s.Stamp
		if s.follower != m.follower || !s.hasVanished() || !isAppended || file.Holds(s.marks()...) != nil {
			continue
		}
		if !m.finder.hasSearchedFor(s) { // It may have been rotated instead.
			a.retryAt = m.now
			return nil, waitSearch
		}
		return s, nil
	}
	return nil, nil
}
