package follow

import (
	"cmp"
	"math"
	"path/filepath"
	"slices"
	"time"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/content"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/identity"
)

const (
	// handover is how long a writer may go on in the old file after the new one is made, in nanoseconds.
	handover = int64(2 * time.Second)
	// restFor is how long a file must stay as it is to count as one that is no longer written.
	restFor = 3 * time.Second
)

const (
	waitRest   wait = "it is named like a rotated copy, and is still being written"
	waitSearch wait = "it may be a rotated copy, which the search for another generation will show"
)

// doubt is why a file that no glob matches, and that is named like a generation of a log, is not taken for one. The numbers are stored.
type doubt uint8

const (
	noDoubt doubt = iota
	doubtAge
	doubtOwner
	doubtTime
	doubtName
)

func (d doubt) String() string {
	const remedy = "; if it is one, name it to edge-agent rewind, and if it is another log, match it with a glob"
	switch d {
	case doubtAge:
		return "it is a rotated copy or archive from before the agent's time"
	case doubtOwner:
		return "it is named like a rotated copy, but belongs to another user" + remedy
	case doubtTime:
		return "it is named like a rotated copy, but was not written between two generations" + remedy
	}
	return "it may be a rotated copy, but no generation was seen to take such a name" + remedy
}

// suspect is a file that holds no known stream's bytes, and so is a missed generation of a log or only its neighbour.
type suspect struct {
	*follower
	arrival *arrival
	file    *file
	family  []*stream // the log's known generations
}

// examine gives noDoubt for a missed generation, or a reason to wait.
func (m *admission) examine(a *arrival, file *file, originals []*stream) (verdict doubt, err error) {
	if m.predates(file, originals) {
		return doubtAge, nil
	}
	first := originals[0]
	family := slices.DeleteFunc(m.catalog.families.of(first.Home), func(s *stream) bool { return s.Doubt != noDoubt })
	c := suspect{follower: m.follower, arrival: a, file: file, family: family}
	switch {
	case !c.hasFamilysOwner():
		verdict = doubtOwner
	case !slices.ContainsFunc(originals, c.isSurelyNamedAfter):
		verdict, err = c.examineUnusual(first)
	case c.wasMadeTooLate():
		verdict = doubtTime
	}
	if verdict != noDoubt && a.reason == nil {
		return noDoubt, waitBetter // another arrival may yet show the log's shape, or who makes its copies
	}
	return verdict, err
}

func (c *suspect) isSurelyNamedAfter(s *stream) bool {
	name := filepath.Base(c.arrival.Real)
	return slices.ContainsFunc(s.homes(), func(home string) bool {
		return name == filepath.Base(home) || identity.IsSurelyRotated(name, filepath.Base(home))
	})
}

// hasFamilysOwner is true also if none of the log's files is left to compare with.
func (c *suspect) hasFamilysOwner() bool {
	compared := false
	for _, s := range slices.Backward(c.family) {
		if info, err := c.calls.Lstat(s.Location); err == nil && info.ID == s.File {
			if info.Owner == c.file.Owner {
				return true
			}
			compared = true
		}
	}
	return !compared
}

// wasMadeTooLate says whether a plain file was begun beside the present generation when that was being written already.
func (c *suspect) wasMadeTooLate() bool {
	begun := c.file.begun()
	return begun != 0 && !c.file.IsArchive() && slices.ContainsFunc(c.family, func(s *stream) bool {
		beside := filepath.Dir(c.arrival.Real) == filepath.Dir(s.Home)
		return s.isAtHome() && beside && s.Head.Len > 0 && begun > s.FirstModTime+handover && !c.mayBeUnnoticedCopy(s)
	})
}

// examineUnusual judges a file whose name another log might have as well.
func (c *suspect) examineUnusual(first *stream) (doubt, error) {
	name, home := filepath.Base(c.arrival.Real), filepath.Base(first.Home)
	vanished := slices.DeleteFunc(slices.Clone(c.family), func(s *stream) bool { return !s.hasVanished() })
	since, isLearnt := int64(math.MaxInt64), first.Naming.fits(name, home)
	if isLearnt {
		since = first.Naming.since
	}
	for _, s := range vanished {
		since = min(since, s.ModTime)
	}
	switch {
	case isLearnt:
	case slices.ContainsFunc(vanished, c.isSought):
		c.arrival.retryAt = c.now
		return noDoubt, waitSearch
	case len(vanished) > 0 && (identity.IsRotatedCopy(name, home) || usualNaming(home, 0).fits(name, home)):
		// No generation is left to show the shape, so the name has to do.
	case len(vanished) == 0 && c.mayBeFromBeforeFirstSight(name, home):
		since = 0
	default:
		return doubtName, nil
	}
	if c.file.ModTime < since || (!c.file.IsArchive() && slices.ContainsFunc(c.family, c.overlaps)) {
		return doubtTime, nil
	}
	// A file that was last written before a rotation needs no watching. Without a rotation, that may be chance.
	if (since == 0 || !c.endedBeforeRotation()) && !c.file.IsArchive() && !c.options.Once && !c.isAtRest(c.arrival, restFor) {
		c.arrival.retryAt = c.now
		return noDoubt, waitRest
	}
	return noDoubt, nil
}

// isSought says whether a copy of the stream may yet turn up.
func (c *suspect) isSought(s *stream) bool {
	return s.search == awaitingArchive || !c.finder.hasSearchedFor(s)
}

// mayBeFromBeforeFirstSight is true for app.1.log if app.log was made and rotated unseen, and nothing says that it is rotated otherwise.
func (c *suspect) mayBeFromBeforeFirstSight(name, home string) bool {
	_, _, isCounted := identity.Counter(name, home)
	shape := identity.ShapeOf(name, home)
	return isCounted && !slices.ContainsFunc(c.family, func(s *stream) bool {
		if s.isAtHome() {
			return c.file.ModTime > c.startOf(s) && !c.file.IsArchive()
		}
		return identity.ShapeOf(filepath.Base(s.Location), home) != shape
	})
}

// overlaps says whether the file and a generation were being written at the same time.
func (c *suspect) overlaps(s *stream) bool {
	end := s.ModTime
	switch {
	case s.isAtHome():
		end = math.MaxInt64
	case s.Copy || s.Archive: // its time is that of the copying
		end = s.FirstModTime
	}
	return c.file.ModTime-handover > c.startOf(s) && cmp.Or(c.file.begun(), c.file.ModTime) < end-handover && !c.mayBeUnnoticedCopy(s)
}

// startOf gives the earliest time at which a generation is known to have been the present one.
func (c *suspect) startOf(s *stream) int64 {
	switch {
	case c.wasBornAtRotation(s):
		return s.Birth
	case s.Head.Len == 0:
		return math.MaxInt64
	}
	return s.FirstModTime
}

// wasBornAtRotation says whether a stream is the present generation, in a file that held no earlier one.
func (c *suspect) wasBornAtRotation(s *stream) bool {
	isAlone := len(c.family) == 1
	return s.isAtHome() && s.Birth != 0 && s.Birth <= s.FirstModTime && (s.Head.Len > 0 || !isAlone) &&
		!slices.ContainsFunc(c.family, func(other *stream) bool {
			return other != s && (other.Copy || other.hasVanished()) && other.FirstModTime >= s.Birth
		})
}

// mayBeUnnoticedCopy says whether the present generation may have been copied to this file and
// truncated while all that was known of it was a header, which its writer has put back since.
func (c *suspect) mayBeUnnoticedCopy(s *stream) bool {
	atOnce := c.file.begun() == 0 || c.file.ModTime-c.file.begun() < handover
	return s.isAtHome() && s.Head.Len > 0 && atOnce && !content.Mismatch(c.file.Holds(cmp.Or(s.FirstLine, s.Head)))
}

func (c *suspect) endedBeforeRotation() bool {
	return slices.ContainsFunc(c.family, func(s *stream) bool { return c.wasBornAtRotation(s) && c.file.ModTime <= s.Birth })
}

// begun is when the file's first line was written, or 0. The birth of a file whose time was set back says nothing about that.
func (f *file) begun() int64 {
	if f.Birth > f.ModTime {
		return 0
	}
	return f.Birth
}

// isAtHome says whether a stream is its log's present generation.
func (s *stream) isAtHome() bool { return s.Location == s.Home && s.Missing == 0 }

// hasVanished says whether a stream was the present generation when it was last seen, and has been found under no name since.
func (s *stream) hasVanished() bool { return s.Location == s.Home && s.Missing != 0 }

// pathOfMatched gives the path under which to ship a new file that a glob matches, and that is named like app.1.log beside app.log.
// It is a missed generation if an earlier one has taken such a name, and otherwise a log of its own.
func (m *admission) pathOfMatched(a *arrival, file *file, home string) (string, error) {
	c := suspect{follower: m.follower, arrival: a, file: file}
	shapeOf := func(path string) identity.Shape { return identity.ShapeOf(filepath.Base(path), filepath.Base(home)) }
	c.family = slices.DeleteFunc(m.catalog.families.of(home), func(s *stream) bool { return s.Doubt != noDoubt || !s.isGeneration() })
	if slices.ContainsFunc(c.family, c.overlaps) {
		return a.Path, nil
	}
	for _, s := range c.family {
		went := m.succession.rotatedPath(s)
		if went != home && shapeOf(went) == shapeOf(a.Real) && s.FirstModTime <= file.ModTime {
			return s.Path, nil
		}
	}
	if slices.ContainsFunc(c.family, func(s *stream) bool { return s.hasVanished() && !m.finder.hasSearchedFor(s) }) {
		a.retryAt = m.now
		return a.Path, waitSearch
	}
	return a.Path, nil
}
