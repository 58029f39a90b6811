package follow

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/identity"
)

// dateInName matches a date, perhaps with a time, or the TAI64N label that svlogd and multilog use.
var dateInName = regexp.MustCompile(`^@[0-9a-f]{24}|20\d\d-?[01]\d-?[0-3]\d(?:[-T_.]?\d\d[-:.]?\d\d[-:.]?\d\d)?`)

// before gives the earlier generations of a stream's log that hold anything, oldest first.
func (f families) before(s *stream, pathOf func(*stream) string) []*stream {
	if !s.isGeneration() {
		return nil
	}
	all := slices.DeleteFunc(f.of(s.Home), func(other *stream) bool {
		return other != s && (other.source != s.source || other.Head.Len == 0 || !other.isGeneration())
	})
	slices.SortFunc(all, byTimeWritten)
	sortDated(all, pathOf)
	slices.SortStableFunc(all, supersededFirst)
	return all[:max(0, slices.Index(all, s))]
}

// isGeneration is false for a file such as job-2.log that a glob matches, which may be another program's than job.log.
func (s *stream) isGeneration() bool {
	name, home := filepath.Base(s.Path), filepath.Base(s.Home)
	return strings.HasPrefix(name, home) || !identity.IsRotatedCopy(name, home)
}

func byTimeWritten(a, b *stream) int {
	switch {
	case a.isAtHome() && !b.isAtHome():
		return 1
	case b.isAtHome() && !a.isAtHome():
		return -1
	}
	return cmp.Or(cmp.Compare(a.FirstModTime, b.FirstModTime), cmp.Compare(a.ModTime, b.ModTime), cmp.Compare(a.Birth, b.Birth), cmp.Compare(a.Key, b.Key))
}

// supersededFirst keeps an order that has been acted on. An archive may be
// finished after the next generation was first written, and then seems the later of the two.
func supersededFirst(a, b *stream) int {
	switch {
	case a.Superseded == b.Superseded:
		return 0
	case a.Superseded:
		return -1
	}
	return 1
}

// sortDated puts the streams whose names have a date in that order, among the places that they hold.
// A file's time can mislead, since some rotators give an archive the time at which they made it.
func sortDated(streams []*stream, pathOf func(*stream) string) {
	type dated struct {
		*stream
		date string
	}
	var places []int
	var sorted []dated
	for i, s := range streams {
		if date := dateInName.FindString(strings.TrimPrefix(filepath.Base(pathOf(s)), identity.Stem(filepath.Base(s.Home)))); date != "" {
			places = append(places, i)
			sorted = append(sorted, dated{s, date})
		}
	}
	slices.SortStableFunc(sorted, func(a, b dated) int { return strings.Compare(a.date, b.date) })
	for i, place := range places {
		streams[place] = sorted[i].stream
	}
}
