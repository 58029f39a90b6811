package follow

import (
	"slices"
	"time"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/content"
)

const (
	// reservedDescriptors are left for sockets, the state and listings.
	reservedDescriptors = 64
	// minOpen is the most files that a follower may hold though the others have used up the limit. They give way in their next turn, unless they hang.
	minOpen = 2
	// maxUnpacked bounds the memory of decompression.
	maxUnpacked = 2
	// tendEvery is how often an open file is looked at, notifications or not.
	tendEvery = time.Second
)

// descriptors owns the follower's open files, under the limits that all followers share.
type descriptors struct {
	*follower
	open     []*stream
	unpacked []*stream // the archives that are being read
	// short says that the follower has lacked descriptors since the last poll.
	short     bool
	abandoned []*content.File // to be closed when the follower has retired
}

func (c *crew) openFiles() (count int) {
	for _, f := range c.all {
		count += len(f.descriptors.open) + len(f.strays.all)
	}
	return count
}

// share is what each follower may keep when there are not enough descriptors for all. With more followers than descriptors it is none.
func (d *descriptors) share() int {
	users := 0
	for _, f := range d.crew.all {
		if f.streams > 0 {
			users++
		}
	}
	return d.maxOpen / max(1, users)
}

// makeRoom closes other files of the follower's until one more may be held.
func (d *descriptors) makeRoom() {
	for d.crew.openFiles() >= d.maxOpen && len(d.open) >= min(minOpen, max(1, d.share())) {
		d.short = true
		d.evict()
	}
}

func (d *descriptors) hold(s *stream, file *file) {
	s.file = file
	d.open = append(d.open, s)
	d.timers.wake(s, tendEvery)
}

// rebalance gives way to followers that lack their share, and then opens what waits for a turn.
func (d *descriptors) rebalance() {
	d.short = false
	share := d.share()
	isShort := func(f *follower) bool {
		return f.descriptors.short && len(f.descriptors.open) < share && !f.isStalled()
	}
	limit := d.maxOpen
	if slices.ContainsFunc(d.crew.all, isShort) {
		limit = share
	}
	for len(d.open) > share && (len(d.open) > limit || d.crew.openFiles() > d.maxOpen) {
		d.evict()
	}
	d.holdWaiting(limit)
}

// holdWaiting opens the files that wait for a turn, as far as there is room, so that deleting them loses nothing.
func (d *descriptors) holdWaiting(limit int) {
	room := min(limit, d.maxOpen-(d.crew.openFiles()-len(d.open)))
	for _, s := range d.open {
		if !s.Drained {
			room--
		}
	}
	for s := range d.sender.queued() {
		needsFile := s.file == nil && s.err == nil && !s.Drained && s.wanted()
		if needsFile && room <= 0 {
			d.short = true
			return
		}
		if needsFile {
			if err := d.tracker.check(s); err == nil {
				room--
			}
		}
		d.rest(s)
	}
}

// rest frees the buffers of an archive that is open only to be kept.
func (d *descriptors) rest(s *stream) {
	if s.file != nil && !slices.Contains(d.unpacked, s) {
		s.file.Rest()
	}
}

// release closes a stream's file, which may be opened again.
func (d *descriptors) release(s *stream) {
	file := s.file
	if file == nil {
		return
	}
	d.remove(s)
	s.file = nil
	if s.Missing == 0 && (s.Drained || s.phase == queued) {
		delete(d.timers.due, s)
	}
	file.Close()
}

func (d *descriptors) remove(s *stream) {
	d.open = without(d.open, s)
	d.unpacked = without(d.unpacked, s)
	delete(d.rescuer.jobs, s)
}

// evict closes the file that is least missed: an idle one, or else the newest one
// that can be opened again, so that those which have waited longest stay safe.
func (d *descriptors) evict() {
	i := slices.IndexFunc(d.open, func(s *stream) bool { return s.Drained || !s.wanted() })
	for last := len(d.open) - 1; i < 0 && last >= 0; last-- {
		if s := d.open[last]; s.Missing == 0 && !slices.Contains(d.unpacked, s) {
			i = last
		}
	}
	s := d.open[max(0, i)]
	if err := d.tracker.check(s); err == nil {
		d.rescuer.spoolAll(s)
		d.sender.enqueue(s)
	}
	d.close(s)
}

// close is release, and for good if the file has no name.
func (d *descriptors) close(s *stream) {
	if s.file != nil && s.file.Deleted && !s.file.isSpool {
		d.tracker.bind(s, noFile)
		s.absence = fileAbsent
	}
	d.release(s)
	if s.Missing != 0 {
		s.Missing = d.now.UnixNano() // the wait for a copy starts now
		d.timers.wake(s, 0)
	}
}

// closeAll spools what only a descriptor still holds. Files that are known to have no name go first, in case time runs out.
func (d *descriptors) closeAll() {
	for len(d.open) > 0 {
		s := d.open[max(0, slices.IndexFunc(d.open, isUnsentNameless))]
		if err := d.tracker.check(s); err == nil {
			d.tracker.locate(s)
			d.rescuer.spoolAll(s)
		}
		d.release(s)
	}
}

func (d *descriptors) holdsUnsentNameless() bool {
	return slices.ContainsFunc(d.open, isUnsentNameless)
}

func isUnsentNameless(s *stream) bool { return s.Missing != 0 && !s.Drained && !s.readsSpool() }

// abandon takes the files from their streams, without a call that might hang.
func (d *descriptors) abandon() {
	for _, s := range d.open {
		d.abandoned = append(d.abandoned, s.file.File)
		s.file = nil
	}
	d.open, d.unpacked = nil, nil
}

func (d *descriptors) handOver(s *stream, to *descriptors) {
	if s.file != nil {
		d.remove(s)
		s.file.calls = to.calls
		to.open = append(to.open, s)
	}
}

// mayUnpack says whether an archive has one of the few places to be decompressed in, or can get one.
func (d *descriptors) mayUnpack(s *stream) bool {
	if slices.Contains(d.unpacked, s) {
		return true
	}
	for _, other := range slices.Clone(d.unpacked) {
		if other.source == nil || d.sender.isHeldUp(other) {
			d.unpacked = without(d.unpacked, other)
			d.rest(other)
			if other.readsSpool() {
				d.release(other)
			}
		}
	}
	taken := 0
	for _, f := range d.crew.all {
		for _, other := range f.descriptors.unpacked {
			if !f.isStalled() && other.source != nil && !d.store.Paused(other.source.Name) && f.sender.waited(other, d.now) < rescueAfter {
				taken++
			}
		}
	}
	return taken < maxUnpacked
}

// noteUnpacking gives an archive that is about to be read its place.
func (d *descriptors) noteUnpacking(s *stream) {
	if s.file.IsArchive() && !slices.Contains(d.unpacked, s) {
		d.unpacked = append(d.unpacked, s)
	}
}
