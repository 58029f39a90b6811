package discover

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"time"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/identity"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/mount"
)

// trustLink is how long the sweep looks only at a link's last target. Following the link anew takes a call for each folder on the way.
const trustLink = 5 * time.Second

// entry is a name that is reported on, and what was last reported.
type entry struct {
	folder        *folder
	path          string
	id            identity.ID
	stamp         identity.Stamp
	link          *link // nil unless the name is a link or a stray
	listing       uint32
	lookedIn      uint32 // the last poll in which it was looked at
	gone, failing bool
	late, sought  bool // see Change
}

type link struct {
	target     string
	followedAt time.Time
}

func (e *entry) isGone() bool { return e.gone }

// key is the entry's name in its folder. It shares the path's bytes.
func (s *Scanner) key(e *entry) string {
	if e.folder == s.strays {
		return e.path
	}
	return filepath.Base(e.path)
}

func (s *Scanner) track(f *folder, path string) *entry {
	e := &entry{folder: f, path: path, listing: f.listings, late: f.listed}
	f.entries[s.key(e)] = e
	s.fileSweep.add(e)
	return e
}

func (s *Scanner) untrack(e *entry) {
	e.gone = true
	delete(e.folder.entries, s.key(e))
}

func (s *Scanner) forget(e *entry) {
	s.untrack(e)
	if e.id != (identity.ID{}) || e.failing {
		s.changes = append(s.changes, &Change{Path: e.path, Was: e.id, Gone: true})
	}
}

// considerStray looks at a referred name, which may be a file or a folder.
func (s *Scanner) considerStray(path string) {
	if e := s.strays.entries[path]; e != nil {
		s.look(e)
		return
	}
	if s.leadsToMatches(path) {
		target, err := s.Calls.Resolve(path, true)
		if s.enterChild(path, target, err, true) {
			return
		}
	}
	if s.Client.Wants(path, path) {
		s.look(s.track(s.strays, path))
	}
}

func (s *Scanner) lookAtAll(f *folder) {
	for _, e := range f.entries {
		s.look(e)
	}
}

func (s *Scanner) reportAgain(e *entry) {
	e.stamp = identity.Stamp{}
	s.look(e)
}

// glance is look for a name of which there is no news.
func (s *Scanner) glance(e *entry) {
	if e.lookedIn == s.polls {
		return
	}
	if e.link == nil || s.now.Sub(e.link.followedAt) > trustLink || !s.Calls.Unchanged(e.link.target, e.id, e.stamp) {
		s.look(e)
	}
}

// look reports a name if it has changed.
func (s *Scanner) look(e *entry) {
	s.work++
	e.lookedIn = s.polls
	target, err := s.target(e)
	if elsewhere, ok := errors.AsType[*mount.Elsewhere](err); ok {
		// A known file stays known while the folder of its link does not answer.
		if !elsewhere.Stalled || e.id == (identity.ID{}) {
			s.forget(e)
			s.Client.Refer(elsewhere.FS, Referral{Path: e.path, Detour: true})
		}
		return
	}
	switch {
	case identity.IsAbsent(err) && !target.IsLink:
		s.forget(e)
		if f := e.folder; f != s.strays {
			s.markStale(f) // The file may have another name now, which the folder's last listing has not shown.
		}
		return
	case err != nil && target.IsLink && !errors.Is(err, fs.ErrPermission):
		err = fmt.Errorf("it is a link that leads to no file: %w", errors.Unwrap(err))
	}
	e.link = nil
	if target.IsLink || e.folder == s.strays {
		e.link = &link{target: target.Real, followedAt: s.now}
	}
	if target.ID == e.id && target.Stamp == e.stamp && (err != nil) == e.failing {
		return
	}
	if e.link != nil && err == nil && target.Mode.IsRegular() {
		s.Follow(target.Real) // writes and rotations are announced in the target's folder
	}
	s.changes = append(s.changes, &Change{Path: e.path, Real: cmp.Or(target.Real, e.path), Was: e.id, Info: target.Info, Err: err, Late: e.late, Sought: e.sought})
	e.id = target.ID
	e.stamp = target.Stamp
	e.failing = err != nil
}

func (s *Scanner) target(e *entry) (mount.Target, error) {
	if e.folder == s.strays {
		return s.Calls.Resolve(e.path, true)
	}
	return s.Calls.Look(e.folder.resolve(e.path))
}
