// Package watch gathers the system's notifications about folders into hints,
// which may be late, missing or needless.
package discover

import (
	"errors"
	"path/filepath"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"
)

const (
	// Events queue in the kernel during a pause, so that a burst costs one wake-up.
	pause    = 50 * time.Millisecond
	burst    = 2 * time.Millisecond
	maxNames = 1 << 14
)

// Activity is what happened in one folder.
type Activity struct {
	Names  map[string]struct{}
	Events int
}

// Watcher watches folders. A nil one can watch none.
type Watcher struct {
	system *fsnotify.Watcher

	mu       sync.Mutex
	folders  map[string]*Activity
	names    int
	overflow bool
}

// NewWatcher starts a watcher.
func NewWatcher() (*Watcher, error) {
	system, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, err
	}
	w := &Watcher{system: system}
	go w.gather()
	return w, nil
}

// Add starts watching a folder.
func (w *Watcher) Add(folder string) error {
	if w == nil {
		return errors.ErrUnsupported
	}
	return w.system.Add(folder)
}

// Remove stops watching a folder, if the system has not already.
func (w *Watcher) Remove(folder string) {
	if w != nil {
		_ = w.system.Remove(folder)
	}
}

// Take gives the activity since the last call, and whether some went unrecorded.
func (w *Watcher) Take() (folders map[string]*Activity, overflow bool) {
	if w == nil {
		return nil, false
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	folders, overflow = w.folders, w.overflow
	w.folders, w.names, w.overflow = nil, 0, false
	return folders, overflow
}

// Close ends all watches.
func (w *Watcher) Close() {
	if w != nil {
		_ = w.system.Close()
	}
}

func (w *Watcher) gather() {
	var burstOver <-chan time.Time
	for events := 0; ; {
		select {
		case event, open := <-w.system.Events:
			if !open {
				return
			}
			w.note(event.Name)
			if events++; burstOver == nil {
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
			burstOver, events = nil, 0
		}
	}
}

func (w *Watcher) note(path string) {
	folder, name := filepath.Dir(path), filepath.Base(path)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.names >= maxNames {
		w.overflow = true
		return
	}
	if w.folders == nil {
		w.folders = map[string]*Activity{}
	}
	activity := w.folders[folder]
	if activity == nil {
		activity = &Activity{Names: map[string]struct{}{}}
		w.folders[folder] = activity
	}
	w.names -= len(activity.Names)
	activity.Names[name] = struct{}{}
	w.names += len(activity.Names)
	activity.Events++
}
