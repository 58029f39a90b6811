package follow

import (
	"maps"
	"path/filepath"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/identity"
)

// audit tells of the generations that are known to have existed, and that cannot be found.
// It looks at the streams that left their home unwatched, once the search for each has ended.
type audit struct {
	*follower
	pending map[*stream]*inquiry
}

type inquiry struct {
	since time.Time
	last  holes
}

// holes is how many numbers were absent after that of a stream's file, when that had this name.
type holes struct {
	location string
	count    int
}

// add takes a stream that was rotated while the agent was not looking.
func (a *audit) add(s *stream) {
	if _, known := a.pending[s]; !known && s.wanted() && s.hasVanished() {
		a.pending[s] = &inquiry{since: a.now}
	}
}

func (a *audit) step() {
	if len(a.pending) == 0 || a.finder.isBusy() {
		return
	}
	for _, s := range slices.Collect(maps.Keys(a.pending)) {
		if a.isSliceOver() {
			return
		}
		if !a.catalog.has(s) || !s.wanted() || a.conclude(s) {
			delete(a.pending, s)
		}
	}
}

// conclude gives false while it is too soon to tell.
func (a *audit) conclude(s *stream) bool {
	inquiry := a.pending[s]
	if a.now.Sub(inquiry.since) < copyWait && !a.options.Once {
		return false
	}
	if s.Missing == 0 {
		// A shift of the names leaves one free for a moment, so two looks must agree.
		before := inquiry.last
		now := holes{s.Location, a.countHoles(s)}
		inquiry.last = now
		if now == before {
			a.report(s, now.count, "rotated files are missing between those that were found, so their lines are lost")
		}
		return now == before || now.count == 0
	}
	if s.absence != fileAbsent || !s.hasVanished() {
		return true
	}
	if !s.gone() || s.search == awaitingArchive || (a.since(s.Missing) < copyWait && !a.options.Once) || !a.finder.hasSearchedFor(s) {
		return false
	}
	isLater := func(other *stream) bool { return other.wanted() && other.Key > s.Key }
	if slices.ContainsFunc(a.catalog.families.of(s.Home), isLater) {
		a.report(s, 1, "a file was rotated unseen and cannot be found, so any lines that it had gained are lost, and later generations may be too")
	}
	return true
}

// countHoles counts the numbers that should have been given to generations after a stream, and that no file has.
func (a *audit) countHoles(s *stream) (count int) {
	folder, name := filepath.Split(s.Location)
	home := filepath.Base(s.Home)
	own, nameOf, isCounted := identity.Counter(name, home)
	if !isCounted {
		return 0
	}
	// Most rotators give the latest generation the lowest number, and some the highest.
	from, to := own+1, own
	for _, other := range a.catalog.families.of(s.Home) {
		otherName, _ := identity.CutCompression(filepath.Base(other.Location))
		number, _, _ := identity.Counter(otherName, home)
		if other == s || other.Missing != 0 || other.Doubt > doubtAge || otherName != nameOf(number) {
			continue
		}
		isLater := other.wanted() && other.Key > s.Key
		if isLater == (number < own) {
			from, to = 1, own
			break
		}
		if isLater {
			to = max(to, number)
		}
	}
	for number := from; number < to; number++ {
		if !slices.ContainsFunc(identity.Spellings(folder+nameOf(number)), a.mayExist) {
			count++
		}
	}
	return count
}

func (a *audit) mayExist(path string) bool {
	_, err := a.calls.Lstat(path)
	return !identity.IsAbsent(err)
}

func (a *audit) report(s *stream, generations int, what string) {
	if generations == 0 {
		return
	}
	a.store.AddMissing(s.Path, int64(generations), a.now)
	if a.warnings.allow() {
		a.options.Log.Error(what+"; keep rotated files for longer, or name their folder in rotated",
			zap.String("file", s.Path), zap.Int("generations", generations))
	}
}
