package follow

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
)

// Position is how far another shipper has come in a file.
type Position struct {
	Path   string
	Offset int64
	// The file may have been rotated since. One of these, if known, tells where to.
	Inode       uint64
	Fingerprint string // the SHA-256 of its first 1024 bytes, in hex
}

// Import moves streams that have sent nothing to these positions, and measures what they skip.
func (t *Tailer) Import(positions []Position) (skipped Extent, unused []Position, err error) {
	byPath := map[string][]*stream{}
	for _, s := range t.streams {
		for _, path := range slices.Compact([]string{s.Path, s.Home, s.Location}) {
			byPath[path] = append(byPath[path], s)
		}
	}
	moved := map[*stream]bool{}
	for _, position := range positions {
		streams := slices.Concat(byPath[position.Path], t.families.originals(position.Path, position.Path))
		i := slices.IndexFunc(streams, func(s *stream) bool { return t.isAt(s, position) })
		if i < 0 || t.skipTo(streams[i], position.Offset) != nil {
			unused = append(unused, position)
			continue
		}
		moved[streams[i]] = true
	}
	for s := range moved {
		s.Old = false
		t.changed(s, saveAll)
		skipped.Files++
		skipped.Bytes += s.Acked.End
	}
	return skipped, unused, t.commit()
}

func (t *Tailer) isAt(s *stream, position Position) bool {
	if s.source == nil || s.started() || s.Archive || t.check(s) != nil || position.Offset > s.Size {
		return false
	}
	switch {
	case position.Fingerprint != "":
		head := make([]byte, 1024)
		_, err := s.file.ReadAt(head, 0)
		sum := sha256.Sum256(head)
		return err == nil && hex.EncodeToString(sum[:]) == position.Fingerprint
	case position.Inode != 0:
		return s.File.Inode == position.Inode
	}
	return holds(position.Path, s.File)
}
