// Package fileid tells files apart by what the operating system knows of them.
// Everything that differs between systems is here.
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

// Info is one look at a file.
type Info struct {
	ID
	Stamp
	Mode    fs.FileMode
	Deleted bool // it is open, but has no name left
}

// Stat follows links.
func Stat(path string) (Info, error) {
	info, err := os.Stat(path)
	if err != nil {
		return Info{}, err
	}
	return identify(info, path, nil)
}

// Lstat does not follow a link at the end of path.
func Lstat(path string) (Info, error) {
	info, err := os.Lstat(path)
	if err != nil {
		return Info{}, err
	}
	return identify(info, path, nil)
}

// Of looks at an open file.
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
	return Info{Stamp: Stamp{Size: info.Size(), ModTime: info.ModTime().UnixNano()}, Mode: info.Mode()}
}
