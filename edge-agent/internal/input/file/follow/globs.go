package follow

import (
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/checkpoint"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/discover"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/mount"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/settings"
	"github.com/tailrace-logs/tailrace/proto/checkpointpb"
)

// globHistory tells the files that a newly added glob finds from all others, since start_at applies only to them.
// A glob is new on a file system until its first scan there has ended, which may be several runs later if the mount hangs.
type globHistory struct {
	store   *checkpoint.Store
	mounts  *mount.Table
	current map[string]*globRecord
	// previous is the globs of the config before, which a new glob may have replaced.
	previous map[string]*globRecord
}

type globRecord struct {
	added     int64 // in Unix nanoseconds
	unscanned []*mount.FS
}

func loadGlobs(store *checkpoint.Store, mounts *mount.Table) *globHistory {
	h := &globHistory{store: store, mounts: mounts, current: map[string]*globRecord{}}
	for _, stored := range store.Agent.Globs {
		glob := &globRecord{added: stored.Added}
		for _, point := range stored.Unscanned {
			// Damage may have taken the record that the scan ended, and then start_at would skip new lines.
			if !store.Damaged {
				glob.unscanned = append(glob.unscanned, mounts.Of(string(point)))
			}
		}
		h.current[string(stored.Pattern)] = glob
	}
	return h
}

func (h *globHistory) configure(config *settings.Config, now time.Time) {
	// If damage took the record of the globs, no file can be skipped for being older than they are.
	recordLost := h.store.Damaged && len(h.current) == 0
	h.previous = h.current
	h.current = map[string]*globRecord{}
	for _, source := range config.Sources {
		for _, pattern := range source.Paths {
			switch {
			case h.previous[pattern] != nil:
				h.current[pattern] = h.previous[pattern]
			case recordLost:
				h.current[pattern] = &globRecord{}
			default:
				h.current[pattern] = &globRecord{added: now.UnixNano(), unscanned: []*mount.FS{h.mounts.Of(discover.Root(pattern))}}
			}
		}
	}
	h.save()
}

// spread notes that the first scans on one file system lead on to another.
func (h *globHistory) spread(from, to *mount.FS) {
	for _, glob := range h.current {
		if slices.Contains(glob.unscanned, from) && !slices.Contains(glob.unscanned, to) {
			glob.unscanned = append(glob.unscanned, to)
			h.save()
		}
	}
}

// markScanned ends the first scans on a file system, and says whether there were any.
func (h *globHistory) markScanned(fs *mount.FS) (changed bool) {
	for _, glob := range h.current {
		changed = changed || slices.Contains(glob.unscanned, fs)
		glob.unscanned = slices.DeleteFunc(glob.unscanned, func(other *mount.FS) bool { return other == fs })
	}
	if changed {
		h.save()
	}
	return changed
}

// isNew says whether only globs that are new on a file system match a path.
func (h *globHistory) isNew(path string, fs *mount.FS) (isNew bool) {
	path = filepath.ToSlash(path)
	for _, globs := range []map[string]*globRecord{h.current, h.previous} {
		for pattern, glob := range globs {
			if !doublestar.MatchUnvalidated(pattern, path) {
				continue
			}
			if !slices.Contains(glob.unscanned, fs) {
				return false
			}
			isNew = true
		}
	}
	return isNew
}

// added gives when the glob that finds a stream was added, in Unix nanoseconds, or 0.
func (h *globHistory) added(s *stream) int64 {
	if glob := h.current[s.source.Paths.Find(s.Path)]; glob != nil {
		return glob.added
	}
	return 0
}

func (h *globHistory) save() {
	h.store.Agent.Globs = nil
	for _, pattern := range slices.Sorted(maps.Keys(h.current)) {
		stored := &checkpointpb.Glob{Pattern: []byte(pattern), Added: h.current[pattern].added}
		for _, fs := range h.current[pattern].unscanned {
			stored.Unscanned = append(stored.Unscanned, []byte(fs.Point))
		}
		h.store.Agent.Globs = append(h.store.Agent.Globs, stored)
	}
	h.store.AgentChanged()
}
