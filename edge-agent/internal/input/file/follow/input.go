// Package follow is the file input: it binds streams to files, whatever rotation does to them, and reads them for the shipper.
//
// Each file system has a follower, with a goroutine of its own (follower.go), so that a mount
// that hangs stops only its own files. A follower is made of parts that each own one thing:
//
//	finder       the names on the file system, and the first scan of them
//	admission    the files that no stream has yet: new ones, copies, history, neighbours
//	audit        the generations that cannot be found
//	tracker      whether a file still holds its stream, and where it is
//	descriptors  the open files
//	reader       where chunks are cut, and what an acknowledgement means
//	sender       the lanes to Kafka
//	timers       closing idle files, and ending the streams of files that are gone
//	rescuer      the spooling of deleted files
//
// Followers share the catalog of streams, since a file's copy may lie on any file system, and the
// ledger, which keeps the checkpoint. All of it is guarded by the checkpoint store's mutex. A follower
// holds that mutex except during a call to a file system, so at each such call the streams must be
// fit to be saved, and what belongs to other followers may change.
package follow

import (
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/checkpoint"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/discover"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/identity"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/mount"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/spool"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/quota"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/settings"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/ship"
)

// Options are what an input needs besides its config.
type Options struct {
	Log           *zap.Logger
	Notifications bool
	// OwnLogs are the files that the agent logs to.
	OwnLogs []identity.ID
	// Once ends the waits for a line's end and for a copy, since the agent is about to exit.
	Once bool
	// Room is the spool's share of limits.spool.
	Room *quota.Share
	// Pods is nil for a command that ships nothing.
	Pods Pods
	// Clock and Mounts are the system's if they are nil.
	Clock  func() time.Time
	Mounts *mount.Table
}

// Input follows the files of all sources. It implements input.Input.
type Input struct {
	*shared
	// stall is the fault of a file system that does not answer. It is read without the mutex, which a stuck state folder would hold.
	stall atomic.Pointer[error]
}

// shared is what the followers have in common.
type shared struct {
	options  Options
	store    *checkpoint.Store
	spool    *spool.Spool
	catalog  *catalog
	searches searches
	ledger   *ledger
	globs    *globHistory
	warnings *warnings
	crew     *crew
	watchers discover.Watchers

	config   *settings.Config
	shipper  *ship.Shipper
	sources  sources
	roots    []string // where the sources' globs start
	stateDir string   // with links resolved
	maxOpen  int
	// gzipOnlyUntil is when a release that read no other archives last saved this state, in Unix nanoseconds, or 0.
	gzipOnlyUntil int64

	// stopping keeps followers from long work, since the run is ending.
	stopping bool
	// closing has each follower close its files and retire.
	closing   bool
	sentBytes uint64
	progress  atomic.Uint64
}

// Open takes the streams of files from a store that has not been written yet. It touches no log file until Configure is called.
func Open(store *checkpoint.Store, stateDir string, options Options) *Input {
	if options.Clock == nil {
		options.Clock = time.Now
	}
	saved, _ := identity.Stat(filepath.Join(stateDir, checkpoint.FileName)) // a new state has no time
	if options.Mounts == nil {
		options.Mounts = mount.SystemTable()
	}
	in := &Input{shared: &shared{
		options: options, store: store, spool: spool.In(stateDir, options.Room), catalog: newCatalog(),
		globs: loadGlobs(store, options.Mounts), warnings: &warnings{log: options.Log, clock: options.Clock},
	}}
	in.gzipOnlyUntil = gzipOnlyUntil(store.Agent.Config, saved.ModTime)
	in.crew = &crew{shared: in.shared, changed: sync.NewCond(store)}
	in.ledger = &ledger{catalog: in.catalog}
	store.Lock()
	defer store.Unlock()
	store.Register(in.ledger, in.ledger.restorer(store.Renew))
	in.removeOrphansFromSpool()
	return in
}

func (in *Input) removeOrphansFromSpool() {
	for _, key := range in.spool.Keys() {
		in.store.ReserveKey(key)
		s := in.catalog.byKey[key]
		if (s == nil || s.Spooled.End == 0) && !in.store.ReadOnly() && !in.store.Damaged {
			in.spool.Remove(key)
		}
	}
}

// Configure starts to scan and ship by a config with the same state folder, and writes the state anew.
func (in *Input) Configure(config *settings.Config, shipper *ship.Shipper) {
	stateDir, _ := filepath.EvalSymlinks(config.StateDir) // a folder that does not exist holds no state
	in.store.Lock()
	defer in.store.Unlock()
	in.config = config
	in.shipper = shipper
	in.sources = newSources(config, in.shipper)
	in.roots = in.sources.roots()
	in.options.Room.Reserve(len(in.roots) > 0)
	in.stateDir = stateDir
	in.maxOpen = max(minOpen, min(config.Limits.OpenFiles, identity.MaxOpenFiles()-reservedDescriptors))
	in.stopping = false
	in.store.Agent.Config = rememberConfig(config, in.gzipOnlyUntil)
	in.options.Mounts.Refresh()
	in.globs.configure(config, in.options.Clock())
	for _, s := range in.catalog.byKey {
		if s.follower == nil {
			in.crew.at(s.Location).adopt(s)
		}
	}
	for _, f := range in.crew.all {
		f.reconfigure()
	}
	in.crew.rescan()
	in.store.Rewrite(in.options.Clock())
}

// Close spools what only a descriptor still holds. It leaves behind a follower that hangs.
func (in *Input) Close() {
	in.store.Lock()
	defer in.store.Unlock()
	defer in.options.Mounts.Close()
	in.closing = true
	for _, f := range in.crew.all {
		f.kick()
	}
	started := time.Now()
	in.crew.await(func() bool {
		return !slices.ContainsFunc(in.crew.all, func(f *follower) bool { return f.isWorthWaitingFor(time.Since(started)) })
	})
	for _, f := range in.crew.all {
		f.retire()
	}
}
