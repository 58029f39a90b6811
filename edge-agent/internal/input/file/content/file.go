// Package content reads a file's bytes at any offset, decompressed if need be,
// and recognises them again by marks: checksums of the bytes before an offset.
package content

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/identity"
)

var otherCompression = []string{".lz4", ".7z", ".Z"}

// Readable gives the reason why a file of this name and mode holds no lines, or nil.
func Readable(path string, mode fs.FileMode) error {
	switch {
	case mode.IsDir():
		return errors.New("it is a folder; end the glob with /* to read the files in it")
	case !mode.IsRegular():
		return errors.New("it is a pipe, socket or device; only regular files are read")
	case slices.Contains(otherCompression, filepath.Ext(path)):
		return errors.New("it is compressed, and not with gzip, zstd, xz, bzip2 or zip; rotate with one of these, or exclude it")
	}
	return nil
}

// File is an open log file. Offsets count decompressed bytes.
type File struct {
	identity.Info // as of Open or Refresh
	Birth         int64

	raw     *os.File
	archive *archive // nil unless the file is compressed
	named   bool     // it has the extension of an archive
	settled bool     // enough of it was seen to tell whether it is one
}

// Open opens a regular file.
func Open(path string) (*File, error) {
	raw, err := identity.Open(path)
	if err != nil {
		return nil, err
	}
	f := &File{raw: raw, Birth: identity.Birth(raw)}
	_, f.named = identity.CutCompression(path)
	err = f.Refresh()
	if err == nil {
		err = Readable("", f.Mode)
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// detectFormat tells by the first bytes whether the file is an archive.
func (f *File) detectFormat() {
	var start [longestMagic]byte
	n, _ := f.raw.ReadAt(start[:], 0) // an error will come again when the bytes are wanted
	f.settled = n == len(start)
	f.archive = nil
	if format := formatOf(start[:n], f.named); format != nil {
		f.archive = &archive{raw: f.raw, format: format}
	}
}

// Refresh updates Info.
func (f *File) Refresh() error {
	info, err := identity.Of(f.raw)
	if err != nil {
		return err
	}
	if info.Stamp != f.Stamp {
		f.Rest()
		if !f.settled && info.Mode.IsRegular() {
			f.detectFormat()
		}
	}
	f.Info = info
	return nil
}

// WasWritten says whether the file got its present time from a write that is complete, rather than from touch.
func (f *File) WasWritten() bool {
	if !f.Unread {
		return false
	}
	identity.SkipHole(f.raw, 0) // An append sets the time before the size, and this waits for one that is under way.
	now, err := identity.Of(f.raw)
	return err == nil && now.Stamp == f.Stamp
}

// HasNoWriter is identity.HasNoWriter for this file.
func (f *File) HasNoWriter() bool { return identity.HasNoWriter(f.raw) }

// IsArchive says whether the file is compressed.
func (f *File) IsArchive() bool { return f.archive != nil }

// IsGzip says whether the file is compressed with gzip.
func (f *File) IsGzip() bool { return f.archive != nil && f.archive.format == gzipFormat }

// UnpackTime is a generous time for decompressing all of an archive.
func (f *File) UnpackTime() time.Duration { return time.Duration(f.Size) * f.archive.format.perByte }

// StartAt makes a gzip file's first byte count as the one at offset. A spool file holds only the end of its stream.
func (f *File) StartAt(offset int64) {
	f.archive = &archive{raw: f.raw, format: gzipFormat, base: offset}
	f.settled = true
}

// Fork gives a reader with a position of its own, valid until f is closed.
func (f *File) Fork() *File {
	fork := *f
	fork.Rest()
	return &fork
}

// Rest frees an archive's buffers. The next read decompresses it from its start again.
func (f *File) Rest() {
	if f.archive != nil {
		f.archive = &archive{raw: f.raw, format: f.archive.format, base: f.archive.base}
	}
}

// ReadAt implements io.ReaderAt. An archive is quick only while offsets do not go back.
func (f *File) ReadAt(p []byte, offset int64) (int, error) {
	if f.archive == nil {
		return f.raw.ReadAt(p, offset)
	}
	n, err := f.archive.readAt(p, offset)
	if !f.settled && errors.Is(err, ErrDamaged) {
		return n, ErrIncomplete // Its format was a guess, made before the bytes that it has gained since.
	}
	return n, err
}

// DeclaresLength reports whether the gzip trailer gives this decompressed length, which it keeps modulo 4 GiB.
func (f *File) DeclaresLength(length int64) bool {
	var trailer [4]byte
	_, err := f.raw.ReadAt(trailer[:], f.Size-4)
	return err == nil && f.IsGzip() && binary.LittleEndian.Uint32(trailer[:]) == uint32(length)
}

// Vet is identity.Vet for this file.
func (f *File) Vet(path string, uid uint32) (uint32, error) {
	return identity.Vet(f.raw, path, uid)
}

// Close releases the descriptor.
func (f *File) Close() { _ = f.raw.Close() }
