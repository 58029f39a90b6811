// Package identity tells which file a path leads to, by what the operating system knows of it,
// and which names look like its rotated copies. What differs between systems about files is here.
package identity

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// ID names a file for as long as it exists; after that, the system may reuse it.
type ID struct{ Device, Inode uint64 }

// Stamp changes when a file is written.
type Stamp struct{ Size, ModTime int64 }

// Info is what stat says of a file at one moment.
type Info struct {
	ID
	Stamp
	Mode    fs.FileMode
	Owner   uint32 // 0 on Windows
	Deleted bool   // it is open, but has no name left
	// Unread says that its time of access is before its time of change, as after a write and not after touch. Only Linux tells.
	Unread bool
}

// Stat describes the file that path leads to, through any links.
func Stat(path string) (Info, error) {
	info, err := os.Stat(path)
	if err != nil {
		return Info{}, err
	}
	return identify(info, path, nil)
}

// Lstat is Stat, but describes a link at the end of path rather than its target.
func Lstat(path string) (Info, error) {
	info, err := os.Lstat(path)
	if err != nil {
		return Info{}, err
	}
	return identify(info, path, nil)
}

// Of describes an open file.
func Of(file *os.File) (Info, error) {
	info, err := file.Stat()
	if err != nil {
		return Info{}, err
	}
	return identify(info, file.Name(), file)
}

// IsAbsent says whether err means that a path leads to nothing.
func IsAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

func portable(info fs.FileInfo) Info {
	return Info{Size: info.Size(), ModTime: info.ModTime().UnixNano(), Mode: info.Mode()}
}
