package follow

import "fmt"

// Position is how far another shipper has come in a file.
type Position struct {
	Path   string
	Offset int64
	// The file may have been rotated since, or have other names. The inode or the fingerprint, if known, tells it from others.
	Inode, Device uint64
	// Fingerprint is a SHA-256 in hex: of the file's first 1024 bytes, or of the hex form of all its bytes while it had fewer.
	Fingerprint string
	// Saved is a time by which the file existed, in Unix nanoseconds, or 0. A younger file has only inherited its inode or its name.
	Saved int64
}

// Miss is a position that was not taken over.
type Miss struct {
	Path  string
	Cause Cause
}

// Cause is why a position was not taken over. The greater of two says more.
type Cause uint8

const (
	causeNoSource Cause = iota
	causeGone
	causeUnreadable
	causeReplaced
	causeAmbiguous
	causeShorter
	causeShipped
)

// String gives the cause with its remedy.
func (c Cause) String() string {
	return [...]string{
		causeNoSource:   "no source matches it; add it to a source's paths",
		causeGone:       "it is gone, and no source has it under another name; run this where Filebeat ran, with the logs at the same paths",
		causeUnreadable: "the agent's user cannot read it; let that user read it and its folders, and run this again",
		causeReplaced:   "another file has its name now, or Filebeat's fingerprint is not the default one; if it was rotated, add the new place to the source's rotated",
		causeAmbiguous:  "several files begin with the same bytes, and its path leads to none of them; exclude all but one, and run this again",
		causeShorter:    "it is shorter than the offset, so it was truncated; the agent reads it as a new file",
		causeShipped:    "the agent has shipped from it already; offsets can be taken over only before that",
	}[c]
}

// Import moves streams that have sent nothing to these positions, and measures what they skip.
// Of several positions in one file, the last counts. Call it after AwaitScan.
func (in *Input) Import(positions []Position) (skipped Extent, misses []Miss, err error) {
	in.store.Lock()
	defer in.store.Unlock()
	matches := make([]match, len(positions))
	stalled := in.crew.onEach(func(f *follower) {
		m := newMatcher(f)
		for i, position := range positions {
			m.search(position, &matches[i])
		}
	})
	// Only now is it known whether a file on another file system fits a position as well.
	named := map[*stream]bool{}
	for _, m := range matches {
		named[m.named] = true
	}
	moved := map[*stream]bool{}
	stalled = append(stalled, in.crew.onEach(func(f *follower) {
		for i := range matches {
			s := matches[i].stream()
			// A position that names a file counts before a stale one that only has its inode.
			if s == nil || s.follower != f || (named[s] && s != matches[i].named) {
				continue
			}
			matches[i].apply(s, positions[i].Offset)
			if matches[i].applied {
				moved[s] = true
			}
		}
	})...)
	for i, m := range matches {
		if !m.applied {
			misses = append(misses, Miss{positions[i].Path, m.cause})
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
	return skipped, misses, err
}

// match is what the followers have found out about one position.
type match struct {
	named   *stream   // it has the position's identity, and the position's path leads to it or to its original
	others  []*stream // they have its identity alone
	cause   Cause
	applied bool
}

func (m *match) blame(cause Cause) { m.cause = max(m.cause, cause) }

func (m *match) addOther(s *stream) {
	m.others = append(m.others, s)
	if len(m.others) > 1 {
		m.blame(causeAmbiguous)
	}
}

// stream gives nil rather than guess, since a wrong guess would lose lines.
func (m *match) stream() *stream {
	if m.named == nil && len(m.others) == 1 {
		return m.others[0]
	}
	return m.named
}

func (m *match) apply(s *stream, offset int64) {
	switch {
	case s.started():
		m.blame(causeShipped)
	case s.follower.tracker.check(s) != nil:
		m.blame(causeUnreadable)
	case offset > s.Size:
		m.blame(causeShorter)
	default:
		err := s.follower.reader.skipTo(s, offset)
		m.applied = err == nil
		m.blame(causeUnreadable) // a cause is shown only if that failed
	}
}
