// Package spool keeps the unsent bytes of deleted files, compressed and under a
// size cap, so that the files can be closed while Kafka is away.
package spool

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/checkpoint"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/content"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/quota"
	"github.com/tailrace-logs/tailrace/internal/format/charset"
)

const (
	// comment stands in the gzip header, with the format's version and the offset of the first byte.
	comment = "tailrace-spool %d %d"
	version = 1
	step    = 64 << 10
)

// ErrUnfinished means that Append ran out of time, and is to be called again.
var ErrUnfinished = errors.New("the file is still being spooled")

// Spool is a folder with one gzip file a stream. It is safe to share, but each key is for one goroutine at a time.
type Spool struct {
	dir  string
	room *quota.Share
}

// In gives the spool of a state folder, and counts its bytes in room.
func In(stateDir string, room *quota.Share) *Spool {
	s := &Spool{dir: filepath.Join(stateDir, "spool"), room: room}
	files, _ := os.ReadDir(s.dir) // no folder, no bytes
	for _, file := range files {
		if info, err := file.Info(); err == nil {
			s.room.Add(info.Size())
		}
	}
	return s
}

func (s *Spool) path(key uint64) string {
	return filepath.Join(s.dir, strconv.FormatUint(key, 10)+".gz")
}

// Size is the bytes on disk.
func (s *Spool) Size() int64 { return s.room.Used() }

// Request says what to append.
type Request struct {
	Key  uint64
	From io.ReaderAt
	// After is the end of what the spool holds of the stream. For a new stream
	// it is the checkpoint, and the bytes that its mark covers are kept too.
	After    content.Mark
	Encoding *charset.Charset
	// Limit is the most bytes that the spool and the other users of its quota may take.
	Limit int64
	// Until is when to stop with ErrUnfinished.
	Until time.Time
}

// Append copies a file's bytes until it ends. It marks the end of what is now durable, also when it fails.
func (s *Spool) Append(r Request) (content.Mark, error) {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return r.After, err
	}
	file, err := os.OpenFile(s.path(r.Key), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return r.After, err
	}
	defer func() { _ = file.Close() }()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return r.After, err
	}
	w := writer{Request: r, room: s.room, file: file, size: size, end: r.After}
	err = w.copy()
	if syncErr := errors.Join(file.Truncate(w.size), file.Sync(), checkpoint.SyncFolder(s.dir)); syncErr != nil {
		s.room.Add(size - w.size)
		return r.After, errors.Join(syncErr, file.Truncate(size)) // the next try appends these bytes again
	}
	return w.end, err
}

// Open reads a stream's bytes at their own offsets.
func (s *Spool) Open(key uint64) (*content.File, error) {
	start, err := s.start(key)
	if err != nil {
		return nil, fmt.Errorf("cannot read the spool file %s: %w", s.path(key), err)
	}
	file, err := content.Open(s.path(key))
	if err == nil {
		file.StartAt(start)
	}
	return file, err
}

func (s *Spool) start(key uint64) (start int64, err error) {
	file, err := os.Open(s.path(key))
	if err != nil {
		return 0, err
	}
	defer func() { _ = file.Close() }()
	header, err := gzip.NewReader(file)
	if err != nil {
		return 0, errors.Join(content.ErrDamaged, err)
	}
	var stored int
	if _, err := fmt.Sscanf(header.Comment, comment, &stored, &start); err != nil {
		return 0, errors.Join(content.ErrDamaged, err)
	}
	if stored > version {
		return 0, fmt.Errorf("it has format version %d and this release reads up to %d; upgrade the agent", stored, version)
	}
	return start, nil
}

// Remove frees a stream's share.
func (s *Spool) Remove(key uint64) {
	info, err := os.Stat(s.path(key))
	if err != nil {
		return
	}
	if err := os.Remove(s.path(key)); err == nil {
		s.room.Add(-info.Size())
	}
}

// Keys names the streams that have a file.
func (s *Spool) Keys() []uint64 {
	var keys []uint64
	files, _ := os.ReadDir(s.dir) // no folder, no files
	for _, file := range files {
		var key uint64
		if _, err := fmt.Sscanf(file.Name(), "%d.gz", &key); err == nil {
			keys = append(keys, key)
		}
	}
	return keys
}
