package discover

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/identity"
)

const (
	// restPerName spaces the listings of a folder so that they take about 1% of a core.
	restPerName = 60 * time.Microsecond
	// clockGrain is how long a folder may go on changing under one modification time.
	clockGrain = 2 * time.Second
	// keepEmpty is how long an empty folder that no glob leads to stays known.
	keepEmpty = time.Minute
)

type folder struct {
	path, real string
	id         identity.ID // zero while absent
	modTime    int64
	entries    map[string]*entry
	follow     []string

	root, gone    bool
	stale, search bool // a listing is due; it must look at unwanted names too
	unlistable    bool
	listings      uint32

	changedAt, listedAt, listAfter, currentAt, mutedUntil time.Time
}

func (f *folder) isGone() bool { return f.gone }

func (s *Scanner) folder(path string) *folder {
	f := s.folders[path]
	if f == nil {
		f = &folder{path: path, entries: map[string]*entry{}}
		s.folders[path] = f
		s.folderSweep.add(f)
		s.markStale(f)
	}
	return f
}

func (s *Scanner) markStale(f *folder) {
	f.stale = true
	s.eager[f] = struct{}{}
}

// visit brings a folder up to date, as far as its share of listings allows.
func (s *Scanner) visit(f *folder) {
	info, err := identity.Stat(f.path)
	if err != nil || !info.Mode.IsDir() {
		s.absent(f, err)
		return
	}
	if info.ID != f.id {
		s.enter(f, info.ID)
	}
	if info.ModTime != f.modTime {
		f.modTime, f.changedAt, f.stale = info.ModTime, s.now, true
	}
	if trusted := f.changedAt.Add(clockGrain); f.listedAt.Before(trusted) && s.now.After(trusted) {
		f.stale = true
	}
	for _, name := range f.follow {
		s.look(s.track(f, name))
	}
	f.follow = nil
	if (f.stale || f.unlistable) && !s.now.Before(f.listAfter) {
		s.list(f)
	}
	if !f.mutedUntil.IsZero() {
		s.pollMuted(f)
	}
	s.schedule(f)
}

func (s *Scanner) schedule(f *folder) {
	if !f.stale {
		f.currentAt = s.now
	}
	switch {
	case f.stale || !f.mutedUntil.IsZero():
		s.eager[f] = struct{}{}
	case len(f.entries) == 0 && !f.root && s.now.Sub(f.listedAt) > keepEmpty && !s.leadsToMatches(f.path):
		s.drop(f)
	default:
		delete(s.eager, f)
	}
}

// enter starts on a folder that is new, or that has taken another's place.
func (s *Scanner) enter(f *folder, id identity.ID) {
	s.unwatch(f)
	f.id, f.real, f.stale, f.listAfter = id, f.path, true, time.Time{}
	if real, err := filepath.EvalSymlinks(f.path); err == nil && real != f.path {
		f.real = real
	}
	s.watch(f)
	s.lookAtAll(f)
}

func (s *Scanner) absent(f *folder, err error) {
	if identity.IsAbsent(err) {
		err = nil
	}
	s.noteListing(f, err)
	s.lookAtAll(f)
	s.unwatch(f)
	f.id, f.currentAt, f.follow = identity.ID{}, s.now, nil
	if f.root {
		s.eager[f] = struct{}{}
	} else if err == nil {
		s.drop(f)
	}
}

func (s *Scanner) drop(f *folder) {
	s.unwatch(f)
	f.gone = true
	for _, e := range f.entries {
		s.forget(e)
	}
	delete(s.folders, f.path)
	delete(s.eager, f)
}

func (s *Scanner) list(f *folder) {
	f.listings++
	count, err := s.readNames(f)
	s.noteListing(f, err)
	if f.search {
		count += 4 * (count - len(f.entries))
	}
	f.stale, f.search = false, false
	f.listedAt, f.listAfter = s.now, s.now.Add(time.Duration(count)*restPerName)
	for _, e := range f.entries {
		if e.listing != f.listings {
			s.look(e)
		}
	}
}

func (s *Scanner) noteListing(f *folder, err error) {
	if (err != nil) != f.unlistable {
		f.unlistable = err != nil
		s.changes = append(s.changes, &Change{Path: f.path, Real: f.path, Err: err, Gone: err == nil})
	}
}

func (s *Scanner) readNames(f *folder) (count int, err error) {
	dir, err := os.Open(f.path)
	if err != nil {
		return 0, err
	}
	defer func() { _ = dir.Close() }()
	for {
		names, err := dir.ReadDir(512)
		for _, name := range names {
			// In a folder of few files, a name that now holds another file is worth finding at once.
			if e := f.entries[name.Name()]; e != nil && len(f.entries) > maxMutedFiles {
				e.listing = f.listings
			} else {
				s.consider(f, name.Name(), name.Type())
			}
		}
		if count += len(names); errors.Is(err, io.EOF) {
			return count, nil
		} else if err != nil {
			return count, err
		}
	}
}

// consider looks at a name if it matters. kind is fs.ModeIrregular when not known.
func (s *Scanner) consider(f *folder, name string, kind fs.FileMode) {
	if e := f.entries[name]; e != nil {
		e.listing = f.listings
		s.look(e)
		return
	}
	path := join(f.path, name)
	if !kind.IsRegular() && s.leadsToMatches(path) && s.enterChild(f, path) {
		return
	}
	if s.interest.Wants(path, f.resolve(path)) || (f.search && kind.IsRegular() && s.missed(path)) {
		s.look(s.track(f, name))
	}
}

func (s *Scanner) missed(path string) bool {
	info, err := identity.Lstat(path)
	return err == nil && s.interest.Misses(path, info.ID)
}

// enterChild says whether path is a folder. It does not follow a link back to a folder above.
func (s *Scanner) enterChild(parent *folder, path string) bool {
	info, err := identity.Stat(path)
	if known := s.folders[path]; known != nil && known.id != info.ID {
		s.markStale(known)
	}
	if err != nil || !info.Mode.IsDir() {
		return false
	}
	for above := parent; above != nil; above = s.folders[filepath.Dir(above.path)] {
		if above.id == info.ID {
			return true
		}
		if above.path == filepath.Dir(above.path) {
			break
		}
	}
	s.folder(path)
	return true
}

// resolve gives the real path of a name in f that is not itself a link.
func (f *folder) resolve(path string) string {
	if f.real == f.path {
		return path
	}
	return join(f.real, filepath.Base(path))
}

// join is filepath.Join for parts that are clean already.
func join(folder, name string) string {
	if os.IsPathSeparator(folder[len(folder)-1]) {
		return folder + name
	}
	return folder + string(filepath.Separator) + name
}
