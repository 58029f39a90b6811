package discover

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"
)

const (
	// restPerName spaces the listings of a folder so that they take about 1% of a core.
	restPerName  = 60 * time.Microsecond
	namesPerRead = 512
	// maxListings bounds the descriptors of folders that are listed in turns. Further ones are listed at once.
	maxListings = 8
	// expeditedPerPoll allows for finding a rotated file, and then the generations that are named like it.
	expeditedPerPoll = 3
)

// listing is the reading of a folder's names, which may take several visits.
type listing struct {
	dir       *os.File
	names     int
	searching bool
}

func (s *Scanner) list(f *folder) {
	// These are cleared first, so that a request during the listing leads to another.
	searching := f.search
	f.stale, f.search = false, false
	f.listings++
	f.listedAt = s.now
	dir, err := s.openFolder(f.real)
	if err != nil {
		s.noteListing(f, err)
		return
	}
	f.listing = &listing{dir: dir, searching: searching}
	s.listings = append(s.listings, f)
	s.continueListing(f)
	for f.listing != nil && len(s.listings) > maxListings {
		s.continueListing(f)
	}
}

func (s *Scanner) continueListing(f *folder) {
	names, err := s.readNames(f)
	f.names += len(names)
	s.work += len(names)
	for _, name := range names {
		// In a folder of few files, a name that now holds another file is worth finding at once.
		if e := f.entries[name.Name()]; e != nil && len(f.entries) > maxMutedFiles {
			e.listing = f.listings
		} else {
			s.consider(f, name.Name(), name.Type())
		}
	}
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		s.endListing(f, err)
	case len(names) < namesPerRead:
		s.endListing(f, nil)
	}
}

func (s *Scanner) endListing(f *folder, err error) {
	ended := f.listing
	f.listing = nil
	f.listed = true
	f.size = ended.names
	s.listings = slices.DeleteFunc(s.listings, func(other *folder) bool { return other == f })
	s.closeFolder(ended.dir)
	s.noteListing(f, err)
	cost := ended.names
	if ended.searching {
		cost += 4 * (ended.names - len(f.entries)) // each unwanted name took a call
	}
	f.listAfter = s.now.Add(time.Duration(cost) * restPerName)
	stale := f.stale
	for _, e := range f.entries {
		if e.listing != f.listings {
			s.look(e)
		}
	}
	f.stale = stale // These names were gone before the listing, so it has shown where their files went.
}

func (s *Scanner) noteListing(f *folder, err error) {
	if (err != nil) != f.unlistable {
		f.unlistable = err != nil
		s.changes = append(s.changes, &Change{Path: f.path, Real: f.path, Err: err, Gone: err == nil})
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
	real := f.resolve(path)
	if !kind.IsRegular() && s.leadsToMatches(path) {
		target, err := s.Calls.Look(real)
		if s.enterChild(path, target, err, false) {
			return
		}
	}
	wanted := s.Client.Wants(path, real)
	searching := f.listing != nil && f.searching && kind.IsRegular()
	if wanted || (searching && s.isMissed(path, real)) {
		e := s.track(f, path)
		e.sought = !wanted
		s.look(e)
	}
}

func (s *Scanner) isMissed(path, real string) bool {
	target, err := s.Calls.Look(real)
	return err == nil && s.Client.Misses(path, real, target.Info)
}

func (s *Scanner) openFolder(real string) (*os.File, error) {
	defer s.Calls.Begin(real).End()
	return os.Open(real)
}

func (s *Scanner) readNames(f *folder) ([]os.DirEntry, error) {
	dir := f.dir
	defer s.Calls.Begin(f.real).End()
	return dir.ReadDir(namesPerRead)
}

func (s *Scanner) closeFolder(dir *os.File) {
	defer s.Calls.Begin(dir.Name()).End()
	_ = dir.Close()
}
