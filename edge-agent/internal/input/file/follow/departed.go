package follow

import (
	"path/filepath"
	"slices"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/content"
)

// maxDeparted is how many streams are remembered after their files have gone for good, at about 0.7 KiB each.
const maxDeparted = 2048

// retireStream takes a stream whose file has gone for good out of the catalog, and remembers it in case that file or a copy turns up after all.
func (f *follower) retireStream(s *stream) {
	if !s.started() || s.Head.Len == 0 {
		f.forget(s)
		return
	}
	id := s.File
	f.drop(s)
	s.File = id
	s.Departed = true
	f.ledger.changed(s, saveAll)
	f.catalog.departed = append(f.catalog.departed, s)
	for len(f.catalog.departed) > maxDeparted {
		f.ledger.changed(f.catalog.departed[0], saveNothing)
		f.catalog.departed[0] = nil
		f.catalog.departed = f.catalog.departed[1:]
	}
}

// recall brings back the departed stream that a file continues, if there is one.
func (m *admission) recall(a *arrival, file *file) *stream {
	if len(m.catalog.departed) == 0 || file.Size == 0 {
		return nil
	}
	head, first, _ := file.Head() // A file that cannot be read starts like no other.
	var candidates []*stream
	for _, s := range slices.Backward(m.catalog.departed) {
		isItself := s.File.Inode == file.Inode && s.Birth == file.Birth && s.Birth != 0
		// A few lines may well be written again, as by a nightly job, but not at the very same time.
		if isItself || ((s.Head.Len == content.Window || s.ModTime == file.ModTime) && s.mayStartWith(head, first) && s.isNamedIn(a)) {
			candidates = append(candidates, s)
		}
	}
	for _, s := range candidates[:min(len(candidates), maxFamily)] {
		source := m.sources.of(s.Path)
		if own := m.sources.of(a.Path); source == nil || (own != nil && own != source) || !holdsAll(file, s) {
			continue
		}
		if !slices.Contains(m.catalog.departed, s) { // another follower was quicker
			continue
		}
		m.catalog.departed = without(m.catalog.departed, s)
		s.Departed = false
		s.Copy = file.IsArchive() || (s.Birth != file.Birth && filepath.Base(a.Real) != filepath.Base(s.Home))
		s.File = noFile
		s.source = source
		m.adopt(s)
		m.catalog.add(s)
		return s
	}
	return nil
}

// isNamedIn says whether an arrival is where the stream's file was, or is named like a copy of it.
func (s *stream) isNamedIn(a *arrival) bool {
	folder, name := filepath.Split(a.Real)
	home, _ := filepath.Split(s.Home)
	isNear := folder == home || s.ModTime == a.ModTime
	return a.Real == s.Location || (s.isNamedAfterHome(name) && (isNear || s.Length > content.Window)) || (isNear && name == filepath.Base(s.Home))
}

// holdsAll says whether a file has all that was sent of a stream, by its checksum if that is quick to work out.
func holdsAll(file *file, s *stream) bool {
	if file.Holds(s.Head, s.Acked, s.Sent) != nil {
		return false
	}
	if !s.hasChecksum() || s.Shipped.Len() > recheckSuspect {
		return true
	}
	sum := content.ChecksumFrom(s.Shipped.Start)
	return file.Extend(&sum, s.Shipped.End) == nil && sum == s.Shipped
}
