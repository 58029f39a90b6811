//go:build !linux

package discover

import (
	"path/filepath"
	"time"

	"github.com/fsnotify/fsnotify"
)

// burst is how long events are gathered before the next pause.
const burst = 2 * time.Millisecond

// notifier passes on the system's events in the background.
type notifier struct {
	system *fsnotify.Watcher
	hints  *hints
}

func newNotifier(to *hints) (*notifier, error) {
	system, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, err
	}
	n := &notifier{system: system, hints: to}
	go n.gather()
	return n, nil
}

func (n *notifier) add(folder string) error { return n.system.Add(folder) }

func (n *notifier) remove(folder string) { _ = n.system.Remove(folder) }

// flush has nothing to do, since events are passed on as they come.
func (n *notifier) flush() {}

func (n *notifier) close() { _ = n.system.Close() }

func (n *notifier) gather() {
	var burstOver <-chan time.Time
	for events := 0; ; {
		select {
		case event, open := <-n.system.Events:
			if !open {
				return
			}
			n.hints.note(filepath.Dir(event.Name), filepath.Base(event.Name))
			events++
			if burstOver == nil {
				burstOver = time.After(burst)
			}
		case err := <-n.system.Errors:
			if err != nil {
				n.hints.noteLoss()
			}
		case <-burstOver:
			if events < 200 { // otherwise more are probably queued
				time.Sleep(pause)
			}
			burstOver = nil
			events = 0
		}
	}
}
