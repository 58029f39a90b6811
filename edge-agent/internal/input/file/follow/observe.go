package follow

import (
	"errors"
	"path/filepath"
	"time"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/discover"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/identity"
)

// observe takes in news about names. Files are found before any is missed, so a rename is one event.
func (t *Tailer) observe(changes []*discover.Change) {
	for _, change := range changes {
		delete(t.arrivals, change.Path)
		if !change.Gone && !t.recognise(change) {
			t.arrivals[change.Path] = &arrival{Change: change, rank: rank(change)}
		}
	}
	for _, change := range changes {
		if s := t.byFile[change.Was]; s != nil && change.Was != change.ID {
			t.locate(s)
		}
	}
}

// recognise says whether the file is a known stream's.
func (t *Tailer) recognise(change *discover.Change) bool {
	s := t.byFile[change.ID]
	if s == nil {
		return false
	}
	if s.source == nil && !t.revive(s, change.Path) {
		return true
	}
	if path := change.Real; !s.seen && path == s.Location && path == s.Home && path == s.Path {
		t.families.remove(s)
		s.Location, s.Home, s.Path = path, path, path // frees the state's copy, as the scanner keeps this one anyway
		t.families.add(s)
	}
	moved := s.Missing != 0 || (change.Real != s.Location && !holds(s.Location, s.File))
	if moved {
		t.settle(s, change.Real)
	}
	if s.seen = true; change.Stamp != s.Stamp || (moved && !s.Archive) {
		if err := t.check(s); errors.Is(err, errReplaced) {
			return false
		}
	}
	t.noteOwn(s)
	t.enqueue(s)
	return true
}

// revive puts a stream whose path no glob matches any more under a path that one does.
func (t *Tailer) revive(s *stream, path string) bool {
	if s.source = t.sourceOf(path); s.source != nil {
		s.Path = path
		t.families.add(s)
		t.changed(s, saveAll)
	}
	return s.source != nil
}

func holds(path string, id identity.ID) bool {
	info, err := identity.Stat(path)
	return err == nil && info.ID == id
}

// settle records where a stream's file is.
func (t *Tailer) settle(s *stream, location string) {
	if s.fromSpool {
		t.release(s)
	}
	if s.Missing != 0 {
		s.Drained = s.Drained && s.behind() == 0
	}
	folder, _ := identity.Stat(filepath.Dir(location))
	s.Location, s.Folder, s.Missing, s.givenUp, s.err = location, folder.Inode, 0, false, nil
	t.changed(s, saveAll)
}

// locate looks for a stream's file after it has lost a name.
func (t *Tailer) locate(s *stream) {
	switch {
	case !holds(s.Location, s.File):
		t.miss(s)
	case s.source != nil:
		t.scanner.Follow(s.Location)
	}
}

// miss starts the search for a stream's file, or for a copy of it.
func (t *Tailer) miss(s *stream) {
	if s.Missing == 0 {
		s.Missing = t.now.UnixNano()
		t.changed(s, saveProgress)
	}
	t.wake(s, 0)
	if s.source == nil {
		return
	}
	exists := s.File != noFile && (s.file == nil || s.file.Refresh() != nil || !s.file.Deleted)
	for _, folder := range s.folders() {
		if exists {
			t.scanner.Search(folder)
		} else {
			t.scanner.Relist(folder)
		}
	}
	if exists && t.searchAt.IsZero() {
		t.searchAt = t.now.Add(2 * time.Second)
	}
}
