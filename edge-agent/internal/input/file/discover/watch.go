package discover

import (
	"errors"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fsnotify/fsnotify"
)

const (
	// Events queue in the kernel during a pause, so that a burst costs one wake-up.
	pause    = 50 * time.Millisecond
	burst    = 2 * time.Millisecond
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
	system *fsnotify.Watcher
	among  *Watchers

	mu       sync.Mutex
	folders  map[string]*activity
	names    int
	overflow bool
}

// open needs the lock that the scanners share.
func (all *Watchers) open() (*watcher, error) {
	if all.used.Load() >= MaxWatchers {
		return nil, errNoWatcher
	}
	system, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, err
	}
	all.used.Add(1)
	w := &watcher{system: system, among: all}
	go w.gather()
	return w, nil
}

// remove stops watching a folder, if the system has not already.
func (w *watcher) remove(folder string) {
	if w != nil {
		_ = w.system.Remove(folder)
	}
}

// take gives the activity since the last call, and whether some went unrecorded.
func (w *watcher) take() (folders map[string]*activity, overflow bool) {
	if w == nil {
		return nil, false
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	folders, overflow = w.folders, w.overflow
	w.folders = nil
	w.names = 0
	w.overflow = false
	return folders, overflow
}

func (w *watcher) close() {
	if w != nil {
		_ = w.system.Close()
		w.among.used.Add(-1)
	}
}

func (w *watcher) gather() {
	var burstOver <-chan time.Time
	for events := 0; ; {
		select {
		case event, open := <-w.system.Events:
			if !open {
				return
			}
			w.note(event.Name)
			events++
			if burstOver == nil {
				burstOver = time.After(burst)
			}
		case err := <-w.system.Errors:
			w.mu.Lock()
			w.overflow = w.overflow || err != nil
			w.mu.Unlock()
		case <-burstOver:
			if events < 200 { // otherwise more are probably queued
				time.Sleep(pause)
			}
			burstOver = nil
			events = 0
		}
	}
}

func (w *watcher) note(path string) {
	folder, name := filepath.Dir(path), filepath.Base(path)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.names >= maxNames {
		w.overflow = true
		return
	}
	if w.folders == nil {
		w.folders = map[string]*activity{}
	}
	seen := w.folders[folder]
	if seen == nil {
		seen = &activity{names: map[string]struct{}{}}
		w.folders[folder] = seen
	}
	if _, known := seen.names[name]; !known {
		seen.names[name] = struct{}{}
		w.names++
	}
	seen.events++
}
