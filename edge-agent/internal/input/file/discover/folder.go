package discover

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/identity"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/mount"
)

const (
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
	follow     []string // names to look at in the next visit, wanted or not

	root      bool // a glob starts here
	referred  bool // its path passes through other file systems
	home      bool // it is a root whose path starts on this file system, so it stays known wherever it leads
	elsewhere bool // it is such a root, and another scanner has it until a link or a mount changes
	gone      bool
	queued    bool

	stale      bool // a listing is due
	search     bool // that listing must look at unwanted names too
	listed     bool // it has been listed to the end
	unlistable bool
	listings   uint32
	size       int // how many names the last listing had
	*listing       // nil unless one is under way

	changedAt, listedAt, listAfter time.Time
	currentAt                      time.Time // every name from before this has been reported
	mutedUntil                     time.Time
}

func (f *folder) isGone() bool { return f.gone }

func (s *Scanner) folder(path string) *folder {
	f := s.folders[path]
	if f == nil {
		f = &folder{path: path, real: path, entries: map[string]*entry{}}
		s.folders[path] = f
		s.folderSweep.add(f)
		s.markStale(f)
		s.enqueue(f)
	}
	return f
}

func (s *Scanner) markStale(f *folder) {
	f.stale = true
	s.eager[f] = struct{}{}
}

// visit brings a folder up to date, as far as its share of listings allows.
func (s *Scanner) visit(f *folder) {
	s.work++
	if f.listing != nil {
		s.continueListing(f)
		s.schedule(f)
		return
	}
	target, err := s.locate(f)
	if elsewhere, ok := errors.AsType[*mount.Elsewhere](err); ok {
		s.handOver(f, elsewhere)
		return
	}
	f.elsewhere = false
	if err != nil || !target.Mode.IsDir() {
		s.absent(f, err)
		return
	}
	if target.ID != f.id || target.Real != f.real {
		s.enter(f, target)
	}
	if target.ModTime != f.modTime {
		f.modTime = target.ModTime
		f.changedAt = s.now
		f.stale = true
	}
	if trusted := f.changedAt.Add(clockGrain); f.listedAt.Before(trusted) && s.now.After(trusted) {
		f.stale = true
	}
	s.lookAtFollowed(f)
	if (f.stale || f.unlistable) && !s.now.Before(f.listAfter) {
		s.list(f)
	}
	if !f.mutedUntil.IsZero() {
		s.pollMuted(f)
	}
	s.schedule(f)
}

// locate finds where a folder's path leads, in one call where nothing has changed.
func (s *Scanner) locate(f *folder) (mount.Target, error) {
	if f.real == f.path && f.id != (identity.ID{}) {
		if target, err := s.Calls.Look(f.path); err == nil && target.ID == f.id {
			return target, nil
		}
	}
	if parent := s.folders[filepath.Dir(f.path)]; parent != nil && parent != f && parent.id != (identity.ID{}) && !f.referred {
		return s.Calls.Look(parent.resolve(f.path))
	}
	target, err := s.Calls.Resolve(f.path, f.referred)
	if elsewhere, ok := errors.AsType[*mount.Elsewhere](err); ok && elsewhere.Stalled && f.id != (identity.ID{}) {
		return s.Calls.Look(f.real) // while a link on the way does not answer, the folder is taken to be where it was
	}
	return target, err
}

func (s *Scanner) lookAtFollowed(f *folder) {
	names := f.follow
	f.follow = nil
	for _, name := range names {
		if f.entries[name] == nil {
			s.look(s.track(f, join(f.path, name)))
		}
	}
}

func (s *Scanner) schedule(f *folder) {
	if f.listing != nil {
		s.enqueue(f)
		return
	}
	if !f.stale {
		f.currentAt = s.now
	}
	switch {
	case f.stale || !f.mutedUntil.IsZero() || len(f.follow) > 0:
		s.eager[f] = struct{}{}
	case len(f.entries) == 0 && !f.root && s.now.Sub(f.listedAt) > keepEmpty && !s.leadsToMatches(f.path):
		s.drop(f)
	default:
		delete(s.eager, f)
	}
}

// enter starts on a folder that is new, or that has taken another's place.
func (s *Scanner) enter(f *folder, target mount.Target) {
	s.unwatch(f)
	f.id = target.ID
	f.real = target.Real
	if f.real == f.path {
		f.real = f.path // shares its bytes
	}
	f.stale = true
	f.listAfter = time.Time{}
	s.watch(f)
	s.lookAtAll(f)
}

func (s *Scanner) absent(f *folder, err error) {
	if identity.IsAbsent(err) {
		err = nil
	}
	s.noteListing(f, err)
	if err == nil {
		s.forgetAll(f)
	} else {
		s.lookAtAll(f)
	}
	s.unwatch(f)
	f.id = identity.ID{}
	f.currentAt = s.now
	f.follow = nil
	if f.root {
		s.eager[f] = struct{}{}
	} else if err == nil {
		s.drop(f)
	}
}

// handOver leaves a folder to the scanner of the file system that it leads to.
func (s *Scanner) handOver(f *folder, elsewhere *mount.Elsewhere) {
	if f.root || s.leadsToMatches(f.path) {
		s.Client.Refer(elsewhere.FS, Referral{Path: f.path, Root: f.root, Detour: true})
	}
	s.noteListing(f, nil)
	if !f.home {
		s.drop(f)
		return
	}
	s.forgetAll(f)
	s.unwatch(f)
	f.id = identity.ID{}
	f.elsewhere = true
	f.referred = false
	delete(s.eager, f)
}

func (s *Scanner) forgetAll(f *folder) {
	for _, e := range f.entries {
		s.forget(e)
	}
}

func (s *Scanner) drop(f *folder) {
	f.gone = true
	s.forgetAll(f)
	delete(s.folders, f.path)
	delete(s.eager, f)
	s.unwatch(f)
}

// enterChild starts on a name that may hold matches, and says whether that is all there is to do about it.
// It does not follow a link back to a folder above.
func (s *Scanner) enterChild(path string, target mount.Target, err error, referred bool) bool {
	known := s.folders[path]
	if known != nil && known.id != target.ID {
		s.markStale(known)
	}
	if elsewhere, ok := errors.AsType[*mount.Elsewhere](err); ok {
		s.Client.Refer(elsewhere.FS, Referral{Path: path, Detour: true})
		return true
	}
	if err != nil || !target.Mode.IsDir() {
		return false
	}
	for below := path; below != filepath.Dir(below); below = filepath.Dir(below) {
		if above := s.folders[filepath.Dir(below)]; above != nil && above.id == target.ID {
			return true
		}
	}
	f := s.folder(path)
	f.referred = f.referred || referred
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
