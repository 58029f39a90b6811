package identity

import (
	"os"

	"golang.org/x/sys/unix"
)

const keepAccessTime = 0

// Birth is 0: APFS does not reuse inodes.
func Birth(*os.File) int64 { return 0 }

func isUnread(*unix.Stat_t) bool { return false }

// HasNoWriter is false, as the system does not tell.
func HasNoWriter(*os.File) bool { return false }

// Boot changes whenever the host starts.
func Boot() string {
	id, _ := unix.Sysctl("kern.bootsessionuuid")
	return id
}

// Machine is empty: the host is known by its name alone.
func Machine() string { return "" }

func truePath(*os.File) string { return "" }
