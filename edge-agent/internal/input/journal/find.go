package journal

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/settings"
)

// root is a folder with journal files, in it or in folders named by a machine's id.
type root struct {
	path     string
	volatile bool
}

// rootsOf puts /var first. Then if a look at it shows copies of volatile entries, the
// look at /run comes after the last of them was written, and none is left to be read again.
func rootsOf(journal *settings.Journal) []root {
	if journal.Directory != "" {
		return []root{{path: journal.Directory}}
	}
	return []root{{path: "/var/log/journal"}, {path: "/run/log/journal", volatile: true}}
}

// listing is what one look at the roots found.
type listing struct {
	// files are in the order in which to read them.
	files []file
	// fault says why there are none, or why some are missing. Only in the second case is the listing partial.
	fault   error
	partial bool
	// restless says that entries came so fast that no two looks agreed.
	restless bool
}

func (l *listing) fail(err error) {
	if errors.Is(err, fs.ErrPermission) {
		err = fmt.Errorf("%w; add the agent's user to the group systemd-journal, and start the agent again", err)
	}
	l.fault = cmp.Or(l.fault, err)
	l.partial = true
}

// finder lists a source's journal files.
type finder struct {
	roots []root
	log   *zap.Logger
	// finished spares the reading of headers that can no longer change, by path.
	finished map[string]file
	// named are the paths that the log has said are no journal files.
	named map[string]bool
	last  []file
}

func newFinder(roots []root, log *zap.Logger) *finder {
	return &finder{roots: roots, log: log, named: map[string]bool{}}
}

// find looks again while the set of files changes. Headers are read one after another,
// and a file or an entry that one look missed would otherwise be counted as vacuumed.
func (f *finder) find() listing {
	found := f.look()
	settled := slices.EqualFunc(found.files, f.last, func(a, b file) bool { return a.File == b.File })
	for tries := 0; !settled && tries < 20; tries++ {
		before := found
		found = f.look()
		settled = slices.EqualFunc(found.files, before.files, func(a, b file) bool { return a.header == b.header })
	}
	found.restless = !settled
	f.last = found.files
	return found
}

// forget makes the next look read every header.
func (f *finder) forget() { f.finished = nil }

func (f *finder) look() listing {
	var found listing
	byID := map[id]file{}
	finished := map[string]file{}
	for _, root := range f.roots {
		for _, path := range pathsIn(root.path, true, &found) {
			next, ok := f.describe(path, root.volatile, &found)
			if !ok {
				continue
			}
			if next.State == stateArchived && next.rotated() && next.whole() {
				finished[path] = next
			}
			// Of two copies of a file, the later one counts.
			if copied, ok := byID[next.File]; !ok || next.TailSeqnum > copied.TailSeqnum {
				byID[next.File] = next
			}
		}
	}
	f.finished = finished
	found.files = inOrder(slices.Collect(maps.Values(byID)))
	if len(found.files) == 0 && found.fault == nil {
		found.fault = f.noFiles()
	}
	return found
}

func (f *finder) describe(path string, volatile bool, found *listing) (file, bool) {
	if known, ok := f.finished[path]; ok {
		return known, true
	}
	next, err := describe(path, volatile)
	switch {
	case errors.Is(err, errNoHeader):
		if !f.named[path] && !next.fresh() {
			f.named[path] = true
			f.log.Warn("a journal file is corrupt, and none of it can be read", zap.String("path", path), zap.Error(err))
		}
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		found.fail(err)
	}
	return next, err == nil
}

func (f *finder) noFiles() error {
	if len(f.roots) == 1 {
		return fmt.Errorf("there are no journal files in %s; set directory to a folder with *.journal files", f.roots[0].path)
	}
	return errors.New("there are no journal files in /var/log/journal or /run/log/journal; " +
		"start systemd-journald, or in a container mount the host's two folders")
}

// pathsIn gives the journal files in a folder and, if it is a root, in its machines' folders.
func pathsIn(folder string, isRoot bool, found *listing) (paths []string) {
	entries, err := os.ReadDir(folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		found.fail(err)
	}
	for _, entry := range entries {
		name := entry.Name()
		// A namespace's name follows the machine's id after a dot.
		machine, _, _ := strings.Cut(name, ".")
		_, isMachine := parseID([]byte(machine))
		switch {
		case entry.IsDir() && isRoot && isMachine:
			paths = append(paths, pathsIn(filepath.Join(folder, name), false, found)...)
		case entry.Type()&^fs.ModeSymlink == 0 && strings.HasSuffix(strings.TrimSuffix(name, "~"), ".journal"):
			paths = append(paths, filepath.Join(folder, name))
		}
	}
	return paths
}

// inOrder puts volatile files before those that may get copies of their entries, and older files before
// newer. Files that were numbered in one sequence go by their numbers, since the clock may have been set back.
func inOrder(files []file) []file {
	began := map[id]uint64{}
	for _, f := range files {
		if at, ok := began[f.Sequence]; f.Entries > 0 && (!ok || f.HeadRealtime < at) {
			began[f.Sequence] = f.HeadRealtime
		}
	}
	slices.SortFunc(files, func(a, b file) int {
		return cmp.Or(
			cmp.Compare(bit(b.volatile), bit(a.volatile)),
			cmp.Compare(began[a.Sequence], began[b.Sequence]),
			cmp.Compare(a.Sequence.short(), b.Sequence.short()),
			cmp.Compare(a.HeadSeqnum, b.HeadSeqnum),
			cmp.Compare(a.File.short(), b.File.short()),
		)
	})
	return files
}

func bit(set bool) uint64 {
	if set {
		return 1
	}
	return 0
}
