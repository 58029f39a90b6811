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
)

const (
	waitRewrite wait = "it begins like the file that it replaced, and is being compared with it"
	waitDraft   wait = "it may be a new version of another file, under a temporary name"
)

// replacements owns the files that take a stream's place, as rsync, an upload or an editor makes them.
// One that holds all the bytes that were shipped goes on as that stream.
type replacements struct {
	*follower
	comparisons map[*stream]*comparison
}

// comparison is how much of a new file has been found to agree with the stream that it replaced.
type comparison struct {
	file    identity.ID
	birth   int64
	agreed  content.Checksum
	stamp   identity.Stamp
	grownAt time.Time
}

// match gives the stream that goes on in an arrival's file, or a reason to wait, or neither.
func (r *replacements) match(a *arrival, file *file) (*stream, error) {
	if file.IsArchive() {
		return nil, nil
	}
	s := r.latestAt(a.Real)
	if s == nil || s.Missing == 0 {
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
		return s, nil
	case content.Mismatch(err):
		return nil, nil
	}
	return nil, err
}

// latestAt gives the stream that was last at a place, if enough is known of it to recognise it again.
func (r *replacements) latestAt(real string) (latest *stream) {
	for _, s := range r.catalog.families.at(real) {
		if s.Location == real && s.Head.Len > 0 && (latest == nil || s.Key > latest.Key) {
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
		more = c.agreed.End == before+compareStep && (r.options.Once || !r.isSliceOver())
	}
	if file.Stamp != c.stamp {
		c.stamp = file.Stamp
		c.grownAt = r.now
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
	}
	return pause >= uploadPause
}

// awaits says whether a stream must not end yet, since a file that is being written may continue it.
func (r *replacements) awaits(s *stream) bool {
	c := r.comparisons[s]
	return c != nil && r.now.Sub(c.grownAt) < uploadPause
}

// holdIfDraft waits for a file such as .app.log.Xa12 or app.log.part, if it begins as app.log does, to be renamed.
func (r *replacements) holdIfDraft(a *arrival, file *file) error {
	folder, name := filepath.Split(a.Real)
	target := folder + identity.Stem(strings.TrimPrefix(name, "."))
	if target == a.Real || identity.IsRotatedCopy(name, filepath.Base(target)) || r.since(a.foundAt) >= uploadPause || r.options.Once {
		return nil
	}
	s := r.latestAt(target)
	if s == nil || s.Missing != 0 || errors.Is(file.Holds(s.marks()...), content.ErrDiffers) {
		return nil
	}
	return waitDraft
}

// checkRewrite gives ErrDiffers if a changed file has other bytes between its marks than those that were shipped.
func (r *replacements) checkRewrite(s *stream) error {
	limit := int64(0)
	preallocated := s.Seen.End != s.Size
	switch {
	case s.Archive || s.file.Stamp == s.Stamp || !s.hasChecksum() || preallocated:
	case s.changedAt == 0 || s.file.Size == s.Size:
		limit = recheckSuspect
	case r.since(s.changedAt) >= time.Second:
		limit = recheckGrown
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
