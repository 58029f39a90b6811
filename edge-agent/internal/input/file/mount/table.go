// Package mount keeps a file system that hangs from holding up the others. It tells from a path
// alone which file system it is on, and makes each call in a way that suits whose file system that is.
package mount

import (
	"maps"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// FS is one file system, however often it is mounted. It is guarded by its callers' lock.
type FS struct {
	// Point is one of the folders that it is mounted at.
	Point string
	// Mounted is false once no path leads to it.
	Mounted bool
	// IsOverlay says that a file there may be swapped for a copy when it is first written to.
	IsOverlay bool

	// The call that its own caller is in. dueAt is when that should have ended, and is zero between calls.
	path  string
	dueAt time.Time
}

// Overdue says by how much its own caller's call has outlasted the time that its work can take, and which path it is about.
func (fs *FS) Overdue() (by time.Duration, path string) {
	if fs.dueAt.IsZero() {
		return 0, ""
	}
	return time.Since(fs.dueAt), fs.path
}

// StallAfter is how long one call may be overdue before its file system counts as hung.
const StallAfter = 3 * time.Second

// IsStalled says whether it counts as hung.
func (fs *FS) IsStalled() bool {
	overdue, _ := fs.Overdue()
	return overdue > StallAfter
}

// Table is the system's mounts. It never touches a mounted file system.
type Table struct {
	source  func() (text string, changed bool)
	close   func()
	byPoint map[string]*FS
	byID    map[string]*FS
}

// NewTable reads mounts in the form of Linux's /proc/self/mountinfo. With none, all paths are on one file system.
func NewTable(source func() (text string, changed bool)) *Table {
	t := &Table{source: source, close: func() {}}
	text, _ := source()
	t.parse(text)
	return t
}

// Refresh takes in mounts and unmounts.
func (t *Table) Refresh() {
	if text, changed := t.source(); changed {
		t.parse(text)
	}
}

// Close releases the table's descriptor.
func (t *Table) Close() { t.close() }

func (t *Table) parse(text string) {
	ids := map[string]string{"/": "root"} // a chroot lists no mount at its root
	overlays := map[string]bool{}
	for line := range strings.Lines(text) {
		if fields := strings.Fields(line); len(fields) > 4 {
			ids[unescape(fields[4])] = fields[2] // a later mount covers an earlier one
			overlays[fields[2]] = strings.Contains(line, " - overlay ") || strings.Contains(line, " - fuse.fuse-overlayfs ")
		}
	}
	before := t.byID
	for _, fs := range before {
		fs.Mounted = false
	}
	// A hung call may be on the very mount that has gone. So that it does not hold up what is mounted
	// there next, its file system counts as gone too, and any other mounts of it as a new one.
	for point, fs := range t.byPoint {
		if before[ids[point]] != fs && fs.IsStalled() {
			maps.DeleteFunc(before, func(_ string, known *FS) bool { return known == fs })
		}
	}
	t.byPoint = map[string]*FS{}
	t.byID = map[string]*FS{}
	for point, id := range ids {
		fs := before[id]
		if fs == nil {
			fs = t.byID[id]
		}
		if fs == nil {
			fs = &FS{}
		}
		if !fs.Mounted || len(point) < len(fs.Point) || (len(point) == len(fs.Point) && point < fs.Point) {
			fs.Point = point
		}
		fs.Mounted = true
		fs.IsOverlay = overlays[id]
		t.byPoint[point] = fs
		t.byID[id] = fs
	}
}

// unescape undoes the octal escapes that the kernel writes for spaces and the like.
func unescape(point string) string {
	var text strings.Builder
	for {
		before, after, found := strings.Cut(point, `\`)
		text.WriteString(before)
		code, err := strconv.ParseUint(after[:min(3, len(after))], 8, 8)
		if !found || err != nil {
			return text.String()
		}
		text.WriteByte(byte(code))
		point = after[min(3, len(after)):]
	}
}

// Of gives the file system that a path is on, if no link leads elsewhere.
func (t *Table) Of(path string) *FS {
	fs, _ := t.find(path)
	return fs
}

// find also gives the longest mount point that the path starts with.
func (t *Table) find(path string) (fs *FS, point string) {
	for point = path; point != ""; point = point[:max(0, strings.LastIndexByte(point, filepath.Separator))] {
		if fs := t.byPoint[point]; fs != nil {
			return fs, point
		}
	}
	return t.byPoint["/"], "/"
}
