package follow

import (
	"errors"
	"path/filepath"
	"slices"
	"time"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/ship"
)

// discoveryPause is the longest that a new generation waits for files that may prove to come before it.
const discoveryPause = 5 * time.Second

// succession owns the step from one generation of a log to the next. A rotation may fall inside a line or a trace, so the
// new generation waits until Kafka has the old one, goes to the same partition, and names it. The indexer then joins the two.
type succession struct {
	*follower
	waiting map[*stream]*heir
}

// heir is a generation that has something to send, and has sent nothing yet.
type heir struct {
	since   time.Time
	modTime int64 // its file's, at that time
	// blocker saves sorting all generations again in every turn. The order may change, so it counts only for a while.
	blocker   *stream
	blockedAt time.Time
	// earlier are the generations that it was found to follow. It may be rotated itself
	// between then and its first read, and its place among them is then harder to tell.
	earlier []*stream
}

// mustWait says whether a stream that has sent nothing has an earlier generation which must go first.
func (n *succession) mustWait(s *stream) bool {
	family := n.catalog.families.at(s.Home)
	if s.started() || len(family) < 2 {
		delete(n.waiting, s)
		return false
	}
	if s.Size == 0 { // A writer may go on in the old file for long after the new one is made.
		n.reader.markDrained(s)
		return true
	}
	h := n.waiting[s]
	if h == nil {
		h = &heir{since: n.now, modTime: s.ModTime}
		n.waiting[s] = h
		if s.Location == s.Home { // The log may have been rotated again between the last listing and the opening of this file.
			n.finder.relist(s, false)
			n.kick()
		}
		if n.hasJustLostOne(s) {
			n.finder.scanner.Hurry() // A copy is made before its original is truncated, so this listing finds it.
			n.kick()
		}
	}
	if h.blocker != nil && n.now.Sub(h.blockedAt) < tendEvery && h.isBlockedBy(h.blocker) {
		return true
	}
	if n.isDiscovering(h, s, family) {
		return true
	}
	earlier := n.catalog.families.before(s, n.rotatedPath)
	if len(earlier) > 0 {
		n.lookAgain(earlier[len(earlier)-1])
	}
	for _, former := range slices.Backward(earlier) {
		if h.isBlockedBy(former) {
			h.blocker = former
			h.blockedAt = n.now
			return true
		}
	}
	h.earlier = earlier
	return false
}

// isDiscovering says whether a generation may exist that has no stream yet, or a copy that its stream has not been matched with.
func (n *succession) isDiscovering(h *heir, s *stream, family []*stream) bool {
	if n.finder.isScanning() {
		return slices.ContainsFunc(family, func(other *stream) bool { return other != s && other.Home == s.Home })
	}
	if n.now.Sub(h.since) >= discoveryPause {
		return false
	}
	if n.finder.scanner.OwesListing(filepath.Dir(s.Home)) {
		return true
	}
	// With `rotated`, another follower may have the folder that a copy is in.
	if n.finder.isBusy() || (len(s.source.Rotated) > 0 && n.hasJustLostOne(s)) {
		return true
	}
	mayComeBefore := func(a *arrival) bool {
		_, passing := errors.AsType[wait](a.reason)
		soon := !a.retryAt.IsZero() || (a.original != nil && a.original.gone())
		return passing && soon && a.Real != s.Home && filepath.Dir(a.Real) == filepath.Dir(s.Home)
	}
	return n.admission.find(mayComeBefore) != nil
}

// hasJustLostOne says whether the file of another generation has gone a moment ago, and has not been found again.
func (n *succession) hasJustLostOne(s *stream) bool {
	return slices.ContainsFunc(n.catalog.families.at(s.Home), func(other *stream) bool {
		return other.Home == s.Home && other.search == sought && n.since(other.Missing) < rotationPause
	})
}

// find gives any arrival that fits, or nil.
func (m *admission) find(fits func(*arrival) bool) *arrival {
	for _, a := range m.arrivals {
		if fits(a) {
			return a
		}
	}
	return nil
}

// copyOf gives an arrival that waits as a copy of the stream's file, or nil.
func (m *admission) copyOf(s *stream) *arrival {
	return m.find(func(a *arrival) bool { return a.original == s })
}

// lookAgain finds the last bytes that were written to a file before its writer left it.
func (n *succession) lookAgain(former *stream) {
	if former.follower == n.follower && former.wanted() && !former.Superseded && !former.Archive && !former.gone() {
		_ = n.tracker.check(former) // it deals with what it finds
		n.sender.enqueue(former)
	}
}

// isBlockedBy says whether an earlier generation has bytes that are on their way, or soon will be.
func (h *heir) isBlockedBy(former *stream) bool {
	switch {
	case !former.wanted() || former.follower.isStalled():
		return false
	case h.overlaps(former):
		return former.phase != idle && former.Length > former.Sent.End && former.follower.now.Sub(h.since) < discoveryPause
	}
	// A rotator that shifts every file's number can hide one from a listing for a moment.
	mayTurnUp := former.search == sought && former.follower.since(former.Missing) < copyWait
	readable := former.err == nil && (!former.gone() || former.hasSpool() || mayTurnUp)
	return former.phase == sending || (readable && !former.isDelivered())
}

// overlaps says that the old file was written to after the new one. It has a writer of its own then, and nothing was cut between the two.
func (h *heir) overlaps(former *stream) bool {
	return !former.Copy && !former.Archive && former.ModTime > h.modTime
}

func (s *stream) isDelivered() bool { return s.Drained || (s.behind() == 0 && !s.Archive) }

// place gives a stream its partition, and its predecessor if it has one. first is the data of its first chunk there.
func (n *succession) place(s *stream, l *lane, first []byte) {
	h := n.waiting[s]
	delete(n.waiting, s)
	s.Predecessor = nil
	s.Partition = l.Place(s.Path, s.behind())
	if h == nil || len(h.earlier) == 0 {
		return
	}
	former := h.earlier[len(h.earlier)-1]
	s.Partition = l.Place(s.Path, max(s.behind(), former.Length))
	// Only at such a rotation can a log reach a partition that was added, or a hot one leave its host's.
	moves := s.Partition != former.Partition && former.endsLine && isCleanStart(first)
	if !moves && n.wasRotated(former) && h.follows(s, former) {
		s.Partition = former.Partition
		s.Predecessor = &ship.Predecessor{Stream: former.ID, End: former.delivered()}
	}
	for _, other := range h.earlier {
		n.supersede(other)
	}
}

// wasRotated is false for a file that was only overwritten or deleted. That may have been a whole report, with no newline at its end.
func (n *succession) wasRotated(s *stream) bool {
	return s.Location != s.Home || n.admission.copyOf(s) != nil
}

// rotatedPath is where a stream's file went. One that is still read through its descriptor, though it was compressed and deleted, has its archive's path.
func (n *succession) rotatedPath(s *stream) string {
	if s.hasVanished() {
		if a := n.admission.copyOf(s); a != nil {
			return a.Real
		}
	}
	return s.Location
}

// follows says whether a stream's first byte is, as far as can be told, the next that was written after the other's last.
func (h *heir) follows(s, former *stream) bool {
	whole := former.started() && former.phase != sending && former.behind() == 0 && former.isDelivered()
	atStart := s.Acked.Len == 0
	return whole && atStart && !former.Superseded && former.Topic == s.Topic && !h.overlaps(former)
}

// supersede keeps any further stream from naming this one as its predecessor.
func (n *succession) supersede(s *stream) {
	if !s.Superseded {
		s.Superseded = true
		n.ledger.changed(s, saveAll)
	}
}
