package table

import (
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/internal/config"
)

// interval is how often a file in use is looked at.
const interval = time.Second

// file is content that tables share. It is read again once the file has changed and then stood still.
type file[C any] struct {
	path   string
	format Format[C]
	due    atomic.Bool // whoever clears it looks at the file, and then sets the timer

	mu         sync.Mutex
	content    *C
	digest     uint64 // of the bytes that content was read from
	read, seen stamp
	followers  []func(*C) error
}

type stamp struct {
	size     int64
	modified time.Time
}

func (f *file[C]) stamp() stamp {
	info, err := os.Stat(f.path)
	if err != nil {
		return stamp{}
	}
	return stamp{info.Size(), info.ModTime()}
}

// join gives the file's present content to first, and if that takes it, every later content to follower.
func (f *file[C]) join(first, follower func(*C) error, log *zap.Logger) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.seen = f.stamp()
	if err := f.load(log); err != nil {
		return err
	}
	if err := first(f.content); err != nil {
		return err
	}
	f.followers = append(f.followers, follower)
	return nil
}

func (f *file[C]) refresh(log *zap.Logger) {
	if !f.due.CompareAndSwap(true, false) {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	defer time.AfterFunc(interval, func() { f.due.Store(true) })
	before := f.seen
	f.seen = f.stamp()
	if writing := f.seen != before && time.Since(f.seen.modified) < interval; writing || f.seen == f.read {
		return
	}
	if err := f.load(log); err != nil {
		f.warn(log, err)
	}
}

func (f *file[C]) warn(log *zap.Logger, err error) {
	log.Warn("a table has changed and cannot be used, so its former content stays; correct the file", zap.String("path", f.path), zap.Error(err))
}

// load reads the file and passes it to the followers, unless its bytes are as before.
func (f *file[C]) load(log *zap.Logger) error {
	f.read = f.seen
	opened, size, err := f.open()
	if err != nil {
		return err
	}
	defer opened.Close()
	if f.content != nil {
		if digest, err := digestOf(io.NewSectionReader(opened, 0, size)); err != nil || digest == f.digest {
			return err
		}
	}
	hash := newHash()
	content, err := f.format.Read(io.TeeReader(io.LimitReader(opened, size), hash), size)
	if err != nil {
		return err
	}
	f.content, f.digest = content, hash.Sum64()
	f.announce(log)
	return nil
}

func (f *file[C]) announce(log *zap.Logger) {
	taken := false
	f.followers = slices.DeleteFunc(f.followers, func(follow func(*C) error) bool {
		err := follow(f.content)
		unused := errors.Is(err, errUnused)
		if err != nil && !unused {
			f.warn(log, err)
		}
		taken = taken || err == nil
		return unused
	})
	if taken {
		log.Info("read a changed table", zap.String("path", f.path))
	}
}

// open looks before it opens, since opening a named pipe would wait for its writer.
func (f *file[C]) open() (opened *os.File, size int64, err error) {
	info, err := os.Stat(f.path)
	if err == nil && !info.Mode().IsRegular() {
		return nil, 0, errors.New("it is not a regular file; name one")
	}
	if err == nil {
		opened, err = os.Open(f.path)
	}
	if named, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, 0, fmt.Errorf("cannot read it: %w", named.Err)
	}
	// The file may have been replaced since the first look.
	info, err = opened.Stat()
	if err == nil && info.Size() > int64(f.format.Limit) {
		err = fmt.Errorf("it has %v and the limit is %v, since it is held in memory; leave out what no event needs", config.Size(info.Size()), f.format.Limit)
	}
	if err != nil {
		return nil, 0, errors.Join(err, opened.Close())
	}
	return opened, info.Size(), nil
}

var seed = maphash.MakeSeed()

func newHash() *maphash.Hash {
	var hash maphash.Hash
	hash.SetSeed(seed)
	return &hash
}

func digestOf(content io.Reader) (uint64, error) {
	hash := newHash()
	_, err := io.Copy(hash, content)
	return hash.Sum64(), err
}
