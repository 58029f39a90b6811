// Package discover finds the files that globs match and reports their changes.
// Polling alone is correct; notifications only make it prompt.
package discover

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/identity"
)

// Interval is how often Poll is meant to be called. Each poll costs the same few calls for every busy
// file, however little it has gained, so this trades delay for CPU.
const Interval = 400 * time.Millisecond

// Change is news about one name.
type Change struct {
	Path string // as the glob spells it
	Real string // with links resolved
	Was  identity.ID
	identity.Info
	Gone bool
	Err  error // the name is there, but cannot be looked at or listed
}

// Interest chooses the names to report.
type Interest interface {
	// Wants is asked about each new name.
	Wants(path, real string) bool
	// Misses is asked about files of any name during a search.
	Misses(path string, id identity.ID) bool
}

// Scanner is not safe to share.
type Scanner struct {
	interest Interest
	watcher  *Watcher
	log      *zap.Logger
	descend  []string // globs of the folders that may hold matches

	folders map[string]*folder
	watches map[string][]*folder // by real path
	eager   map[*folder]struct{} // those looked at in every poll

	folderSweep sweep[*folder]
	fileSweep   sweep[*entry]
	unwatchable bool

	now     time.Time
	changes []*Change
}

// NewScanner makes a scanner for absolute globs. The watcher may be nil.
func NewScanner(globs []string, interest Interest, watcher *Watcher, log *zap.Logger) *Scanner {
	s := &Scanner{
		interest: interest, watcher: watcher, log: log, unwatchable: watcher == nil,
		folders: map[string]*folder{}, watches: map[string][]*folder{}, eager: map[*folder]struct{}{},
	}
	for _, glob := range globs {
		base, rest := doublestar.SplitPattern(glob)
		s.folder(filepath.FromSlash(base)).root = true
		prefix := glob[:len(glob)-len(rest)]
		parts := strings.Split(rest, "/")
		for i, part := range parts {
			if i < len(parts)-1 || part == "**" {
				s.descend = append(s.descend, prefix+strings.Join(parts[:i+1], "/"))
			}
		}
	}
	return s
}

// Scan lists at once every folder that is new, or that Relist or Search has named.
func (s *Scanner) Scan(now time.Time) []*Change {
	s.now = now
	for f := range s.eager {
		f.listAfter = time.Time{}
	}
	s.visitEager()
	return s.take()
}

// Poll follows the hints, and does a bounded share of the work of looking at everything.
func (s *Scanner) Poll(now time.Time) []*Change {
	s.now = now
	s.followHints()
	s.visitEager()
	least := 16
	if s.unwatchable {
		least = 256
	}
	s.folderSweep.step(least, s.visit)
	s.fileSweep.step(least, s.look)
	return s.take()
}

// Follow reports on a file that no glob leads to, until it is gone.
func (s *Scanner) Follow(path string) {
	if f, name := s.folder(filepath.Dir(path)), filepath.Base(path); f.entries[name] == nil {
		f.follow = append(f.follow, name)
		s.eager[f] = struct{}{}
	}
}

// Relist asks Wants again about the names in a known folder.
func (s *Scanner) Relist(path string) {
	if f := s.folders[path]; f != nil {
		s.markStale(f)
	}
}

// RelistAll is Relist for every folder.
func (s *Scanner) RelistAll() {
	for _, f := range s.folders {
		s.markStale(f)
	}
}

// Recheck reports on a known name again, though it may not have changed.
func (s *Scanner) Recheck(path string) {
	if f := s.folders[filepath.Dir(path)]; f != nil {
		if e := f.entries[filepath.Base(path)]; e != nil {
			e.stamp = identity.Stamp{}
			s.look(e)
		}
	}
}

// Search asks Misses about the files in a folder that Wants turns down.
func (s *Scanner) Search(path string) {
	f := s.folder(path)
	f.search = true
	s.markStale(f)
}

// Missed reports again the known names of the files that Misses accepts.
func (s *Scanner) Missed() {
	for _, e := range s.fileSweep.items {
		if !e.gone && s.interest.Misses(e.path, e.id) {
			e.stamp = identity.Stamp{}
			s.look(e)
		}
	}
}

// CurrentAsOf is the time before which every new name has been reported.
func (s *Scanner) CurrentAsOf() time.Time {
	oldest := s.now
	for _, f := range s.folders {
		if f.currentAt.Before(oldest) {
			oldest = f.currentAt
		}
	}
	return oldest
}

func (s *Scanner) take() []*Change {
	changes := s.changes
	s.changes = nil
	return changes
}

// visitEager also visits the folders that it finds on the way.
func (s *Scanner) visitEager() {
	visited := map[*folder]bool{}
	for again := true; again; {
		again = false
		for _, f := range slices.Collect(maps.Keys(s.eager)) {
			if !visited[f] {
				visited[f], again = true, true
				s.visit(f)
			}
		}
	}
}

func (s *Scanner) leadsToMatches(path string) bool {
	path = filepath.ToSlash(path)
	return slices.ContainsFunc(s.descend, func(glob string) bool { return doublestar.MatchUnvalidated(glob, path) })
}

// Close ends its watches.
func (s *Scanner) Close() {
	for real := range s.watches {
		s.watcher.Remove(real)
	}
}
