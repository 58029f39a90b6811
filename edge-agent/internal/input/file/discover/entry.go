package discover

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/identity"
)

// entry is a name that is reported on, and what was last reported.
type entry struct {
	folder        *folder
	path          string
	id            identity.ID
	stamp         identity.Stamp
	listing       uint32
	gone, failing bool
	busy          bool // it had changed at the last look, and so probably has again
}

func (e *entry) isGone() bool { return e.gone }

func (s *Scanner) track(f *folder, name string) *entry {
	e := f.entries[name]
	if e == nil {
		e = &entry{folder: f, path: join(f.path, name), listing: f.listings}
		f.entries[filepath.Base(e.path)] = e // shares the path's bytes
		s.fileSweep.add(e)
	}
	return e
}

func (s *Scanner) forget(e *entry) {
	e.gone = true
	delete(e.folder.entries, filepath.Base(e.path))
	if e.id != (identity.ID{}) || e.failing {
		s.changes = append(s.changes, &Change{Path: e.path, Was: e.id, Gone: true})
	}
}

func (s *Scanner) lookAtAll(f *folder) {
	for _, e := range f.entries {
		s.look(e)
	}
}

func (s *Scanner) look(e *entry) {
	if !e.busy && !e.failing && e.id != (identity.ID{}) && identity.Unchanged(e.path, e.id, e.stamp) {
		return
	}
	info, err := identity.Lstat(e.path)
	if identity.IsAbsent(err) {
		s.forget(e)
		return
	}
	isLink := info.Mode&fs.ModeSymlink != 0
	if isLink {
		if info, err = identity.Stat(e.path); err != nil && !errors.Is(err, fs.ErrPermission) {
			err = fmt.Errorf("it is a link that leads to no file: %w", errors.Unwrap(err))
		}
	}
	e.busy = info.ID == e.id && info.Stamp != e.stamp
	if info.ID == e.id && info.Stamp == e.stamp && (err != nil) == e.failing {
		return
	}
	change := &Change{Path: e.path, Real: e.folder.resolve(e.path), Was: e.id, Info: info, Err: err}
	if isLink && err == nil {
		if change.Real, err = filepath.EvalSymlinks(e.path); err != nil {
			return // it changed again; the next look will tell
		}
		if info.Mode.IsRegular() {
			s.Follow(change.Real) // writes and rotations are announced in the target's folder
		}
	}
	e.id, e.stamp, e.failing = info.ID, info.Stamp, err != nil
	s.changes = append(s.changes, change)
}
