package checkpoint

import (
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"
)

const (
	// A journal is rewritten at twice the size that its streams need, and no sooner than at minRewrite.
	typicalRecord = 256
	minRewrite    = 1 << 20
	writeSize     = 64 << 10
)

// ErrLocked means that an agent is running on the folder.
var ErrLocked = errors.New("another agent is using the state folder")

// Journal appends changes to the state. Only Sync may be called from other
// goroutines. A nil Journal discards everything.
type Journal struct {
	dir  string
	lock *flock.Flock

	buffer    []byte
	size      int64
	perStream int64 // bytes a stream at the last rewrite
	err       error // since when appending is pointless, until a rewrite

	mu   sync.Mutex // guards the swap of file against Sync
	file *os.File
}

// Open locks dir and reads its state. A damaged file is kept under another
// name, which State.Damage gives. Call Rewrite before any other change.
func Open(dir string) (*Journal, *State, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, nil, fmt.Errorf("cannot make the state folder: %w; set state_dir or --state-dir to a folder that this user may write", err)
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	if locked, err := lock.TryLock(); err != nil {
		return nil, nil, fmt.Errorf("cannot lock the state folder: %w; set state_dir or --state-dir to a folder that this user may write", err)
	} else if !locked {
		return nil, nil, fmt.Errorf("%w %s; stop it, or give this one its own with state_dir or --state-dir", ErrLocked, dir)
	}
	state, err := Read(dir)
	if err != nil {
		return nil, nil, errors.Join(err, lock.Close())
	}
	if state.Damage != nil {
		kept := filepath.Join(dir, fileName+".damaged-"+time.Now().UTC().Format("20060102T150405.000"))
		if os.Link(filepath.Join(dir, fileName), kept) == nil {
			state.Damage = fmt.Errorf("%w; it is kept as %s", state.Damage, kept)
		}
	}
	return &Journal{dir: dir, lock: lock, err: errors.New("the state has not been written yet")}, state, nil
}

// PutMeta records the agent's own state.
func (j *Journal) PutMeta(meta *Meta) {
	if j != nil {
		j.buffered(appendMeta(j.buffer, meta))
	}
}

// Put records all of a stream.
func (j *Journal) Put(s *Stream) {
	if j != nil {
		j.buffered(appendStream(j.buffer, s))
	}
}

// PutProgress records the progress of a stream that was Put before.
func (j *Journal) PutProgress(s *Stream) {
	if j != nil {
		j.buffered(appendRecord(j.buffer, kindProgress, s.Key, func(c *coder) { c.progress(&s.Progress) }))
	}
}

// Forget removes a stream.
func (j *Journal) Forget(s *Stream) {
	if j != nil {
		j.buffered(appendRecord(j.buffer, kindForget, s.Key, func(*coder) {}))
	}
}

func (j *Journal) buffered(buffer []byte) {
	if j.buffer = buffer; len(buffer) >= writeSize {
		_ = j.Flush() // the next Flush gives the error again
	}
}

// Flush hands the changes to the system, where they survive a kill. After an
// error, changes are dropped until a Rewrite succeeds.
func (j *Journal) Flush() error {
	if j == nil {
		return nil
	}
	if j.err == nil && len(j.buffer) > 0 {
		_, j.err = j.file.Write(j.buffer)
		j.size += int64(len(j.buffer))
	}
	j.buffer = j.buffer[:0]
	return j.err
}

// Sync makes what was flushed survive a crash of the host.
func (j *Journal) Sync() error {
	if j == nil {
		return nil
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.file == nil {
		return nil
	}
	return j.file.Sync()
}

// Outgrown says whether the journal is far larger than this many streams need.
func (j *Journal) Outgrown(streams int) bool {
	return j != nil && j.size > max(minRewrite, 2*j.perStream*int64(streams))
}

// Rewrite replaces the journal with the given state, durably and in one step.
func (j *Journal) Rewrite(meta *Meta, streams iter.Seq[*Stream]) error {
	if j == nil {
		return nil
	}
	path := filepath.Join(j.dir, fileName)
	next := &Journal{buffer: header()}
	if next.file, next.err = os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600); next.err != nil {
		return next.err
	}
	next.PutMeta(meta)
	count := int64(1)
	for s := range streams {
		next.Put(s)
		count++
	}
	if err := errors.Join(next.Flush(), next.Sync(), next.file.Close()); err != nil {
		_ = os.Remove(path + ".new")
		return err
	}
	j.buffer, j.size, j.perStream = next.buffer, next.size, max(typicalRecord, next.size/count)
	j.err = j.replace(path)
	return j.err
}

func (j *Journal) replace(path string) (err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	_ = j.file.Close() // Windows renames no open file
	j.file = nil
	if err := os.Rename(path+".new", path); err != nil {
		return err
	}
	SyncFolder(j.dir)
	j.file, err = os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	return err
}

// SyncFolder makes new names in a folder durable, where the system can.
func SyncFolder(path string) {
	if folder, err := os.Open(path); err == nil {
		_ = folder.Sync()
		_ = folder.Close()
	}
}

// Close releases the folder. It writes nothing.
func (j *Journal) Close() {
	if j == nil {
		return
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	_ = j.file.Close()
	j.file = nil
	_ = j.lock.Close()
}
