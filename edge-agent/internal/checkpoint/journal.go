package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"github.com/tailrace-logs/tailrace/proto/checkpointpb"
)

const (
	// A journal is rewritten at twice the size that its streams need, and no sooner than at minRewrite.
	typicalRecord = 256
	minRewrite    = 1 << 20
	writeSize     = 64 << 10
)

// ErrLocked means that an agent is running on the folder.
var ErrLocked = errors.New("another agent is using the state folder")

var errUnsynced = errors.New("the state cannot be synced to its disk, so new streams wait; check the disk that holds state_dir")

// lockPatience is how long to wait for another program to let go of the state folder.
const lockPatience = 2 * time.Second

// journal appends records to the state file. Only sync and syncFailure may be called from several goroutines.
type journal struct {
	dir  string
	lock *flock.Flock

	buffer    []byte
	size      int64
	perStream int64 // bytes a stream at the last rewrite
	err       error // why appending is pointless until a rewrite

	mu   sync.Mutex // keeps file from being replaced during a sync
	file *os.File
	// syncErr lasts until a rewrite. The kernel drops the pages that it could not
	// write, so a later sync of the same file may succeed and prove nothing.
	syncErr atomic.Pointer[error]
}

// openJournal locks dir and reads its state. A damaged file is kept under another name.
func openJournal(dir string) (*journal, *contents, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, nil, fmt.Errorf("cannot make the state folder: %w; set state_dir or --state-dir to a folder that this user may write", err)
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	// A command such as `resume` may hold the lock for a moment just as the agent starts.
	brief, cancel := context.WithTimeout(context.Background(), lockPatience)
	defer cancel()
	if locked, err := lock.TryLockContext(brief, 20*time.Millisecond); err != nil && !errors.Is(err, context.DeadlineExceeded) {
		return nil, nil, fmt.Errorf("cannot lock the state folder: %w; set state_dir or --state-dir to a folder that this user may write", err)
	} else if !locked {
		return nil, nil, fmt.Errorf("%w %s; stop it, or give this one its own with state_dir or --state-dir", ErrLocked, dir)
	}
	read, err := readFolder(dir)
	if err != nil {
		return nil, nil, errors.Join(err, lock.Close())
	}
	if read.damage != nil {
		kept := filepath.Join(dir, FileName+".damaged-"+time.Now().UTC().Format("20060102T150405.000"))
		if err := os.Link(filepath.Join(dir, FileName), kept); err == nil {
			read.damage = fmt.Errorf("%w; it is kept as %s", read.damage, kept)
		}
	}
	// Nothing is appended to the file that was read: it may be damaged, or of an earlier version.
	return &journal{dir: dir, lock: lock, err: errors.New("the state has not been written yet")}, read, nil
}

func (j *journal) put(record *checkpointpb.Record) {
	j.buffer = appendRecord(j.buffer, record)
	if len(j.buffer) >= writeSize {
		_ = j.flush() // the next flush gives the error again
	}
}

// flush hands the records to the system, where they survive a kill. After an
// error, records are dropped until a rewrite succeeds.
func (j *journal) flush() error {
	if j.err == nil {
		j.err = j.syncFailure()
	}
	if j.err == nil && len(j.buffer) > 0 {
		_, j.err = j.file.Write(j.buffer)
		j.size += int64(len(j.buffer))
	}
	j.buffer = j.buffer[:0]
	return j.err
}

func (j *journal) sync() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if err := j.syncFailure(); err != nil || j.file == nil {
		return err
	}
	return j.noteSync(j.file.Sync())
}

func (j *journal) noteSync(err error) error {
	if err != nil {
		j.syncErr.Store(&err)
	}
	return err
}

func (j *journal) syncFailure() error {
	if err := j.syncErr.Load(); err != nil {
		return *err
	}
	return nil
}

// outgrown says whether the journal is far larger than this many streams need.
func (j *journal) outgrown(streams int) bool {
	return j.size > max(minRewrite, 2*j.perStream*int64(streams))
}

// rewrite replaces the journal with these records, durably and in one step.
func (j *journal) rewrite(records iter.Seq[*checkpointpb.Record]) error {
	path := filepath.Join(j.dir, FileName)
	file, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	next := &journal{file: file, buffer: header(version)}
	var count int64
	for record := range records {
		next.put(record)
		count++
	}
	err = next.flush()
	if err == nil {
		err = j.noteSync(file.Sync())
	}
	if err := errors.Join(err, file.Close()); err != nil {
		_ = os.Remove(path + ".new")
		return err
	}
	j.buffer = next.buffer
	j.size = next.size
	j.perStream = max(typicalRecord, next.size/count)
	j.err = j.replace(path)
	return j.err
}

func (j *journal) replace(path string) (err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	_ = j.file.Close() // Windows renames no open file
	j.file = nil
	if err := os.Rename(path+".new", path); err != nil {
		return err
	}
	if err := j.noteSync(SyncFolder(j.dir)); err != nil {
		return err
	}
	j.syncErr.Store(nil)
	j.file, err = os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	return err
}

// SyncFolder makes new names in a folder durable. A system that has no way to do so is no error.
func SyncFolder(path string) error {
	folder, err := os.Open(path)
	if err == nil {
		err = folder.Sync()
		_ = folder.Close()
	}
	if runtime.GOOS == "windows" || errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) || errors.Is(err, fs.ErrPermission) {
		return nil
	}
	return err
}

func (j *journal) close() {
	j.mu.Lock()
	defer j.mu.Unlock()
	_ = j.file.Close()
	j.file = nil
	_ = j.lock.Close()
}
