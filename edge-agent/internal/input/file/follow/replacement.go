package follow

import (
	"errors"
	"path/filepath"
	"strings"
	"time"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/content"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/identity"
)

const (
	// leastToContinue is how much two files must share to be one log. So a job that writes OK each night is shipped each night.
	leastToContinue = 1 << 10
	// uploadPause is how long a file that may become the old one again can stop growing, before it is taken for a shorter one.
	uploadPause = 15 * time.Second
	// rotationPause is how long the old file gets to turn up as a rotated one, in which case the new file is no replacement.
	rotationPause = time.Second
	// compareStep is how much is read between two looks at the clock.
	compareStep = 4 << 20

	// A file that still holds its marks is read again up to these sizes, to see whether it was rewritten between two looks.
	// The larger one is for a change that no plain append explains, or that came while the agent was stopped.
	recheckGrown, recheckSuspect = 64 << 10, 8 << 20
	// A grown file between those sizes is read again as far as a budget goes: 1 MiB a second, of which 16 s can be saved up.
	recheckByteCost, recheckSavings = time.Microsecond, 16 * time.Second
)

const (
	waitRewrite wait = "it begins like the file that it replaced, and is being compared with it"
	waitDraft   wait = "it may be a new version of another file, under a temporary name"
)

var errAborted = errors.New("it was an upload that broke off, and has been deleted")

// replacements owns the files that take a stream's place, as rsync, an upload or an editor makes them.
// One that holds all the bytes that were shipped goes on as that stream.
type replacements struct {
	*follower
	comparisons map[*stream]*comparison
	spentUntil  time.Time // how far the budget for reading files again is used up
}

// comparison is how much of a new file has been found to agree with the stream that it replaced.
type comparison struct {
	file    identity.ID
	birth   int64
	agreed  content.Checksum
	stamp   identity.Stamp
	grownAt time.Time
	isAsked bool // since then, whether it has a writer
}

// match gives the stream that goes on in an arrival's file, or a reason to wait, or neither.
func (r *replacements) match(a *arrival, file *file) (*stream, error) {
	if file.IsArchive() {
		return nil, nil
	}
	s := r.latestAt(a.Real)
	if s != nil && s.isPlacedAt(a.Real) {
		r.tracker.locate(s) // A first scan does not report that a name has lost the file that it had a moment before.
	}
	if s == nil || s.isAtHome() || s.isPlacedAt(a.Real) {
		return nil, r.holdIfDraft(a, file)
	}
	err := r.compare(s, file)
	if errors.Is(err, waitRewrite) {
		a.retryAt = r.now
		return nil, err
	}
	delete(r.comparisons, s)
	switch {
	case err == nil:
		s.Copy = s.Copy && s.Location == a.Real
		r.strays.keepReplaced(s)
		return s, nil
	case content.Mismatch(err):
		return nil, nil
	}
	return nil, err
}

// isPlacedAt says whether a stream's file is at a path, as far as is known.
func (s *stream) isPlacedAt(real string) bool { return s.Location == real && s.Missing == 0 }

// latestAt gives the stream that was last at a place, if enough is known of it to recognise it again.
// A stream whose file was only set aside as a backup is still taken to be there.
func (r *replacements) latestAt(real string) (latest *stream) {
	for _, s := range r.catalog.families.at(real) {
		wasThere := s.Location == real || (s.Home == real && identity.IsBackup(s.Location, real))
		if wasThere && s.Head.Len > 0 && (latest == nil || s.Key > latest.Key) {
			latest = s
		}
	}
	if latest == nil || latest.follower != r.follower || latest.Archive || latest.Length < leastToContinue || !latest.hasChecksum() {
		return nil
	}
	return latest
}

// compare gives nil if the file holds all of the stream, and waitRewrite while it may yet do so.
func (r *replacements) compare(s *stream, file *file) error {
	held := file.Holds(s.marks()...)
	if held != nil && !errors.Is(held, content.ErrShort) {
		return held
	}
	c, err := r.readOn(s, file)
	switch {
	case err != nil:
		return err
	case held != nil && r.differsFromOld(s, file):
		return content.ErrDiffers
	case file.Deleted && held != nil && !endsLine(file):
		return errAborted
	case file.Deleted:
		return held
	case held != nil && r.hasStoppedGrowing(c, file):
		return held
	case held != nil || c.agreed.End < s.Shipped.End:
		return waitRewrite
	case s.behind() > 0 && !s.Drained && s.wanted() && (!s.gone() || s.hasSpool()):
		return waitRewrite // The checksum does not cover those bytes until they are sent.
	case r.finder.isScanning() || (r.since(s.Missing) < rotationPause && !r.options.Once):
		return waitRewrite
	}
	return nil
}

// differsFromOld compares the end of a shorter file with the old one, if that is still open. The checksum can tell only at its rungs.
func (r *replacements) differsFromOld(s *stream, file *file) bool {
	return s.file != nil && !s.readsSpool() && errors.Is(file.IsCopyOf(s.file.Fork()), content.ErrDiffers)
}

func endsLine(file *file) bool {
	var last [1]byte
	_, err := file.ReadAt(last[:], file.Size-1)
	return err == nil && last[0] == '\n'
}

// readOn compares more of the file with what was shipped, for one slice of time.
func (r *replacements) readOn(s *stream, file *file) (*comparison, error) {
	c := r.comparisons[s]
	if c == nil || c.file != file.ID || c.birth != file.Birth || file.Size < c.agreed.End && c.agreed.Len() > 0 {
		c = &comparison{file: file.ID, birth: file.Birth, agreed: content.ChecksumFrom(s.Shipped.Start)}
		r.comparisons[s] = c
	}
	for more := true; more; {
		before := c.agreed.End
		if err := file.Extend(&c.agreed, min(s.Shipped.End, before+compareStep)); err != nil {
			return nil, err
		}
		if !c.agreed.MayLeadTo(&s.Shipped) {
			return nil, content.ErrDiffers
		}
		more = c.agreed.End == before+compareStep && (r.options.Once || file.Deleted || !r.isSliceOver())
	}
	if file.Stamp != c.stamp {
		c.stamp = file.Stamp
		c.grownAt = r.now
		c.isAsked = false
	}
	return c, nil
}

// hasStoppedGrowing says whether a file that is shorter than the stream is likely to stay so.
func (r *replacements) hasStoppedGrowing(c *comparison, file *file) bool {
	pause := r.now.Sub(c.grownAt)
	if r.options.Once {
		pause = r.since(file.ModTime)
	}
	switch {
	case file.Size == 0:
		return false // Waiting delays no line.
	case file.Size < leastToContinue && len(c.agreed.Reached()) == 0:
		return pause >= quietAfter || r.options.Once // Nothing speaks for it yet, and no upload is written in such small pieces.
	case pause >= quietAfter && !c.isAsked:
		c.isAsked = true
		if endsLine(file) && file.HasNoWriter() { // An upload that will be resumed seldom breaks off at the end of a line.
			return true
		}
	}
	return pause >= uploadPause
}

// awaits says whether a stream must not end yet, since a file that is being written may continue it.
func (r *replacements) awaits(s *stream) bool {
	c := r.comparisons[s]
	return c != nil && r.now.Sub(c.grownAt) < uploadPause
}

// mayContinue says whether a stream has lost its file, and one that takes the place would go on with it.
// It should not end yet, since the indexer would then close a line or a trace of which that file has the rest.
func (r *replacements) mayContinue(s *stream) bool {
	return s.gone() && r.latestAt(s.Location) == s
}

// holdIfDraft waits for a file such as .app.log.Xa12 or tmp7.part, if it begins as a log beside it does, to be renamed.
func (r *replacements) holdIfDraft(a *arrival, file *file) error {
	if r.since(a.foundAt) >= uploadPause || r.options.Once {
		return nil
	}
	for _, target := range r.targetsOf(a) {
		s := r.latestAt(target)
		if s != nil && !errors.Is(file.Holds(append([]content.Mark{s.FirstLine}, s.marks()...)...), content.ErrDiffers) {
			return waitDraft
		}
	}
	return nil
}

// targetsOf gives the paths that a file may be renamed to, if it is a draft.
func (r *replacements) targetsOf(a *arrival) (targets []string) {
	folder, name := filepath.Split(a.Real)
	named := identity.Stem(strings.TrimPrefix(name, "."))
	if named != name && !identity.IsRotatedCopy(name, named) {
		targets = append(targets, folder+named)
	}
	if !a.Late || !identity.IsTemporary(name) || !r.admission.maySearchAll() {
		return targets
	}
	for _, s := range r.catalog.byKey {
		if beside, _ := filepath.Split(s.Home); beside == folder && s.Location == s.Home && s.Home != a.Real && len(targets) < maxFamily {
			targets = append(targets, s.Home)
		}
	}
	return targets
}

// checkRewrite gives ErrDiffers if a changed file has other bytes between its marks than those that were shipped.
func (r *replacements) checkRewrite(s *stream) error {
	limit := int64(0)
	preallocated := s.Seen.End != s.Size
	isShort := 0 < s.Size && s.Size < leastToContinue && !preallocated && s.isAtHome()
	if isShort && s.file.Size == s.Size && s.file.ModTime > s.ModTime && s.file.WasWritten() {
		return content.ErrDiffers // A job has written the same few lines again.
	}
	switch {
	case s.Archive || s.file.Stamp == s.Stamp || !s.hasChecksum() || preallocated:
	case s.changedAt == 0 || s.file.Size == s.Size:
		limit = recheckSuspect
	case r.since(s.changedAt) < time.Second:
	case s.Shipped.Len() <= recheckGrown || (s.Shipped.Len() <= recheckSuspect && r.spend(s.Shipped.Len())):
		limit = recheckSuspect
	}
	if s.Shipped.Len() == 0 || s.Shipped.Len() > limit {
		return nil
	}
	now := content.ChecksumFrom(s.Shipped.Start)
	if err := s.file.Extend(&now, s.Shipped.End); err != nil {
		return err
	}
	if now != s.Shipped {
		return content.ErrDiffers
	}
	return nil
}

// spend takes the cost of reading so many bytes from the budget, unless that has too little left.
func (r *replacements) spend(bytes int64) bool {
	if earliest := r.now.Add(-recheckSavings); r.spentUntil.Before(earliest) {
		r.spentUntil = earliest
	}
	until := r.spentUntil.Add(time.Duration(bytes) * recheckByteCost)
	if until.After(r.now) {
		return false
	}
	r.spentUntil = until
	return true
}

// hasChecksum is false for a stream with a hole, and for one that was begun by a release which kept none.
func (p *progress) hasChecksum() bool { return p.Shipped.End == p.Sent.End }

// noteShipped brings the checksum up to the end of data, which stands at offset and is about to be sent.
func (s *stream) noteShipped(data []byte, offset int64) {
	if !s.hasChecksum() {
		return
	}
	if s.Shipped.Len() == 0 {
		s.Shipped = content.ChecksumFrom(offset)
	}
	if known := s.Shipped.End - offset; known >= 0 && known < int64(len(data)) {
		_, _ = s.Shipped.Write(data[known:]) // it never fails
	}
}
