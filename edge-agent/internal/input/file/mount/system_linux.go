package mount

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/identity"
)

const mountInfo = "/proc/self/mountinfo"

// SystemTable follows the mounts of this process.
func SystemTable() *Table {
	// The kernel flags this descriptor when the mounts change. It stays out of Go's poller, which would take the flag.
	fd, err := unix.Open(mountInfo, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return NewTable(func() (string, bool) { return "", false })
	}
	stale := true
	flag := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLPRI}}
	t := NewTable(func() (string, bool) {
		if flagged, _ := unix.Poll(flag, 0); flagged <= 0 && !stale {
			return "", false
		}
		text, err := os.ReadFile(mountInfo)
		stale = err != nil
		return string(text), err == nil
	})
	t.close = func() { _ = unix.Close(fd) }
	return t
}

// walk goes down a path from its mount point, which the path must not leave for another, and stops at the first link or "..".
func walk(point, path string) (step, error) {
	rest := names(path[len(point):])
	if len(rest) == 0 {
		info, err := identity.Lstat(point)
		return step{Real: point, Info: info}, err
	}
	at := step{Real: point}
	for i, name := range rest {
		if name == ".." {
			return step{next: joinNames(filepath.Dir(at.Real), rest[i+1:])}, nil
		}
		var err error
		at.Real = filepath.Join(at.Real, name)
		at.Info, err = identity.Lstat(at.Real)
		if err != nil {
			return step{}, err
		}
		if at.Mode&fs.ModeSymlink == 0 {
			continue
		}
		target, err := os.Readlink(at.Real)
		if !filepath.IsAbs(target) {
			target = filepath.Dir(at.Real) + "/" + target
		}
		return step{next: joinNames(target, rest[i+1:]), IsLink: i == len(rest)-1}, err
	}
	return at, nil
}

func names(path string) []string {
	return slices.DeleteFunc(strings.Split(path, "/"), func(name string) bool { return name == "" || name == "." })
}

// joinNames is filepath.Join, except that it keeps each "..": what that means depends on the links before it.
func joinNames(path string, rest []string) string {
	return "/" + strings.Join(append(names(path), rest...), "/")
}
