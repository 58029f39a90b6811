//go:build unix

package identity

import (
	"io/fs"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// These calls are made for every file in every poll. Those of package os would be most of the agent's garbage.

// Stat describes the file that path leads to, through any links.
func Stat(path string) (Info, error) {
	var stat unix.Stat_t
	return describe("stat", path, &stat, func() error { return unix.Stat(path, &stat) })
}

// Lstat is Stat, but describes a link at the end of path rather than its target.
func Lstat(path string) (Info, error) {
	var stat unix.Stat_t
	return describe("lstat", path, &stat, func() error { return unix.Lstat(path, &stat) })
}

// Of describes an open file.
func Of(file *os.File) (Info, error) {
	defer runtime.KeepAlive(file)
	var stat unix.Stat_t
	return describe("stat", file.Name(), &stat, func() error { return unix.Fstat(int(file.Fd()), &stat) })
}

// describe makes a call that fills stat, and repeats it if a signal interrupts it, as may happen on a network mount.
func describe(op, path string, stat *unix.Stat_t, fill func() error) (Info, error) {
	err := fill()
	for err == unix.EINTR { //nolint:errorlint // the system's errors are not wrapped
		err = fill()
	}
	if err != nil {
		return Info{}, &fs.PathError{Op: op, Path: path, Err: err}
	}
	return Info{
		Device: uint64(stat.Dev), Inode: stat.Ino, //nolint:unconvert // its type differs between systems
		Size: stat.Size, ModTime: stat.Mtim.Nano(),
		Mode: typeOf(stat), Owner: stat.Uid, Deleted: stat.Nlink == 0, Unread: isUnread(stat),
	}, nil
}

func typeOf(stat *unix.Stat_t) fs.FileMode {
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		return 0
	case unix.S_IFDIR:
		return fs.ModeDir
	case unix.S_IFLNK:
		return fs.ModeSymlink
	}
	return fs.ModeIrregular
}
