package follow

import (
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/content"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/mount"
	"github.com/tailrace-logs/tailrace/internal/format/charset"
)

// file is an open file whose calls let go of the mutex, as they may hang.
type file struct {
	*content.File
	calls   *mount.Caller
	path    string
	isSpool bool
}

func (f *follower) openFile(real string) (*file, error) {
	opened, err := mount.Do(f.calls, real, func() (*content.File, error) { return content.Open(real) })
	if err != nil {
		return nil, err
	}
	return &file{File: opened, calls: f.calls, path: real}, nil
}

func (f *file) begin() *mount.Caller { return f.calls.Begin(f.path) }

// beginSeek is begin for a call that may have to decompress an archive up to an offset. That is long, and is no stall.
func (f *file) beginSeek() *mount.Caller {
	if f.IsArchive() {
		return f.calls.BeginLong(f.path, f.UnpackTime())
	}
	return f.begin()
}

func (f *file) fork() *file {
	return &file{File: f.Fork(), calls: f.calls, path: f.path, isSpool: f.isSpool}
}

// Refresh works on a copy, since other followers may look at the file meanwhile.
func (f *file) Refresh() error {
	fresh := *f.File
	call := f.begin()
	err := fresh.Refresh()
	call.End()
	*f.File = fresh
	return err
}

func (f *file) ReadAt(p []byte, offset int64) (int, error) {
	defer f.beginSeek().End()
	return f.File.ReadAt(p, offset)
}

func (f *file) Holds(marks ...content.Mark) error {
	defer f.beginSeek().End()
	return f.File.Holds(marks...)
}

func (f *file) Head() (content.Mark, []byte, error) {
	defer f.begin().End()
	return f.File.Head()
}

func (f *file) IsBinary(unit int) bool {
	defer f.begin().End()
	return f.File.IsBinary(unit)
}

func (f *file) WasWritten() bool {
	defer f.begin().End()
	return f.File.WasWritten()
}

func (f *file) HasNoWriter() bool {
	defer f.begin().End()
	return f.File.HasNoWriter()
}

func (f *file) Tail() content.Mark {
	defer f.begin().End()
	return f.File.Tail()
}

func (f *file) Extend(c *content.Checksum, end int64) error {
	defer f.begin().End()
	return f.File.Extend(c, end)
}

func (f *file) MarkAt(end int64) (content.Mark, error) {
	defer f.beginSeek().End()
	return f.File.MarkAt(end)
}

func (f *file) SkipZeros(offset int64) (int64, error) {
	defer f.beginSeek().End()
	return f.File.SkipZeros(offset)
}

func (f *file) LineStart(offset, floor int64, encoding *charset.Charset) (int64, error) {
	defer f.beginSeek().End()
	return f.File.LineStart(offset, floor, encoding)
}

func (f *file) IsCopyOf(original *content.File) error {
	defer f.begin().End()
	return f.File.IsCopyOf(original)
}

func (f *file) DeclaresLength(length int64) bool {
	defer f.begin().End()
	return f.File.DeclaresLength(length)
}

func (f *file) Vet(path string, guest uint32) (uint32, error) {
	// Vetting follows the path's links, so the file systems that hold them must answer.
	if path != f.path {
		if _, err := f.calls.Resolve(path, true); err != nil {
			return 0, waitMoved
		}
	}
	defer f.begin().End()
	return f.File.Vet(path, guest)
}

func (f *file) Close() {
	defer f.begin().End()
	f.File.Close()
}
