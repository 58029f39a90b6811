package follow

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"slices"
	"sync"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/identity"
)

const fingerprintSize = 1024

// matcher finds the streams of one follower that positions may be in.
type matcher struct {
	*follower
	byPath map[string][]*stream
	// byFingerprint reads every file, so it waits until a position needs it.
	byFingerprint func() map[string][]*stream
}

func newMatcher(f *follower) *matcher {
	m := &matcher{follower: f, byPath: map[string][]*stream{}}
	for _, s := range f.ownStreams() {
		for _, path := range slices.Compact([]string{s.Path, s.Home, s.Location}) {
			m.byPath[path] = append(m.byPath[path], s)
		}
	}
	m.byFingerprint = sync.OnceValue(func() map[string][]*stream {
		streams := map[string][]*stream{}
		for _, s := range f.ownStreams() {
			if head := m.head(s); len(head) == fingerprintSize {
				sum := hexSum(head)
				streams[sum] = append(streams[sum], s)
			}
		}
		return streams
	})
	return m
}

// search adds what this follower knows of a position to a match.
func (m *matcher) search(position Position, found *match) {
	target, err := m.calls.Resolve(position.Path, true)
	var atPath *stream
	if err == nil {
		atPath = m.catalog.byFile[target.ID]
	}
	switch {
	case atPath != nil && atPath.source != nil:
		found.blame(causeReplaced)
	case errors.Is(err, fs.ErrPermission), err == nil && (m.sources.of(position.Path) != nil || m.sources.of(target.Real) != nil):
		found.blame(causeUnreadable)
	case identity.IsAbsent(err):
		found.blame(causeGone)
	}
	relatives := []*stream{atPath}
	if position.Inode != 0 || position.Fingerprint != "" {
		relatives = slices.Concat(relatives, m.family(position.Path), m.family(target.Real))
	}
	for _, s := range relatives {
		// A file and its successor share a fingerprint if both begin with a long header.
		if m.hasIdentity(s, position) && (found.named == nil || likelihood(s, position) > likelihood(found.named, position)) {
			found.named = s
		}
	}
	if found.named != nil {
		return
	}
	strangers := []*stream{m.catalog.byFile[identity.ID{Device: position.Device, Inode: position.Inode}]}
	if position.Fingerprint != "" {
		strangers = m.byFingerprint()[position.Fingerprint]
	}
	for _, s := range strangers {
		// Inodes are reused and headers are shared. With no name to go by, the offset must be evidence too.
		if m.hasIdentity(s, position) && m.startsLine(s, position.Offset) {
			found.addOther(s)
		}
	}
}

// family gives the streams that have or had a path, and those that it is named after.
func (m *matcher) family(path string) []*stream {
	if path == "" {
		return nil
	}
	return slices.Concat(m.byPath[path], m.catalog.families.originals(path, path))
}

func (m *matcher) isEligible(s *stream) bool {
	return s != nil && s.follower == m.follower && s.source != nil && !s.Archive && !s.gone()
}

// hasIdentity leaves the device aside, since its number can change when the host starts.
func (m *matcher) hasIdentity(s *stream, position Position) bool {
	switch {
	case !m.isEligible(s):
		return false
	case position.Fingerprint != "":
		return hasFingerprint(m.head(s), position.Fingerprint)
	case isYounger(s, position):
		return false
	}
	return position.Inode == 0 || position.Inode == s.File.Inode
}

func isYounger(s *stream, position Position) bool {
	return position.Saved != 0 && s.Birth > position.Saved
}

// likelihood ranks the streams that have a position's identity.
func likelihood(s *stream, position Position) int {
	switch {
	case position.Offset > s.Size:
		return 0
	case isYounger(s, position):
		return 1
	}
	return 2
}

// head gives the bytes that a fingerprint is made of, or as many as can be read.
func (m *matcher) head(s *stream) []byte {
	if !m.isEligible(s) {
		return nil
	}
	if err := m.tracker.check(s); err != nil {
		return nil
	}
	head := make([]byte, fingerprintSize)
	n, _ := s.file.ReadAt(head, 0)
	return head[:n]
}

func (m *matcher) startsLine(s *stream, offset int64) bool {
	if err := m.tracker.check(s); err != nil || offset > s.Size {
		return false
	}
	start, err := s.file.LineStart(offset, 0, s.charset())
	return err == nil && start == offset
}

// hasFingerprint also tries each length that the file had while it was too short for a whole fingerprint.
func hasFingerprint(head []byte, fingerprint string) bool {
	if hexSum(head) == fingerprint {
		return true
	}
	hash := sha256.New()
	for pair := range slices.Chunk(hex.AppendEncode(nil, head), 2) {
		hash.Write(pair)
		if hex.EncodeToString(hash.Sum(nil)) == fingerprint {
			return true
		}
	}
	return false
}

func hexSum(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
