package identity

import (
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// keepAccessTime spares the file system a journalled write for each read of a file that has grown.
const keepAccessTime = unix.O_NOATIME

// Birth tells apart two files that had one inode in turn. It is 0 where the file system keeps none.
func Birth(file *os.File) int64 {
	var stat unix.Statx_t
	if unix.Statx(int(file.Fd()), "", unix.AT_EMPTY_PATH, unix.STATX_BTIME, &stat) != nil || stat.Mask&unix.STATX_BTIME == 0 {
		return 0
	}
	return stat.Btime.Sec*1e9 + int64(stat.Btime.Nsec)
}

func isUnread(stat *unix.Stat_t) bool { return stat.Atim.Nano() < stat.Mtim.Nano() }

// HasNoWriter says whether it is certain that no process has the file open for writing. The kernel
// grants a read lease only then, and only to the file's owner or root. The lease is given back at once.
func HasNoWriter(file *os.File) bool {
	if _, err := unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_RDLCK); err != nil {
		return false
	}
	_, _ = unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_UNLCK) // it fails only if the lease has ended already
	return true
}

// Boot changes whenever the host starts.
func Boot() string { return readID("/proc/sys/kernel/random/boot_id") }

// Machine differs between clones of one disk image.
func Machine() string { return readID("/etc/machine-id") }

// truePath is where an open file is, whatever links led to it; "" if the system does not say.
func truePath(file *os.File) string {
	path, _ := os.Readlink("/proc/self/fd/" + strconv.Itoa(int(file.Fd())))
	return path
}

func readID(path string) string {
	id, _ := os.ReadFile(path) // a host without one is still known by its name
	return strings.TrimSpace(string(id))
}
