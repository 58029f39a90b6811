package mount

import (
	"io/fs"
	"runtime"
	"sync"
	"syscall"
	"time"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/identity"
)

const (
	// Patience is how long a caller waits for a file system that is not its own.
	Patience = time.Second
	maxLinks = 255
)

// Elsewhere is the error of a call that needs another file system than the caller's own.
type Elsewhere struct {
	FS *FS
	// Stalled says that the other file system was asked, and did not answer.
	Stalled bool
}

func (e *Elsewhere) Error() string {
	if e.Stalled {
		return "the file system at " + e.FS.Point + " does not answer"
	}
	return "it is on the file system at " + e.FS.Point
}

// Caller makes the calls of the one goroutine that looks after a file system. That goroutine
// holds a lock that it shares with the others, and lets go of it for the length of each call.
// It waits for its own file system for as long as it takes, and for any other only briefly.
type Caller struct {
	Own *FS

	table   *Table
	lock    sync.Locker
	late    map[*FS]bool // those that still owe an answer to a call that was given up
	retired bool
}

// NewCaller makes the caller for a file system.
func NewCaller(table *Table, own *FS, lock sync.Locker) *Caller {
	return &Caller{Own: own, table: table, lock: lock, late: map[*FS]bool{}}
}

// Retire makes the goroutine exit as soon as its call returns, holding the lock, so that it changes nothing more.
func (c *Caller) Retire() { c.retired = true }

// Retired says whether Retire was called.
func (c *Caller) Retired() bool { return c.retired }

// Begin lets go of the lock for a call to the caller's own file system. Write: defer c.Begin(path).End()
func (c *Caller) Begin(path string) *Caller { return c.BeginLong(path, 0) }

// BeginLong is Begin for a call that may compute for so long besides.
func (c *Caller) BeginLong(path string, work time.Duration) *Caller {
	c.Own.path = path
	c.Own.dueAt = time.Now().Add(work)
	c.lock.Unlock()
	return c
}

// End takes the lock back.
func (c *Caller) End() {
	c.relock()
	c.Own.dueAt = time.Time{}
}

func (c *Caller) relock() {
	c.lock.Lock()
	if c.retired {
		runtime.Goexit()
	}
}

// Do makes a call about a path with no links, on any file system.
func Do[T any](c *Caller, path string, call func() (T, error)) (T, error) {
	return do(c, c.table.Of(path), path, call)
}

func do[T any](c *Caller, on *FS, path string, call func() (T, error)) (T, error) {
	if on != c.Own {
		return Try(c, on, call)
	}
	defer c.Begin(path).End()
	return call()
}

// Try makes a call that depends on another file system, and gives Elsewhere if that takes too long.
// The call may then still be running, so it must share nothing with the caller but what it returns.
func Try[T any](c *Caller, on *FS, call func() (T, error)) (none T, _ error) {
	if overdue, _ := on.Overdue(); overdue > Patience || c.late[on] {
		return none, &Elsewhere{FS: on, Stalled: true}
	}
	var result T
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		result, err = call()
	}()
	c.lock.Unlock()
	select {
	case <-done:
		c.relock()
		return result, err
	case <-time.After(Patience):
		c.relock()
	}
	c.late[on] = true
	go func() {
		<-done
		c.lock.Lock()
		defer c.lock.Unlock()
		delete(c.late, on)
	}()
	return none, &Elsewhere{FS: on, Stalled: true}
}

// Owns says whether a path with no links is on the caller's own file system.
func (c *Caller) Owns(path string) bool { return c.table.Of(path) == c.Own }

// Lstat looks at a path whose folder has no links, on any file system.
func (c *Caller) Lstat(path string) (identity.Info, error) {
	if c.Owns(path) {
		return c.lstatOwn(path)
	}
	return Do(c, path, func() (identity.Info, error) { return identity.Lstat(path) })
}

// lstatOwn spares the allocation that Do needs, since this call is made for each file in each poll.
func (c *Caller) lstatOwn(path string) (identity.Info, error) {
	defer c.Begin(path).End()
	return identity.Lstat(path)
}

// Unchanged says that a path with no links is on the caller's own file system, and surely is that file as it was.
func (c *Caller) Unchanged(path string, id identity.ID, stamp identity.Stamp) bool {
	if !c.Owns(path) {
		return false
	}
	info, err := c.lstatOwn(path)
	return err == nil && info.ID == id && info.Stamp == stamp
}

// Target is what a path leads to.
type Target struct {
	identity.Info
	Real string
	// IsLink says that the path's last name is a link. It is set also if the link leads nowhere.
	IsLink bool
}

// step is how far a walk came on one file system: to its target, or else to the path that it goes on with.
type step struct {
	Target
	next string
}

// Resolve follows a path's links one at a time, so that it knows each file system before it touches it.
// It gives Elsewhere if the path ends on another file system, or without detour also if it passes through one.
func (c *Caller) Resolve(path string, detour bool) (Target, error) {
	isLink := false
	for range maxLinks {
		on, point := c.table.find(path)
		if on != c.Own && !detour {
			return Target{}, &Elsewhere{FS: on}
		}
		from := path
		at, err := do(c, on, path, func() (step, error) { return walk(point, from) })
		isLink = isLink || at.IsLink
		if _, stalled := err.(*Elsewhere); stalled { //nolint:errorlint // Try does not wrap it
			return Target{}, err
		}
		switch {
		case err == nil && at.next != "":
			path = at.next
		case on != c.Own:
			return Target{}, &Elsewhere{FS: on}
		default:
			at.IsLink = isLink
			return at.Target, err
		}
	}
	return Target{IsLink: true}, &fs.PathError{Op: "stat", Path: path, Err: syscall.ELOOP}
}

// Look is Resolve with no detour, for a path whose folder has no links. It takes one call unless the last name is a link.
func (c *Caller) Look(path string) (Target, error) {
	if c.Owns(path) {
		if info, err := c.lstatOwn(path); err != nil || info.Mode&fs.ModeSymlink == 0 {
			return Target{Info: info, Real: path}, err
		}
	}
	return c.Resolve(path, false)
}
