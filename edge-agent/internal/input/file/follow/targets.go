package follow

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/identity"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/mount"
)

// admitMissedTargets takes the stream of a link's new target, and ships the files that the link led to in between, unseen.
// Such a file is named like both targets but for its numbers, and was written after the former and before the new one.
func (m *admission) admitMissedTargets(s *stream) {
	former := m.formerTarget(s)
	if former == nil {
		return
	}
	folder := filepath.Dir(s.Home)
	entries, _ := mount.Do(m.calls, folder, func() ([]os.DirEntry, error) { return os.ReadDir(folder) }) // the scanner reports a failure
	present, err := m.calls.Lstat(s.Location)
	if err != nil {
		return
	}
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		target, _ := identity.CutCompression(path)
		// A target comes before its archive in the listing, and once it has a stream, that archive is wanted as its copy.
		if !entry.Type().IsRegular() || !s.isNumberedLike(target) || m.finder.Wants(path, path) || s.source.Exclude.Match(path) {
			continue
		}
		info, err := m.calls.Lstat(path)
		if err == nil && m.catalog.byFile[info.ID] == nil && info.Owner == present.Owner && info.ModTime > former.ModTime {
			m.admitTarget(path, former, s)
		}
	}
}

// formerTarget gives the latest other stream that a link has led to, if its file was named and placed like this one's.
func (m *admission) formerTarget(s *stream) (former *stream) {
	isLink := filepath.Base(s.Path) != filepath.Base(s.Home) && s.Location == s.Home && identity.Serials(filepath.Base(s.Home)) > 0
	if !isLink || !s.wanted() || m.globs.isNew(s.Path, m.calls.Own) || !m.maySearchAll() {
		return nil
	}
	for _, other := range m.catalog.byKey {
		if other.Path == s.Path && other.Home != s.Home && (former == nil || other.ModTime > former.ModTime) {
			former = other
		}
	}
	if former == nil || filepath.Dir(former.Home) != filepath.Dir(s.Home) || !s.isNumberedLike(former.Home) {
		return nil
	}
	return former
}

func (m *admission) admitTarget(path string, former, next *stream) {
	file, err := m.openFile(path)
	if err != nil {
		m.warnings.unread(path, err)
		return
	}
	_, err = file.Vet(path, next.Guest)
	nextBegun := next.FirstModTime
	if next.Birth != 0 {
		nextBegun = min(nextBegun, next.Birth)
	}
	isBetween := (file.begun() == 0 || file.begun() > former.ModTime-handover) && file.ModTime < nextBegun+handover
	target, _ := identity.CutCompression(path)
	if file.IsArchive() { // Its times say little, so its name must show that it is not of an earlier target, which was shipped.
		isBetween = byNumber(former.Home, target) < 0 && byNumber(target, next.Home) < 0
	}
	if err != nil || !isBetween {
		file.Close()
		return
	}
	s := &stream{source: next.source, Path: next.Path, Home: target, Location: path, FirstModTime: file.ModTime, Guest: next.Guest}
	m.register(s)
	m.tracker.take(s, file)
	_ = m.tracker.measure(s, file.Tail()) // it deals with a failure
	m.finder.scanner.Follow(path)
	m.sender.enqueue(s)
	m.descriptors.rest(s)
}

// byNumber compares two paths that differ only in their numbers.
func byNumber(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) }
