package discover

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// Events queue in the kernel during a pause, so that a burst costs one wake-up.
	pause    = 50 * time.Millisecond
	maxNames = 1 << 14
	// MaxWatchers leaves most of a user's inotify instances, 128 by default, to other programs.
	MaxWatchers = 16
)

var errNoWatcher = errors.New("all watchers are in use")

// Watchers counts the watchers of the scanners that share it, which take a descriptor and an inotify instance each.
type Watchers struct {
	used   atomic.Int32
	warned sync.Once
}

// activity is what happened in one folder.
type activity struct {
	names  map[string]struct{}
	events int
}

// watcher gathers the system's notifications about folders into hints, which may be late, missing or needless.
// Each scanner has its own, since adding a folder that hangs blocks the whole watcher. A nil one watches nothing.
type watcher struct {
	system *notifier
	among  *Watchers
	hints  hints
}

// open needs the lock that the scanners share.
func (all *Watchers) open() (*watcher, error) {
	if all.used.Load() >= MaxWatchers {
		return nil, errNoWatcher
	}
	w := &watcher{among: all}
	var err error
	w.system, err = newNotifier(&w.hints)
	if err != nil {
		return nil, err
	}
	all.used.Add(1)
	return w, nil
}

// remove stops watching a folder, if the system has not already.
func (w *watcher) remove(folder string) {
	if w != nil {
		w.system.remove(folder)
	}
}

// take gives the activity since the last call, and whether some went unrecorded.
func (w *watcher) take() (folders map[string]*activity, overflow bool) {
	if w == nil {
		return nil, false
	}
	w.system.flush()
	return w.hints.take()
}

func (w *watcher) close() {
	if w != nil {
		w.system.close()
		w.among.used.Add(-1)
	}
}

// hints holds the activity from one poll to the next.
type hints struct {
	mu       sync.Mutex
	folders  map[string]*activity
	names    int
	overflow bool
}

func (h *hints) take() (folders map[string]*activity, overflow bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	folders, overflow = h.folders, h.overflow
	h.folders = nil
	h.names = 0
	h.overflow = false
	return folders, overflow
}

func (h *hints) noteLoss() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.overflow = true
}

func (h *hints) note(folder, name string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.names >= maxNames {
		h.overflow = true
		return
	}
	if h.folders == nil {
		h.folders = map[string]*activity{}
	}
	seen := h.folders[folder]
	if seen == nil {
		seen = &activity{names: map[string]struct{}{}}
		h.folders[folder] = seen
	}
	if _, known := seen.names[name]; !known {
		seen.names[name] = struct{}{}
		h.names++
	}
	seen.events++
}
