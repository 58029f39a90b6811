//go:build unix

package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

const (
	maxLinks = 40
	noGroup  = 65534
)

// ownerOf gives the user that a folder belongs to, or would if it were made.
// Only root's links are followed out of a folder, so no user can pass for root or for another user by planting one.
func ownerOf(path string) (uid int) {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	at := "/"
	for rest, links := strings.Split(path, "/"), 0; len(rest) > 0 && links < maxLinks; {
		next := filepath.Join(at, rest[0])
		rest = rest[1:]
		info, err := os.Lstat(next)
		switch {
		case err != nil:
			return 0
		case uidOf(info) != 0:
			return uidOf(within(next, info, filepath.Join(rest...)))
		case info.Mode()&fs.ModeSymlink == 0:
			at = next
		default:
			target, _ := os.Readlink(next) // it was a link this moment, and only root can change that
			if filepath.IsAbs(target) {
				at = "/"
			}
			rest = append(strings.Split(target, "/"), rest...)
			links++
		}
	}
	return 0
}

// within describes what a name leads to inside a folder, or the folder itself if the name leads nowhere or out of it.
func within(folder string, own fs.FileInfo, name string) fs.FileInfo {
	if !own.IsDir() {
		return own
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return own
	}
	defer root.Close()
	if info, err := root.Stat(name); err == nil {
		return info
	}
	return own
}

func uidOf(info fs.FileInfo) int { return int(info.Sys().(*syscall.Stat_t).Uid) }

// become gives up root for good, and takes the groups that a service of that user has.
func become(uid int) error {
	groups, err := groupsOf(uid)
	if err == nil {
		err = syscall.Setgroups(groups)
	}
	if err == nil {
		err = syscall.Setgid(groups[0])
	}
	if err == nil {
		err = syscall.Setuid(uid)
	}
	if err != nil {
		return fmt.Errorf("cannot become user %d, who owns the state folder: %w; run this as that user, on a copy of the registry", uid, err)
	}
	return nil
}

// groupsOf puts the primary group first. A user with no account, as in a container, is in no group.
func groupsOf(uid int) (groups []int, err error) {
	account, err := user.LookupId(strconv.Itoa(uid))
	if _, unknown := errors.AsType[user.UnknownUserIdError](err); unknown || errors.Is(err, fs.ErrNotExist) {
		return []int{noGroup}, nil
	} else if err != nil {
		return nil, err
	}
	others, _ := account.GroupIds() // a file that needs one of them is then reported as unreadable
	for _, id := range append([]string{account.Gid}, others...) {
		gid, err := strconv.Atoi(id)
		if err != nil {
			return nil, err
		}
		groups = append(groups, gid)
	}
	return groups, nil
}
