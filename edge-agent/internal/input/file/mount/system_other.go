//go:build !linux

package mount

import (
	"io/fs"
	"path/filepath"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/identity"
)

// SystemTable takes all paths to be on one file system.
func SystemTable() *Table { return NewTable(func() (string, bool) { return "", false }) }

// walk follows all links at once, since none can lead to another file system.
func walk(_, path string) (at step, err error) {
	at.Info, err = identity.Lstat(path)
	if err != nil {
		return at, err
	}
	at.IsLink = at.Mode&fs.ModeSymlink != 0
	at.Info, err = identity.Stat(path)
	if err != nil {
		return at, err
	}
	at.Real, err = filepath.EvalSymlinks(path)
	return at, err
}
