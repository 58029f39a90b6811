// Package content reads a file's bytes at any offset, through gzip if need be,
// and recognises them again by marks: checksums of the bytes before an offset.
package content

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/identity"
)

var otherCompression = []string{".xz", ".bz2", ".zst", ".lz4", ".zip", ".7z", ".Z"}

// Readable gives the reason why a file of this name and mode holds no lines, or nil.
func Readable(path string, mode fs.FileMode) error {
	switch {
	case mode.IsDir():
		return errors.New("it is a folder; end the glob with /* to read the files in it")
	case !mode.IsRegular():
		return errors.New("it is a pipe, socket or device; only regular files are read")
	case slices.Contains(otherCompression, filepath.Ext(path)):
		return errors.New("it is compressed, and not with gzip; rotate with gzip, or exclude it")
	}
	return nil
}

// File is an open log file. Offsets count decompressed bytes.
type File struct {
	identity.Info // as of Open or Refresh
	Birth         int64

	raw     *os.File
	archive *archive // nil unless the file is gzip
}

// Open opens a regular file.
func Open(path string) (*File, error) {
	raw, err := identity.Open(path)
	if err != nil {
		return nil, err
	}
	f := &File{raw: raw, Birth: identity.Birth(raw)}
	err = f.Refresh()
	if err == nil {
		err = Readable("", f.Mode)
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	var magic [2]byte
	n, _ := raw.ReadAt(magic[:], 0) // an error will come again when the bytes are wanted
	if magic == [2]byte{0x1f, 0x8b} || (n < len(magic) && filepath.Ext(path) == ".gz") {
		f.archive = &archive{raw: raw}
	}
	return f, nil
}

// Refresh updates Info.
func (f *File) Refresh() error {
	info, err := identity.Of(f.raw)
	if err != nil {
		return err
	}
	if info.Stamp != f.Stamp {
		f.Rest()
	}
	f.Info = info
	return nil
}

// IsArchive says whether the file is gzip.
func (f *File) IsArchive() bool { return f.archive != nil }

// StartAt makes an archive's first byte count as the one at offset. A spool file holds only the end of its stream.
func (f *File) StartAt(offset int64) { f.archive = &archive{raw: f.raw, base: offset} }

// Fork gives a reader with a position of its own, valid until f is closed.
func (f *File) Fork() *File {
	fork := *f
	fork.Rest()
	return &fork
}

// Rest frees an archive's buffers. The next read decompresses it from its start again.
func (f *File) Rest() {
	if f.archive != nil {
		f.StartAt(f.archive.base)
	}
}

// ReadAt implements io.ReaderAt. An archive is quick only while offsets do not go back.
func (f *File) ReadAt(p []byte, offset int64) (int, error) {
	if f.archive != nil {
		return f.archive.readAt(p, offset)
	}
	return f.raw.ReadAt(p, offset)
}

// DeclaresLength reports whether the gzip trailer gives this decompressed length, which it keeps modulo 4 GiB.
func (f *File) DeclaresLength(length int64) bool {
	var trailer [4]byte
	_, err := f.raw.ReadAt(trailer[:], f.Size-4)
	return err == nil && f.archive != nil && binary.LittleEndian.Uint32(trailer[:]) == uint32(length)
}

// Vet is identity.Vet for this file.
func (f *File) Vet(path string, uid uint32) (uint32, error) {
	return identity.Vet(f.raw, path, uid)
}

// Close releases the descriptor.
func (f *File) Close() { _ = f.raw.Close() }
