package file

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/ndjson"
)

// unsynced is the most that is written between two syncs, and so how far from
// a file's end a host crash can leave a hole.
const unsynced = 2 << 20

// bulkFile is one index's file. It is open only while in use, so that users may move it away.
type bulkFile struct {
	path string
	log  *zap.Logger

	mu sync.Mutex
	// torn says that a failed write could not be taken back.
	torn   bool
	survey survey
}

var writers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 64<<10) }}

// append adds all of the lines durably, or none.
func (b *bulkFile) append(lines [][]byte) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.torn {
		if err := b.mend(); err != nil {
			return err
		}
	}
	f, err := os.OpenFile(b.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o640)
	if err != nil {
		return err
	}
	defer f.Close()
	before, err := f.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	err = writeSynced(f, lines)
	if err == nil && before == 0 {
		err = syncDir(filepath.Dir(b.path))
	}
	if err != nil {
		b.torn = f.Truncate(before) != nil
	}
	return err
}

func writeSynced(f *os.File, lines [][]byte) error {
	w := writers.Get().(*bufio.Writer)
	defer writers.Put(w)
	w.Reset(f)
	room := unsynced
	for _, text := range lines {
		for len(text) > room {
			_, _ = w.Write(text[:room]) // Flush gives the error
			if err := errors.Join(w.Flush(), f.Sync()); err != nil {
				return err
			}
			text = text[room:]
			room = unsynced
		}
		_, _ = w.Write(text)
		room -= len(text)
	}
	return errors.Join(w.Flush(), f.Sync())
}

func syncDir(dir string) error {
	d, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer d.Close()
	return d.Sync()
}

// mend cuts the file back to its last whole operation. What it cuts was never
// acknowledged, and so will be written again.
func (b *bulkFile) mend() error {
	f, err := os.Open(b.path)
	if errors.Is(err, os.ErrNotExist) {
		b.torn = false
		return nil
	} else if err != nil {
		return err
	}
	defer f.Close()
	size, err := f.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	whole, err := wholeLength(f, size)
	if err == nil && whole < size {
		b.log.Info("cut a half-written operation, which will be written again", zap.String("file", b.path), zap.Int64("bytes", size-whole))
		err = os.Truncate(b.path, whole)
	}
	b.torn = err != nil
	return err
}

// wholeLength gives the length of the file up to the end of its last whole operation.
// A file that does not begin as ours do belongs to somebody else, and counts as whole.
func wholeLength(f *os.File, size int64) (int64, error) {
	head, err := readRange(f, 0, min(size, longestAction))
	head, _, _ = bytes.Cut(head, []byte{0})
	if err != nil || !ndjson.BeginsAsBatch(head) {
		return size, err
	}
	start := max(size-unsynced, 0)
	tail, err := readRange(f, start, size)
	if err != nil {
		return 0, err
	}
	if hole := bytes.IndexByte(tail, 0); hole >= 0 { // JSON has no such byte
		size = start + int64(hole)
	}
	end, err := lastLineEnd(f, size)
	if err != nil || end == 0 {
		return 0, err
	}
	last, err := readRange(f, max(end-longestAction, 0), end)
	if err != nil {
		return 0, err
	}
	last = last[bytes.LastIndexByte(last[:len(last)-1], '\n')+1:]
	if _, isDelete, ok := ndjson.ParseAction(last); ok && !isDelete {
		end -= int64(len(last)) // its document is missing
	}
	return end, nil
}

// longestAction is more than any action line takes.
const longestAction = 1024

// lastLineEnd gives the position after the last newline before end, or 0.
func lastLineEnd(f *os.File, end int64) (int64, error) {
	for end > 0 {
		start := max(end-64<<10, 0)
		block, err := readRange(f, start, end)
		if i := bytes.LastIndexByte(block, '\n'); i >= 0 || err != nil {
			return start + int64(i) + 1, err
		}
		end = start
	}
	return 0, nil
}

func readRange(f *os.File, start, end int64) ([]byte, error) {
	block := make([]byte, end-start)
	_, err := f.ReadAt(block, start)
	return block, err
}
