package follow

import (
	"slices"
	"time"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/content"
)

const (
	// reservedDescriptors are left for sockets, the state and listings.
	reservedDescriptors = 64
	// maxUnpacked bounds the memory of decompression.
	maxUnpacked = 2
	// tendEvery is how often an open file is looked at, notifications or not.
	tendEvery = time.Second
)

// hold keeps a file open for a stream, at the cost of another's if need be.
func (t *Tailer) hold(s *stream, file *content.File) {
	for len(t.open) >= t.maxOpen {
		t.evict()
	}
	s.file, t.open = file, append(t.open, s)
	t.wake(s, tendEvery)
}

// holdWaiting opens the files that wait for a turn, as far as there is room, so that deleting them loses nothing.
func (t *Tailer) holdWaiting() {
	room := t.maxOpen
	for _, s := range t.open {
		if !s.Drained {
			room--
		}
	}
	for _, source := range t.sources {
		for _, s := range source.queue {
			if room <= 0 {
				return
			}
			if s.file == nil && s.err == nil && !s.Drained && s.shipped() && t.check(s) == nil {
				room--
			}
			t.rest(s)
		}
	}
}

// rest frees the buffers of an archive that is open only to be kept.
func (t *Tailer) rest(s *stream) {
	if s.file != nil && !slices.Contains(t.unpacked, s) {
		s.file.Rest()
	}
}

func (t *Tailer) release(s *stream) {
	if s.file != nil {
		s.file.Close()
		s.file, s.fromSpool = nil, false
		t.open, t.unpacked = without(t.open, s), without(t.unpacked, s)
		if s.Missing == 0 && (s.Drained || s.queued) {
			delete(t.timers, s)
		}
	}
}

// evict closes the file that is least missed: an idle one, or else the newest one
// that can be opened again, so that those which have waited longest stay safe.
func (t *Tailer) evict() {
	i := slices.IndexFunc(t.open, func(s *stream) bool { return s.Drained || !s.shipped() })
	for last := len(t.open) - 1; i < 0 && last >= 0; last-- {
		if s := t.open[last]; s.Missing == 0 && !slices.Contains(t.unpacked, s) {
			i = last
		}
	}
	s := t.open[max(0, i)]
	if !s.fromSpool && t.check(s) == nil {
		_ = t.rescue(s) // what does not fit is counted as lost
		t.enqueue(s)
	}
	t.close(s)
}

// close releases a file for good if it has no name.
func (t *Tailer) close(s *stream) {
	if s.file != nil && s.file.Deleted && !s.fromSpool {
		t.bind(s, noFile)
	}
	if t.release(s); s.Missing != 0 {
		s.Missing = t.now.UnixNano() // the wait for a copy starts now
		t.wake(s, 0)
	}
}

// mayUnpack gives an archive one of the places to be read in.
func (t *Tailer) mayUnpack(s *stream) bool {
	if slices.Contains(t.unpacked, s) {
		return true
	}
	for _, other := range slices.Clone(t.unpacked) {
		if other.source == nil || t.paused(other.source) || t.stalled(other.source.lane) > rescueAfter {
			t.unpacked = without(t.unpacked, other)
			if t.rest(other); other.fromSpool {
				t.release(other)
			}
		}
	}
	return len(t.unpacked) < maxUnpacked
}
