package follow

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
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

// Import moves streams that have sent nothing to these positions, and measures what they skip. Call it after AwaitScan.
func (in *Input) Import(positions []Position) (skipped Extent, unused []Position, err error) {
	in.store.Lock()
	defer in.store.Unlock()
	used := make([]bool, len(positions))
	moved := map[*stream]bool{}
	stalled := in.crew.onEach(func(f *follower) {
		byPath := map[string][]*stream{}
		for _, s := range f.ownStreams() {
			for _, path := range slices.Compact([]string{s.Path, s.Home, s.Location}) {
				byPath[path] = append(byPath[path], s)
			}
		}
		for i, position := range positions {
			streams := slices.Concat(byPath[position.Path], f.catalog.families.originals(position.Path, position.Path))
			at := slices.IndexFunc(streams, func(s *stream) bool { return s.follower == f && f.tracker.fits(s, position) })
			if at < 0 {
				continue
			}
			if err := f.reader.skipTo(streams[at], position.Offset); err == nil {
				used[i] = true
				moved[streams[at]] = true
			}
		}
	})
	for i, position := range positions {
		if !used[i] {
			unused = append(unused, position)
		}
	}
	for s := range moved {
		s.Old = false
		in.ledger.changed(s, saveAll)
		skipped.Files++
		skipped.Bytes += s.Acked.End
	}
	err = in.store.Commit(in.options.Clock())
	if len(stalled) > 0 {
		err = fmt.Errorf("the file system at %s does not answer, so its offsets were not taken over; mend it, and run this again", stalled[0].calls.Own.Point)
	}
	return skipped, unused, err
}

// fits says whether a position is in a stream's file, and the stream may still be moved there.
func (t *tracker) fits(s *stream, position Position) bool {
	if s.source == nil || s.started() || s.Archive {
		return false
	}
	if err := t.check(s); err != nil || position.Offset > s.Size {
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
	target, err := t.calls.Resolve(position.Path, true)
	return err == nil && target.ID == s.File
}
