package follow

import (
	"errors"
	"maps"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/content"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/identity"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/mount"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/spool"
)

// rescueAfter is how long Kafka may be silent before files with no name are spooled.
const rescueAfter = 2 * time.Second

// rescuer owns the spooled part of streams. It copies a file a slice at a time, so that the follower's other work goes on.
type rescuer struct {
	*follower
	// jobs holds the reader of each file that is partly spooled. With a new one, an archive would be decompressed from its start.
	jobs map[*stream]*file
}

func (r *rescuer) isBusy() bool { return len(r.jobs) > 0 }

// step goes on with one of the files that are partly spooled.
func (r *rescuer) step() {
	if !r.isBusy() {
		return
	}
	s := slices.Collect(maps.Keys(r.jobs))[0]
	if !s.wanted() || !r.sender.isHeldUp(s) {
		delete(r.jobs, s)
		return
	}
	_, _ = r.spoolSome(s) // it logs a failure, and the stream's timer sees the outcome
}

// spoolAll is for a file that must be closed now. What does not fit is counted as lost later.
func (r *rescuer) spoolAll(s *stream) {
	for done := false; !done; {
		done, _ = r.spoolSome(s) // it logs a failure
	}
}

// spoolSome copies unsent bytes of an open file that has no name to the spool, for one slice of time.
func (r *rescuer) spoolSome(s *stream) (done bool, err error) {
	from := r.jobs[s]
	delete(r.jobs, s)
	spooled := s.Spooled.End >= s.Length && !s.Archive
	if s.Missing == 0 || s.Drained || !s.wanted() || r.store.ReadOnly() || spooled || (from == nil && r.hasCopy(s)) {
		return true, nil
	}
	if from == nil {
		from = s.file.fork()
	}
	request := spool.Request{
		Key: s.Key, From: from.File, After: s.Spooled, Encoding: s.charset(),
		Limit: int64(r.config.Limits.Spool), Until: time.Now().Add(timeSlice),
	}
	if !s.hasSpool() {
		r.drop(s)
		r.spool.Remove(s.Key)
		request.After = s.Acked
	}
	call := from.beginSeek()
	end, err := r.spool.Append(request)
	call.End()
	if end.End > request.After.End {
		s.Spooled = end
		s.Length = max(s.Length, end.End)
		r.ledger.changed(s, saveAll)
		r.store.Save(r.now) // a kill must not lose what is spooled so far
	} else if !s.hasSpool() {
		r.spool.Remove(s.Key)
	}
	if errors.Is(err, spool.ErrUnfinished) {
		r.jobs[s] = from
		return false, nil
	}
	if err != nil && s.err == nil && r.warnings.allow() {
		r.options.Log.Error("the unsent bytes of a deleted file cannot be spooled", zap.String("file", s.Path), zap.Error(err))
	}
	s.err = err
	return true, err
}

// hasCopy says whether a whole copy waits to take the file's place.
func (r *rescuer) hasCopy(s *stream) bool {
	var copies []string
	for _, f := range r.crew.all {
		for _, a := range f.admission.arrivals {
			if a.original == s {
				copies = append(copies, a.Real)
			}
		}
	}
	length := s.Length
	return slices.ContainsFunc(copies, func(path string) bool {
		whole, _ := mount.Do(r.calls, path, func() (bool, error) {
			file, err := content.Open(path)
			if err != nil {
				return false, err
			}
			defer file.Close()
			return file.DeclaresLength(length) || (!file.IsArchive() && file.Size == length), nil
		})
		return whole
	})
}

// open makes the spool's file the one that a gone stream is read from.
func (r *rescuer) open(s *stream) error {
	if s.file != nil {
		return nil
	}
	r.descriptors.makeRoom()
	opened, err := r.spool.Open(s.Key)
	if err != nil {
		r.fail(s, err)
		return err
	}
	r.descriptors.hold(s, &file{File: opened, calls: r.calls, path: r.config.StateDir, isSpool: true})
	s.err = nil
	return nil
}

// fail gives up a spool file that is damaged or missing, and otherwise tries again later.
func (r *rescuer) fail(s *stream, err error) {
	r.descriptors.release(s)
	if s.err == nil {
		r.warnings.unread(s.Path, err)
	}
	s.err = err
	if content.Mismatch(err) || identity.IsAbsent(err) {
		r.drop(s)
	}
	r.timers.wake(s, retryEvery)
}

// drop frees a stream's share of the spool.
func (r *rescuer) drop(s *stream) {
	if s.Spooled.End == 0 || r.store.ReadOnly() {
		return
	}
	if s.readsSpool() {
		r.descriptors.release(s)
	}
	r.spool.Remove(s.Key)
	s.Spooled = content.Mark{}
	r.ledger.changed(s, saveAll)
}
