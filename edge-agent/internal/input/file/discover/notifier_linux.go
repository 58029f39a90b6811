package discover

import (
	"bytes"
	"encoding/binary"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	watchedEvents = unix.IN_CREATE | unix.IN_MODIFY | unix.IN_ATTRIB | unix.IN_DELETE | unix.IN_MOVE | unix.IN_DELETE_SELF | unix.IN_MOVE_SELF
	// The kernel queues 16,384 events by default. After manyEvents at once, the queue is read between polls too.
	manyEvents = 256
)

// notifier reads inotify when it is asked to. fsnotify would put the descriptor into Go's poller, where each
// write to a log wakes the agent, though hints are wanted only once a poll. That is half of a quiet host's CPU.
type notifier struct {
	hints *hints

	mu      sync.Mutex
	fd      int              // -1 once it is closed
	watches map[string]int   // by folder
	folders map[int][]string // by watch; a folder that is moved or mounted twice has several paths
	again   *time.Timer
	buffer  [16 << 10]byte
}

func newNotifier(to *hints) (*notifier, error) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil, err
	}
	n := &notifier{hints: to, fd: fd, watches: map[string]int{}, folders: map[int][]string{}}
	n.again = time.AfterFunc(pause, n.flush)
	return n, nil
}

func (n *notifier) add(folder string) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	watch, err := unix.InotifyAddWatch(n.fd, folder, watchedEvents)
	if err != nil || n.watches[folder] == watch {
		return err
	}
	n.forget(folder) // Another folder may have had this path.
	n.watches[folder] = watch
	n.folders[watch] = append(n.folders[watch], folder)
	n.again.Reset(pause) // The folder may be a very busy one.
	return nil
}

func (n *notifier) remove(folder string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.forget(folder)
}

func (n *notifier) forget(folder string) {
	watch, found := n.watches[folder]
	if !found {
		return
	}
	delete(n.watches, folder)
	n.folders[watch] = slices.DeleteFunc(n.folders[watch], func(other string) bool { return other == folder })
	if len(n.folders[watch]) == 0 {
		delete(n.folders, watch)
		_, _ = unix.InotifyRmWatch(n.fd, uint32(watch)) // It fails if the folder is gone, and the watch with it.
	}
}

// flush passes on the events that the kernel has queued. Writers may never pause, so it
// stops after more than a full queue, whose last event says that some were lost.
func (n *notifier) flush() {
	const longestEvent = unix.SizeofInotifyEvent + unix.NAME_MAX + 1
	n.mu.Lock()
	defer n.mu.Unlock()
	events := 0
	for more := n.fd >= 0; more && events < 2*maxNames; {
		size, _ := unix.Read(n.fd, n.buffer[:]) // It fails if the queue is empty.
		events += n.pass(n.buffer[:max(0, size)])
		more = size > len(n.buffer)-longestEvent
	}
	if events >= manyEvents {
		n.again.Reset(pause)
	}
}

// pass decodes whole events, each a unix.InotifyEvent and a padded name, and counts them.
func (n *notifier) pass(data []byte) (events int) {
	for ; len(data) > 0; events++ {
		watch := int(int32(binary.NativeEndian.Uint32(data)))
		mask := binary.NativeEndian.Uint32(data[4:])
		end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(data[12:])
		name := string(bytes.TrimRight(data[unix.SizeofInotifyEvent:end], "\x00"))
		data = data[end:]
		if mask&unix.IN_Q_OVERFLOW != 0 {
			n.hints.noteLoss()
		}
		for _, folder := range n.folders[watch] {
			if name == "" { // The event is about the folder itself.
				n.hints.note(filepath.Dir(folder), filepath.Base(folder))
			} else {
				n.hints.note(folder, name)
			}
		}
	}
	return events
}

func (n *notifier) close() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.again.Stop()
	_ = unix.Close(n.fd)
	n.fd = -1
}
