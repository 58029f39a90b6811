//go:build unix

package identity

import (
	"errors"
	"io/fs"
	"math"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

func identify(info fs.FileInfo, _ string, _ *os.File) (Info, error) {
	result := portable(info)
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		result.ID = ID{Device: uint64(stat.Dev), Inode: stat.Ino} //nolint:unconvert // its type differs between systems
		result.Deleted = stat.Nlink == 0
	}
	return result, nil
}

// Unchanged reports whether path still leads to that file, with that stamp. After false, ask Stat for the
// details. It exists for polling idle files, since it allocates a fifth of what Stat does.
func Unchanged(path string, id ID, stamp Stamp) bool {
	var stat unix.Stat_t
	return unix.Stat(path, &stat) == nil && id == ID{uint64(stat.Dev), stat.Ino} && stamp == Stamp{stat.Size, stat.Mtim.Nano()} //nolint:unconvert // as above
}

// Open opens for reading, and does not hang if path has just become a FIFO.
func Open(path string) (*os.File, error) {
	const flags = os.O_RDONLY | unix.O_NONBLOCK
	file, err := os.OpenFile(path, flags|keepAccessTime, 0)
	if errors.Is(err, unix.EPERM) { // only the file's owner and root may ask for that
		return os.OpenFile(path, flags, 0)
	}
	return file, err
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
