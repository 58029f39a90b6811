package content

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
)

// Ways in which an archive ends early.
var (
	ErrIncomplete = errors.New("the archive is not completely written yet")
	ErrDamaged    = errors.New("the archive is damaged")
)

// archive reads a compressed file at any offset. It keeps the bytes last read, since the next read overlaps them.
type archive struct {
	raw    *os.File
	format *format
	base   int64 // the offset of its first byte

	decoder io.Reader
	start   int64 // the offset of kept
	kept    []byte
	err     error // why the decoder stopped after kept, if it has
}

func (a *archive) readAt(p []byte, offset int64) (int, error) {
	if offset < a.base {
		return 0, ErrDiffers
	}
	if a.decoder == nil || offset < a.start {
		a.rewind()
	}
	if offset+int64(len(p)) > a.start+int64(len(a.kept)) {
		a.dropBefore(offset)
		a.fill(len(p))
	}
	n := copy(p, a.kept[min(offset-a.start, int64(len(a.kept))):])
	if n == len(p) {
		return n, nil
	}
	return n, explain(a.err)
}

func (a *archive) rewind() {
	a.start = a.base
	a.kept = a.kept[:0]
	a.decoder, a.err = a.format.open(a.raw)
	if a.err != nil {
		a.decoder = nil
	}
	if errors.Is(a.err, io.EOF) { // an empty file has yet to get its header
		a.err = io.ErrUnexpectedEOF
	}
}

func (a *archive) dropBefore(offset int64) {
	drop := min(offset-a.start, int64(len(a.kept)))
	a.kept = slices.Delete(a.kept, 0, int(drop))
	a.start += drop
	if a.start < offset && a.err == nil {
		drop, a.err = io.CopyN(io.Discard, a.decoder, offset-a.start)
		a.start += drop
	}
}

func (a *archive) fill(size int) {
	for len(a.kept) < size && a.err == nil {
		a.kept = slices.Grow(a.kept, min(size-len(a.kept), max(len(a.kept), 4<<10)))
		var n int
		n, a.err = a.decoder.Read(a.kept[len(a.kept):cap(a.kept)])
		a.kept = a.kept[:len(a.kept)+n]
	}
}

func explain(err error) error {
	if _, fromDisk := errors.AsType[*fs.PathError](err); fromDisk || errors.Is(err, io.EOF) || errors.Is(err, ErrDamaged) {
		return err
	}
	if exceedsWindow(err) {
		return errWindow
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return ErrIncomplete
	}
	return fmt.Errorf("%w: %w", ErrDamaged, err)
}
