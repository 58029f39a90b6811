//go:build unix

package identity

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

const maxLinks = 40

var errMoved = errors.New("it was moved while it was being opened")

// Vet keeps a user from borrowing the agent's rights. The file, which path leads
// to, must be readable by guest and by the owner of each link on the way, other
// than root and the agent's own user. It gives one such user, or 0.
func Vet(file *os.File, path string, guest uint32) (uint32, error) {
	real := truePath(file)
	if real == path && guest == 0 {
		return 0, nil
	}
	resolved, guests, err := followLinks(path)
	if err != nil {
		return 0, err
	}
	opened, err := file.Stat()
	if err != nil {
		return 0, err
	}
	if named, err := os.Lstat(resolved); err != nil || !os.SameFile(opened, named) || (real != "" && real != resolved) {
		return 0, errMoved
	}
	for _, guest = range append(guests, guest) {
		if guest != 0 && !mayRead(guest, resolved, opened) {
			return 0, fmt.Errorf("a link made by user %d leads to %s, which that user may not read; name the file itself in paths, or make root the link's owner", guest, resolved)
		}
	}
	return append(guests, guest)[0], nil
}

// followLinks gives the real path, and the owners of the links on the way that are not trusted.
func followLinks(path string) (real string, guests []uint32, err error) {
	real = "/"
	for rest, links := strings.Split(path, "/"), 0; len(rest) > 0; {
		next := filepath.Join(real, rest[0])
		rest = rest[1:]
		info, err := os.Lstat(next)
		if err != nil {
			return "", nil, err
		}
		if info.Mode()&fs.ModeSymlink == 0 {
			real = next
			continue
		}
		target, err := os.Readlink(next)
		if links++; err != nil || links > maxLinks {
			return "", nil, errMoved
		}
		if owner, _ := owners(info); owner != 0 && int(owner) != os.Geteuid() {
			guests = append(guests, owner)
		}
		if filepath.IsAbs(target) {
			real = "/"
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return real, guests, nil
}

// mayRead goes by the modes of the file and of the folders above it.
func mayRead(uid uint32, path string, info fs.FileInfo) bool {
	var groups []string
	if account, err := user.LookupId(strconv.Itoa(int(uid))); err == nil {
		groups, _ = account.GroupIds() // without them, the mode for others decides
	}
	for need := fs.FileMode(4); ; need = 1 {
		owner, group := owners(info)
		if slices.Contains(groups, strconv.Itoa(int(group))) {
			need <<= 3
		}
		if owner != uid && info.Mode()&need == 0 {
			return false
		}
		if path == "/" {
			return true
		}
		path = filepath.Dir(path)
		var err error
		if info, err = os.Lstat(path); err != nil {
			return false
		}
	}
}

func owners(info fs.FileInfo) (uid, gid uint32) {
	stat := info.Sys().(*syscall.Stat_t)
	return stat.Uid, stat.Gid
}

// Owner is the user that a file belongs to, or 0 if that cannot be told.
func Owner(path string) (uid uint32) {
	if info, err := os.Stat(path); err == nil {
		uid, _ = owners(info)
	}
	return uid
}
