//go:build unix

package identity

import (
	"errors"
	"io/fs"
	"math"
	"os"

	"golang.org/x/sys/unix"
)

// Open opens for reading, and does not hang if path has just become a FIFO.
//
// It avoids os.OpenFile, which offers every file to epoll in a call that the scheduler cannot
// set aside. On a FUSE mount that hangs, that call would stop the whole process.
func Open(path string) (*os.File, error) {
	flags := unix.O_RDONLY | unix.O_CLOEXEC | keepAccessTime
	for {
		fd, err := unix.Open(path, flags|unix.O_NONBLOCK, 0)
		switch {
		case errors.Is(err, unix.EINTR):
		case errors.Is(err, unix.EPERM) && flags&keepAccessTime != 0: // only the file's owner and root may ask for that
			flags &^= keepAccessTime
		case err != nil:
			return nil, &fs.PathError{Op: "open", Path: path, Err: err}
		default:
			// NewFile leaves a descriptor out of epoll only if it blocks. If this fails, the file can still be read.
			_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETFL, flags)
			return os.NewFile(uintptr(fd), path), nil
		}
	}
}

// SkipHole gives the first offset from offset on that may hold data.
func SkipHole(file *os.File, offset int64) int64 {
	next, err := file.Seek(offset, unix.SEEK_DATA)
	if errors.Is(err, unix.ENXIO) { // only a hole is left
		info, _ := Of(file)
		next = info.Size
	}
	return max(offset, next)
}

// MaxOpenFiles is the process's limit on descriptors.
func MaxOpenFiles() int {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) != nil {
		return math.MaxInt32
	}
	return int(min(limit.Cur, math.MaxInt32))
}
