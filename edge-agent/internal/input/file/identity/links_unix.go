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

// Vet keeps a user from reading a file with the agent's rights by planting a link to it. The
// open file, which path leads to, must be readable by the owner of each link on the way, other
// than root and the agent's own user, and also by uid unless that is 0. Vet returns one of the
// users that it checked, or 0, so that the file's rotated copies can be checked for that user too.
func Vet(file *os.File, path string, uid uint32) (uint32, error) {
	real := truePath(file)
	if real == path && uid == 0 {
		return 0, nil
	}
	resolved, linkOwners, err := followLinks(path)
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
	readers := slices.Concat(linkOwners, []uint32{uid})
	for _, reader := range readers {
		if reader != 0 && !mayRead(reader, resolved, opened) {
			return 0, fmt.Errorf("a link made by user %d leads to %s, which that user may not read; name the file itself in paths, or make root the link's owner", reader, resolved)
		}
	}
	return readers[0], nil
}

// followLinks gives the real path, and the owners of the links on the way that are not trusted.
func followLinks(path string) (real string, linkOwners []uint32, err error) {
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
		links++
		if err != nil || links > maxLinks {
			return "", nil, errMoved
		}
		if owner, _ := owners(info); owner != 0 && int(owner) != os.Geteuid() {
			linkOwners = append(linkOwners, owner)
		}
		if filepath.IsAbs(target) {
			real = "/"
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return real, linkOwners, nil
}

// mayRead reports whether a user may read the file and enter each folder above it. It goes by their modes, not by ACLs.
func mayRead(uid uint32, path string, info fs.FileInfo) bool {
	var groups []string
	if account, err := user.LookupId(strconv.Itoa(int(uid))); err == nil {
		groups, _ = account.GroupIds() // without them, the mode for others decides
	}
	const othersRead, othersEnter fs.FileMode = 0o004, 0o001
	for need := othersRead; ; need = othersEnter {
		owner, group := owners(info)
		if slices.Contains(groups, strconv.Itoa(int(group))) {
			need <<= 3 // the same bit, for the group
		}
		if owner != uid && info.Mode()&need == 0 {
			return false
		}
		if path == "/" {
			return true
		}
		path = filepath.Dir(path)
		var err error
		info, err = os.Lstat(path)
		if err != nil {
			return false
		}
	}
}

func owners(info fs.FileInfo) (uid, gid uint32) {
	stat := info.Sys().(*syscall.Stat_t)
	return stat.Uid, stat.Gid
}
