// Package discover finds the files that globs match on one file system, and reports their changes.
// Polling alone is correct; notifications only make it prompt. A name that leads to another
// file system is referred to that one's scanner, and is not touched.
package discover

import (
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/identity"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/mount"
)

// Interval is how often Poll is meant to be called. Each poll costs the same few calls for every busy
// file, however little it has gained, so this trades delay for CPU.
const Interval = 400 * time.Millisecond

// workPerCall is how many names and folders Poll and Resume look at before they return.
const workPerCall = 4096

// Change is news about one name.
type Change struct {
	Path string // as the glob spells it
	Real string // with links resolved
	Was  identity.ID
	identity.Info
	Gone bool
	Err  error // the name is there, but cannot be looked at or listed
	// Late says that the name was not there when the scanner first listed its folder.
	Late bool
	// Sought says that the name is reported only because Misses accepted it.
	Sought bool
}

// Referral is a name for a scanner to look at, wherever its folder is.
type Referral struct {
	Path string
	// Root says that a glob starts at this folder, which is waited for while it is absent.
	Root bool
	// Detour says that the path starts on another file system, or passes through one.
	Detour bool
}

// Client is who a scanner works for.
type Client interface {
	// Wants is asked about each new name.
	Wants(path, real string) bool
	// Misses is asked about files of any name during a search.
	Misses(path, real string, info identity.Info) bool
	// Refer passes on a name that leads to another file system.
	Refer(to *mount.FS, name Referral)
	// Impatient says that the scanner should return soon, though it has not done its share of work.
	Impatient() bool
}

// Options are what a scanner needs.
type Options struct {
	// Globs are absolute.
	Globs         []string
	Client        Client
	Calls         *mount.Caller
	Notifications bool
	// Watchers is needed only with Notifications.
	Watchers *Watchers
	Log      *zap.Logger
}

// Scanner belongs to the goroutine of its caller. Others that hold the caller's lock may use Relist.
type Scanner struct {
	Options
	descend []string // globs of the folders that may hold matches

	folders  map[string]*folder
	strays   *folder              // holds the referred files, by their whole paths
	eager    map[*folder]struct{} // the folders that are visited in every poll
	queue    []*folder            // those whose visit is due
	listings []*folder            // those whose listing is under way
	// expedited counts how often each folder was listed out of turn since the last poll.
	expedited map[*folder]int

	folderSweep sweep[*folder]
	fileSweep   sweep[*entry]

	watcher     *watcher
	watches     map[string][]*folder // by real path
	unwatchable bool

	now     time.Time
	polls   uint32
	work    int
	changes []*Change
}

// Root is the folder at which a glob starts.
func Root(glob string) string {
	base, _ := doublestar.SplitPattern(glob)
	return filepath.FromSlash(base)
}

// NewScanner makes a scanner that knows no folder yet. Give it the globs' roots through Accept.
func NewScanner(options Options) *Scanner {
	s := &Scanner{
		Options: options, unwatchable: !options.Notifications, strays: &folder{entries: map[string]*entry{}, referred: true},
		folders: map[string]*folder{}, watches: map[string][]*folder{}, eager: map[*folder]struct{}{}, expedited: map[*folder]int{},
	}
	for _, glob := range s.Globs {
		_, rest := doublestar.SplitPattern(glob)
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

// Accept takes on a glob's root, or a name from another scanner.
func (s *Scanner) Accept(name Referral, now time.Time) {
	s.now = now
	if !name.Root {
		s.considerStray(name.Path)
		return
	}
	f := s.folder(name.Path)
	f.root = true
	f.referred = f.referred || name.Detour
	f.home = f.home || !name.Detour
	s.enqueue(f)
}

// Poll follows the hints, and does a share of the work of looking at everything.
func (s *Scanner) Poll(now time.Time) []*Change {
	s.now = now
	s.work = 0
	s.polls++
	clear(s.expedited)
	s.followHints()
	for f := range s.eager {
		s.enqueue(f)
	}
	s.visitQueued()
	least := 16
	if s.unwatchable {
		least = 256
	}
	s.folderSweep.step(least, func(f *folder) bool {
		// A muted folder that was queued above has all its files looked at by that visit.
		if _, eager := s.eager[f]; !eager || f.mutedUntil.IsZero() {
			s.visit(f)
		}
		return !s.Client.Impatient()
	})
	s.fileSweep.step(least, func(e *entry) bool {
		s.glance(e)
		return !s.Client.Impatient()
	})
	return s.take()
}

// Hurry has Resume list every folder that is new, or that Relist or Search has named, however recently it was listed.
func (s *Scanner) Hurry() {
	for f := range s.eager {
		f.listAfter = time.Time{}
		s.enqueue(f)
	}
}

// Resume goes on with the folders whose visit is due.
func (s *Scanner) Resume(now time.Time) []*Change {
	s.now = now
	s.work = 0
	s.visitQueued()
	return s.take()
}

// Busy says whether Resume has work to do.
func (s *Scanner) Busy() bool { return len(s.queue) > 0 }

// IsListing says whether the listing of a folder above this path is under way.
func (s *Scanner) IsListing(path string) bool {
	return slices.ContainsFunc(s.listings, func(f *folder) bool { return strings.HasPrefix(path, f.path) })
}

// OwesListing says whether a folder may hold names that have not been reported yet.
func (s *Scanner) OwesListing(path string) bool {
	f := s.folders[path]
	return f != nil && !f.elsewhere && f.id != (identity.ID{}) && (f.stale || f.listing != nil)
}

// IsEmpty says whether nothing is left to look at on the scanner's file system.
func (s *Scanner) IsEmpty() bool {
	for _, f := range s.folders {
		if !f.elsewhere {
			return false
		}
	}
	return len(s.strays.entries) == 0
}

// Follow reports on a file that no glob leads to, until it is gone.
func (s *Scanner) Follow(path string) {
	f := s.folder(filepath.Dir(path))
	if name := filepath.Base(path); f.entries[name] == nil {
		f.follow = append(f.follow, name)
		s.eager[f] = struct{}{}
	}
}

// Relist asks Wants again about the names in a folder, and says whether it knows the folder.
func (s *Scanner) Relist(path string) bool {
	f := s.folders[path]
	if f == nil || f.elsewhere {
		return false
	}
	s.markStale(f)
	return true
}

// RelistAll is Relist for every folder.
func (s *Scanner) RelistAll() {
	for path := range s.folders {
		s.Relist(path)
	}
}

// Recheck reports on a known name again, though it may not have changed.
func (s *Scanner) Recheck(path string) {
	e := s.strays.entries[path]
	if f := s.folders[filepath.Dir(path)]; f != nil && e == nil {
		e = f.entries[filepath.Base(path)]
	}
	if e != nil {
		s.reportAgain(e)
	}
}

// Search asks Misses about the files in a folder that Wants turns down.
func (s *Scanner) Search(path string) {
	f := s.folder(path)
	f.search = true
	s.markStale(f)
}

// Expedite has Resume list a small folder that Relist or Search has named, without waiting for the next poll.
func (s *Scanner) Expedite(path string) {
	f := s.folders[path]
	if f != nil && f.stale && f.size <= maxMutedFiles && s.expedited[f] < expeditedPerPoll {
		s.expedited[f]++
		f.listAfter = time.Time{}
		s.enqueue(f)
	}
}

// Drop stops the reports on a name that a search has found, and that has turned out not to matter.
func (s *Scanner) Drop(path string) {
	if f := s.folders[filepath.Dir(path)]; f != nil {
		if e := f.entries[filepath.Base(path)]; e != nil && e.sought {
			s.untrack(e)
		}
	}
}

// ReportAgain reports the known names of some files, though they may not have changed.
func (s *Scanner) ReportAgain(accept func(path string, id identity.ID) bool) {
	for _, e := range s.fileSweep.items {
		if !e.gone && accept(e.path, e.id) {
			s.reportAgain(e)
		}
	}
}

// CurrentAsOf is the time before which every new name has been reported.
func (s *Scanner) CurrentAsOf() time.Time {
	oldest := s.now
	for _, f := range s.folders {
		if !f.elsewhere && f.currentAt.Before(oldest) {
			oldest = f.currentAt
		}
	}
	return oldest
}

// Close ends its watches and listings. It makes calls that may hang, and so is for a caller that has let go of its lock.
func (s *Scanner) Close() {
	s.watcher.close()
	for _, f := range s.listings {
		_ = f.dir.Close()
	}
}

func (s *Scanner) take() []*Change {
	changes := s.changes
	s.changes = nil
	return changes
}

func (s *Scanner) enqueue(f *folder) {
	if !f.queued {
		f.queued = true
		s.queue = append(s.queue, f)
	}
}

// visitQueued goes breadth first, and a long listing goes to the back again, so that a large tree or folder delays no small one.
func (s *Scanner) visitQueued() {
	for len(s.queue) > 0 && s.work < workPerCall {
		f := s.queue[0]
		s.queue[0] = nil
		s.queue = s.queue[1:]
		f.queued = false
		if !f.gone {
			s.visit(f)
		}
		if s.Client.Impatient() {
			return
		}
	}
}

func (s *Scanner) leadsToMatches(path string) bool {
	path = filepath.ToSlash(path)
	return slices.ContainsFunc(s.descend, func(glob string) bool { return doublestar.MatchUnvalidated(glob, path) })
}
