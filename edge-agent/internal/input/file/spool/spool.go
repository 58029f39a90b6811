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

	"github.com/klauspost/compress/gzip"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/checkpoint"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/content"
	"github.com/tailrace-logs/tailrace/internal/format/charset"
)

const (
	// comment stands in the gzip header, with the format's version and the offset of the first byte.
	comment = "tailrace-spool %d %d"
	version = 1
	step    = 64 << 10
)

// Spool is a folder with one gzip file a stream.
type Spool struct{ dir string }

// In gives the spool of a state folder.
func In(stateDir string) Spool { return Spool{dir: filepath.Join(stateDir, "spool")} }

func (s Spool) path(key uint64) string {
	return filepath.Join(s.dir, strconv.FormatUint(key, 10)+".gz")
}

// Size is the bytes on disk.
func (s Spool) Size() (size int64) {
	files, _ := os.ReadDir(s.dir) // no folder, no bytes
	for _, file := range files {
		if info, err := file.Info(); err == nil {
			size += info.Size()
		}
	}
	return size
}

// Append adds a file's bytes from after.End on, or for a new stream from
// after.Start, until it ends or the spool holds limit bytes. It marks the end
// of what is now durable, also when it fails.
func (s Spool) Append(key uint64, from *content.File, after content.Mark, encoding *charset.Charset, limit int64) (content.Mark, error) {
	room := limit - s.Size()
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return after, err
	}
	file, err := os.OpenFile(s.path(key), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return after, err
	}
	defer func() { _ = file.Close() }()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return after, err
	}
	w := writer{file: file, size: size, limit: size + room, end: after}
	err = w.copy(from, encoding)
	if syncErr := errors.Join(file.Truncate(w.size), file.Sync()); syncErr != nil {
		return after, errors.Join(syncErr, file.Truncate(size)) // the next try appends these bytes again
	}
	checkpoint.SyncFolder(s.dir)
	return w.end, err
}

// Open reads a stream's bytes at their own offsets.
func (s Spool) Open(key uint64) (*content.File, error) {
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

func (s Spool) start(key uint64) (start int64, err error) {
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
func (s Spool) Remove(key uint64) { _ = os.Remove(s.path(key)) }

// Keys names the streams that have a file.
func (s Spool) Keys() []uint64 {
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
