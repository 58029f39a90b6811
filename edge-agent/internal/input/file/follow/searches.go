package follow

import (
	"errors"
	"math"
	"path/filepath"
	"slices"
	"time"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/content"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/identity"
)

const (
	pruneEvery = 10 * time.Second
	// tellingHead is how many bytes a plain file with an unrelated name must share with a stream to be its copy.
	tellingHead = 128
	// copyLead is how long before a file's last line its copy may have been begun, in nanoseconds.
	copyLead = int64(time.Minute)
)

// searches knows, for each folder, the streams whose file has lost its name and may have a copy there under any other.
type searches struct {
	byFolder map[string]*folderSearch
	all      map[*stream]struct{}
	prunedAt time.Time
}

type folderSearch struct {
	streams map[*stream]struct{}
	// since is when the first of them was last written. An older file is a copy of none.
	since int64
}

func (x *searches) add(folder string, s *stream) {
	if x.byFolder == nil {
		x.byFolder = map[string]*folderSearch{}
		x.all = map[*stream]struct{}{}
	}
	x.all[s] = struct{}{}
	search := x.byFolder[folder]
	if search == nil {
		search = &folderSearch{streams: map[*stream]struct{}{}, since: math.MaxInt64}
		x.byFolder[folder] = search
	}
	search.streams[s] = struct{}{}
	search.since = min(search.since, s.ModTime)
}

// prune drops the streams that have been found or forgotten.
func (x *searches) prune(c *catalog, now time.Time) {
	if now.Sub(x.prunedAt) < pruneEvery {
		return
	}
	x.prunedAt = now
	old := x.byFolder
	x.byFolder, x.all = nil, nil
	for folder, search := range old {
		for s := range search.streams {
			if s.Missing != 0 && c.has(s) {
				x.add(folder, s)
			}
		}
	}
}

// mayFind says whether a file is recent enough to be a copy that is looked for, or a later generation.
func (x *searches) mayFind(real string, info identity.Info) bool {
	search := x.byFolder[filepath.Dir(real)]
	return search != nil && info.Size > 0 && info.ModTime >= search.since-copyLead
}

// in gives the streams that are sought in a file's folder, and whose source does not exclude the file.
func (x *searches) in(c *catalog, a *arrival) (streams []*stream) {
	if search := x.byFolder[filepath.Dir(a.Real)]; search != nil {
		for s := range search.streams {
			if s.Missing != 0 && c.has(s) && s.source != nil && !s.source.Exclude.Match(a.Path) {
				streams = append(streams, s)
			}
		}
	}
	return streams
}

// originalsOfStranger gives the sought streams that a file may be a copy of, though no glob matches it and its name leads to none.
// Logs share headers, and some share lines, so it must also have been made when a copy would have been.
func (m *admission) originalsOfStranger(a *arrival, file *file) []*stream {
	streams := m.searches.in(m.catalog, a)
	head, first, err := file.Head()
	incomplete := errors.Is(err, content.ErrIncomplete)
	streams = slices.DeleteFunc(streams, func(s *stream) bool {
		inTime := file.Birth == 0 || (file.Birth > s.FirstModTime && file.Birth >= s.ModTime-copyLead)
		if !inTime || (!incomplete && !s.mayStartWith(head, first)) {
			return true
		}
		return !file.IsArchive() && s.Head.Len < tellingHead && !s.isNumberedLike(a.Real)
	})
	if len(streams) > 0 && !streams[0].isNumberedLike(a.Real) && m.isNamedAfterAnother(a.Real) {
		return nil
	}
	return streams
}

// isNamedAfterAnother is true for b.log.1.gz if b.log is there.
func (m *admission) isNamedAfterAnother(real string) bool {
	folder, name := filepath.Split(real)
	other := identity.Unnumbered(name)
	if other == name || other == "" {
		return false
	}
	_, err := m.calls.Lstat(folder + other)
	return err == nil
}

// vanishedSiblings gives the vanished streams whose home differs from a stranger's name only by numbers, as server.0.log does from server.1.log.
func (m *admission) vanishedSiblings(a *arrival) []*stream {
	name := filepath.Base(a.Real)
	return slices.DeleteFunc(m.searches.in(m.catalog, a), func(s *stream) bool {
		if !s.hasVanished() || !s.wanted() || a.ModTime < s.ModTime {
			return true
		}
		return !usualNaming(s.Home, 0).fits(name, filepath.Base(s.Home)) && !s.isNumberedLike(a.Real)
	})
}

func (s *stream) isNumberedLike(path string) bool {
	return identity.Unnumbered(filepath.Base(path)) == identity.Unnumbered(filepath.Base(s.Home))
}

// mayStartWith says whether a file that has this head and these first bytes begins as the stream does.
func (s *stream) mayStartWith(head content.Mark, first []byte) bool {
	return s.Head.Len > 0 && (s.Head == head || (s.Head.End <= int64(len(first)) && !s.Head.Contradicts(first, 0)))
}
