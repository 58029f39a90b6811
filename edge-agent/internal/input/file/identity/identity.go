// Package identity tells which file a path leads to, by what the operating system knows of it,
// and which names look like its rotated copies. What differs between systems about files is here.
package identity

import (
	"errors"
	"io/fs"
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
	Mode    fs.FileMode // only its type: regular, folder, link or other
	Owner   uint32      // 0 on Windows
	Deleted bool        // it is open, but has no name left
	// Unread says that its time of access is before its time of change, as after a write and not after touch. Only Linux tells.
	Unread bool
}

// IsAbsent says whether err means that a path leads to nothing.
func IsAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}
