package follow

import (
	"errors"
	"path/filepath"
	"slices"
	"time"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/content"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/identity"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/mount"
)

// longestHeader is the most that two different files are assumed to share at their start. Files that share more are copies.
const longestHeader = 256 << 10

// copyPause is the longest that the writing of a copy is assumed to stand still.
const copyPause = 30 * time.Second

// discoveryWait is longer than polling alone takes to find a file.
const discoveryWait = time.Minute

// wait is a reason for not reading a file that is no fault.
type wait string

func (w wait) Error() string { return string(w) }

const (
	waitTurn       wait = "it has just been found"
	waitMoved      wait = "it has just been moved"
	waitEmpty      wait = "it is named like a rotated copy, and is still empty"
	waitIncomplete wait = "it is an archive that is not completely written yet"
	waitOriginal   wait = "it is a copy of a file that is being read, and is read only once that is truncated or gone"
	waitBetter     wait = "another file may be a better copy of its original"
	waitRotating   wait = "its original is being rotated"
	waitOtherMount wait = "it may be a copy of a file on another file system, which has not answered yet"
)

// matchCopy gives the stream that has lost its file and goes on in this one.
// Otherwise spare says that all of the file was sent as the start of a stream.
func (m *admission) matchCopy(a *arrival, file *file, originals []*stream) (match *stream, spare bool, err error) {
	if len(originals) == 0 {
		return nil, false, nil
	}
	known := a.original
	a.original = nil
	head, first, err := file.Head()
	switch {
	case errors.Is(err, content.ErrIncomplete):
		return nil, false, a.await(originals...)
	case err == nil && head.Len == 0:
		a.retryAt = time.Time{}
		return nil, false, waitEmpty
	}
	var present, longer []*stream
	for _, s := range originals {
		if !s.isAtHome() && s.Head.Contradicts(first, 0) {
			continue // This spares a read for each of a log's generations.
		}
		if !s.gone() {
			rank := len(present)
			if s.hasVanished() { // A short file may begin as several do, and this one is known to have gone somewhere.
				rank = 0
			}
			present = slices.Insert(present, rank, s)
			continue
		}
		// A stream is taken from another follower only for a file that may be its copy.
		if s.follower != m.follower && (s.Head.Len == 0 || errors.Is(file.Holds(s.Head), content.ErrDiffers)) {
			continue
		}
		if !m.catalog.has(s) {
			continue
		}
		if err := m.claimFor(a, s); err != nil {
			return nil, false, err
		}
		if !s.gone() { // its file came back before it changed hands
			present = append(present, s)
			continue
		}
		err := continues(file, s)
		switch {
		case err == nil:
			s.Copy = true
			return s, false, nil
		case errors.Is(err, content.ErrIncomplete):
			return nil, false, a.await(s)
		case errors.Is(err, content.ErrShort):
			longer = append(longer, s)
		case !content.Mismatch(err):
			return nil, false, err
		}
	}
	for _, s := range present {
		err := m.compare(a, file, s)
		if errors.Is(err, waitOriginal) && s.hasVanished() {
			m.finder.learnName(s, s.Location, a.Real, s.ModTime)
		}
		if err != nil {
			return nil, false, err
		}
	}
	if a.isUnnamed { // Only all of a stream's bytes can make up for a name.
		return nil, false, nil
	}
	if len(longer) > 0 && !errors.Is(a.reason, waitBetter) && !errors.Is(a.reason, waitRest) {
		a.original = known
		return nil, false, waitBetter
	}
	isLater := func(s *stream) bool {
		return s != known && file.ModTime > s.ModTime && m.wasTruncated(s) && mayBeStartOf(file, s)
	}
	if !m.options.Once && !m.isAtRest(a, restFor) && slices.ContainsFunc(longer, isLater) {
		a.retryAt = m.now
		return nil, false, waitRest
	}
	match, spare = m.matchEarlyCopy(file, longer, known)
	return match, spare, nil
}

// mayHaveUnknownOriginal says whether the arrival may be a copy of a file that another follower has yet to admit.
// One follower admits originals before their copies, but two take their turns in any order.
func (m *admission) mayHaveUnknownOriginal(a *arrival, compared []*stream) bool {
	if len(compared) == 0 || a.isUnnamed || m.calls.Owns(compared[0].Home) {
		return false
	}
	info, err := m.calls.Lstat(compared[0].Home)
	if err != nil {
		return isStall(err)
	}
	return !slices.Contains(compared, m.catalog.byFile[info.ID]) && m.since(a.foundAt) < discoveryWait
}

// matchEarlyCopy deals with a copy that was made before the last lines that the agent saw.
// It lacks the bytes that would prove it, so its time must fit, or it was compared while it could be.
func (m *admission) matchEarlyCopy(file *file, longer []*stream, known *stream) (match *stream, spare bool) {
	for _, s := range longer {
		head := s.Head
		if s.FirstLine.Len > 0 && errors.Is(file.Holds(head), content.ErrShort) {
			head = s.FirstLine
		}
		// An archive, or a copy that was moved since, may have any later time.
		inTime := s.FirstModTime <= file.ModTime && (file.ModTime <= s.ModTime || (m.wasTruncated(s) && mayBeStartOf(file, s)))
		fits := s == known || (inTime && file.Holds(head) == nil)
		err := file.Holds(head, s.Acked, s.Sent)
		if err == nil && !s.hasSpool() && (fits || s.Sent.End > longestHeader) {
			s.Copy = true
			s.Head = head
			s.Seen = content.Mark{}
			return s, false
		}
		spare = spare || (fits && !errors.Is(err, content.ErrDiffers))
	}
	return nil, spare
}

// mayBeStartOf says whether a file may hold the start of what was sent of a stream, as far as the running checksum can tell.
func mayBeStartOf(file *file, s *stream) bool {
	sum := content.ChecksumFrom(s.Shipped.Start)
	return s.hasChecksum() && file.Extend(&sum, min(s.Shipped.End, sum.Start+compareStep)) == nil && sum.End < s.Shipped.End && sum.MayLeadTo(&s.Shipped)
}

// await keeps streams from ending while an archive that may be their copy is written.
func (a *arrival) await(streams ...*stream) error {
	for _, s := range streams {
		if s.gone() {
			s.search = awaitingArchive
		}
	}
	a.retryAt = time.Time{}
	return waitIncomplete
}

// continues gives nil if the file holds all that was seen of a stream.
func continues(file *file, s *stream) error {
	if s.Head.Len == 0 {
		return content.ErrDiffers
	}
	if err := file.Holds(s.Head); err != nil {
		return err
	}
	// Decompressing a whole archive only to learn that it was all sent would double the cost of a log.
	if (s.Acked.End == s.Length && s.Length > longestHeader && file.DeclaresLength(s.Length)) || (s.Archive && s.Old && file.Size == s.Size) {
		s.Stamp = file.Stamp
		return nil
	}
	if s.Archive && s.Sent.End+s.Seen.End == 0 {
		return content.ErrDiffers // too little is known of it
	}
	return file.Holds(s.Acked, s.Sent, s.Seen)
}

// compare gives a reason to wait if the file may be a copy of one that is still there.
func (m *admission) compare(a *arrival, file *file, s *stream) error {
	// A stream that has gone on in a longer version of its file is younger than the backup of the shorter one.
	older := s.isYoungerThan(file) && (file.Size < leastToContinue || !identity.IsBackup(a.Real, s.Home))
	if s.Location != s.Home && (older || differsFromRotated(file, s)) {
		return nil
	}
	if s.Location != s.Home && s.mayBeFollowedBy(file) {
		if m.isAtRest(a, copyPause) || (file.Size == s.Size && m.isAtRest(a, restFor)) {
			return nil
		}
		defer func() { a.retryAt = m.now.Add(retryEvery) }()
	}
	// The agent holds a deleted original open, and the file that took its place may have grown since.
	if s.Missing != 0 && s.Head.Len > 0 && !older && file.Holds(s.marks()...) == nil {
		if m.hasOutgrown(file, s) {
			m.descriptors.close(s) // The new lines go to this file, and need not wait for close_deleted.
		}
		return a.judge(s, older, nil)
	}
	if s.follower != m.follower {
		return m.compareAcross(a, file, s, older)
	}
	err := m.tracker.check(s)
	if err == nil {
		if reason := a.judge(s, older, file.IsCopyOf(s.file.Fork())); reason != nil {
			return reason
		}
		err = m.tracker.check(s) // a truncation just now explains the difference
	}
	m.sender.enqueue(s)
	switch {
	case err == nil && !older && m.mayOvertake(a, file, s):
		a.retryAt = m.now
		return waitRotating
	case err == nil:
		return nil
	case s.gone():
		a.retryAt = m.now // By the next turn the truncated file has a new stream to compare this one with.
		return waitRotating
	case errors.Is(file.Holds(s.Head), content.ErrDiffers):
		return nil
	}
	return waitRotating
}

// differsFromRotated says whether a file begins otherwise than a rotated one. Two whole archives of one file are also equally long.
func differsFromRotated(file *file, s *stream) bool {
	err := file.Holds(s.Head)
	return errors.Is(err, content.ErrDiffers) || (errors.Is(err, content.ErrShort) && s.Archive && file.IsArchive())
}

// hasOutgrown says whether a copy holds more than the deleted original, all of which has been read.
func (m *admission) hasOutgrown(file *file, s *stream) bool {
	if s.follower != m.follower || s.Archive {
		return false
	}
	err := m.tracker.check(s)
	m.sender.enqueue(s)
	if err != nil || !s.Drained || !s.file.Deleted {
		return false
	}
	_, err = file.MarkAt(s.Size + 1)
	return err == nil
}

// mayOvertake says whether a file that holds all of a log, and more, has only just come. A mirror
// of another host's folder may get the rotated file a moment before the log itself is replaced.
func (m *admission) mayOvertake(a *arrival, file *file, s *stream) bool {
	return a.Late && s.isAtHome() && s.Length >= leastToContinue && m.since(a.foundAt) < restFor && !m.options.Once && file.Holds(s.marks()...) == nil
}

// isYoungerThan says whether the stream's file was made after another was made or last written, which then is no copy of it.
func (s *stream) isYoungerThan(file *file) bool {
	endedBefore := file.ModTime < s.Birth && s.Birth <= s.FirstModTime && !s.mayBePackedIn(file)
	return !s.Copy && !s.Archive && (endedBefore || (file.Birth != 0 && file.Birth < s.Birth))
}

// mayBePackedIn says whether an archive may be made from a rotated file, whatever its time. After copytruncate, logrotate
// gives it the time of the log's last line, which is before the copy was made. Short generations can be alike, so these need the name too.
func (s *stream) mayBePackedIn(file *file) bool {
	plain, _ := identity.CutCompression(file.path)
	return file.IsArchive() && s.Location != s.Home && (plain == s.Location || s.Length >= leastToContinue)
}

// mayBeFollowedBy says whether a file that was written after a rotated one cannot be a finished copy of it, or is too
// short to prove so. If it stays as it is, it is a later generation that holds only a header, or the same few lines.
func (s *stream) mayBeFollowedBy(file *file) bool {
	if file.IsArchive() || s.Archive || s.Missing != 0 || file.ModTime <= s.ModTime {
		return false
	}
	home, name := filepath.Base(s.Home), filepath.Base(file.path)
	isAlike := identity.ShapeOf(name, home) == identity.ShapeOf(filepath.Base(s.Location), home) && filepath.Dir(file.path) == filepath.Dir(s.Location)
	return isAlike && (file.Size < s.Size || file.Size < leastToContinue)
}

// isAtRest says whether an arrival's file has not changed for so long.
func (f *follower) isAtRest(a *arrival, pause time.Duration) bool {
	return max(f.since(a.ModTime), f.since(a.foundAt)) >= pause
}

// judge gives a reason to wait if a comparison shows that the arrival is a copy of a stream's file, or may become one.
func (a *arrival) judge(s *stream, older bool, comparison error) error {
	switch {
	case older:
		return nil
	case comparison == nil:
		a.original = s
		a.retryAt = time.Time{}
		return waitOriginal
	case errors.Is(comparison, content.ErrIncomplete):
		return waitOriginal
	}
	return nil
}

// compareAcross is compare for another follower's stream. It changes nothing of that stream, and waits only briefly for its file system.
func (m *admission) compareAcross(a *arrival, file *file, s *stream, older bool) error {
	differs := errors.Is(file.Holds(s.Head), content.ErrDiffers)
	owner := s.follower
	if s.gone() || s.phase == admitting {
		a.retryAt = m.now
		return waitRotating
	}
	// The call may outlive this turn, so it gets copies of all that it needs.
	ours, location, id, marks := file.Fork(), s.Location, s.File, s.marks()
	var theirs *content.File
	if s.file != nil {
		theirs = s.file.Fork()
	}
	comparison, err := mount.Try(m.calls, owner.calls.Own, func() (comparison, err error) {
		if theirs == nil {
			theirs, err = content.Open(location)
			if err != nil {
				return nil, err
			}
			defer theirs.Close()
		}
		comparison = content.ErrDiffers
		if !differs {
			comparison = ours.IsCopyOf(theirs)
		}
		if theirs.ID != id {
			return nil, errReplaced
		}
		return comparison, theirs.Holds(marks...) // checked last, as a truncation just now would explain a difference
	})
	switch {
	case err == nil:
		return a.judge(s, older, comparison)
	case isStall(err):
		return waitOtherMount
	case differs && s.err != nil: // its own follower cannot read it either
		return nil
	}
	owner.post(func() {
		if s.follower == owner && owner.catalog.has(s) && owner.finder.stage > verifying {
			_ = owner.tracker.check(s) // it deals with what it finds
			owner.sender.enqueue(s)
		}
	})
	a.retryAt = m.now
	return waitRotating
}
