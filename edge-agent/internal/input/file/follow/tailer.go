// Package tail owns the streams: it binds them to files, reads them in turns and
// keeps their checkpoints. One goroutine does all of it.
//
// A name that discovery reports is observed (observe.go). A file that no stream
// has yet is admitted (admit.go), perhaps as a copy of one (copies.go) or past its
// old lines (history.go). A stream is checked against its file (check.go), read
// (read.go) and loaded for its topic (lane.go). Timers close it and end it when its
// file goes (tend.go).
package follow

import (
	"maps"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/checkpoint"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/discover"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/identity"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/spool"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/settings"
)

// Tailer is not safe to share. While it runs, other goroutines reach it through Do.
type Tailer struct {
	log     *zap.Logger
	watcher *discover.Watcher
	own     []identity.ID // where the agent's own log goes
	calls   chan func()

	config   *settings.Config
	stateDir string // with links resolved
	sources  []*source
	lanes    []*lane
	rate     bucket
	scanner  *discover.Scanner
	spool    spool.Spool
	maxOpen  int

	journal      *checkpoint.Journal // nil when only looking
	meta         checkpoint.Meta
	lastKey      uint64
	unsaved      []*stream
	unsynced     bool
	metaChanged  bool
	repeats      error // why lines may have been shipped twice at the start
	repeatsUntil time.Time
	stateErr     error
	retryAt      time.Time // of a rewrite that failed

	streams  map[uint64]*stream
	byFile   map[identity.ID]*stream
	families families
	arrivals map[string]*arrival
	open     []*stream
	unpacked []*stream // the archives that are being read
	timers   map[*stream]time.Time

	now time.Time
	// hurried ends the waits for a line's end and for a copy, since the agent is about to exit.
	hurried bool
	// While globs are scanned for the first time: they, the earlier ones, and the last stream from before.
	newGlobs, oldGlobs settings.Globs
	keyBeforeScan      uint64

	warnings  throttle
	sentBytes uint64
	progress  atomic.Uint64
	searchAt  time.Time // when to look among the known names for missing files
	currentAt time.Time // scanner.CurrentAsOf, if asked in this poll
}

// Options are what a tailer needs besides its config.
type Options struct {
	Log *zap.Logger
	// Watcher may be nil.
	Watcher *discover.Watcher
	// Own are the files that the agent logs to.
	Own []identity.ID
	// LookOnly takes no lock and writes nothing.
	LookOnly bool
}

// Open loads the state and scans every source. It sends nothing.
func Open(config *settings.Config, options Options, now time.Time) (*Tailer, error) {
	t := &Tailer{
		log: options.Log, watcher: options.Watcher, own: options.Own, calls: make(chan func()), now: now,
		spool: spool.In(config.StateDir), byFile: map[identity.ID]*stream{}, timers: map[*stream]time.Time{},
	}
	if err := t.load(config, options.LookOnly); err != nil {
		return nil, err
	}
	t.Configure(config, now)
	return t, nil
}

// Configure applies a config with the same state folder. Call it between runs.
func (t *Tailer) Configure(config *settings.Config, now time.Time) {
	t.now, t.config, t.rate = now, config, newBucket(config.Limits.Rate)
	t.stateDir, _ = filepath.EvalSymlinks(config.StateDir) // a folder that does not exist holds no state
	t.maxOpen = max(2, min(config.Limits.OpenFiles, identity.MaxOpenFiles()-reservedDescriptors))
	t.meta.Config = rememberConfig(config)
	t.makeSources()
	t.families, t.arrivals = families{}, map[string]*arrival{}
	for _, s := range t.streams {
		s.source, s.queued, s.flying, s.seen = t.sourceOf(s.Path), false, false, false
		t.families.add(s)
	}
	t.scanAll()
	t.rewrite()
}

func (t *Tailer) scanAll() {
	var globs []string
	since := map[string]time.Time{}
	for _, source := range t.sources {
		globs = slices.Concat(globs, source.Paths, source.Rotated)
		for _, glob := range source.Paths {
			known, found := t.meta.Globs[glob]
			// Without a record of the globs, nothing can be skipped as being older than they are.
			if !found && t.meta.Globs != nil {
				known, t.newGlobs = t.now, append(t.newGlobs, glob)
			}
			since[glob] = known
		}
	}
	t.oldGlobs, t.keyBeforeScan, t.meta.Globs = slices.Collect(maps.Keys(t.meta.Globs)), t.lastKey, since
	if t.scanner != nil {
		t.scanner.Close()
	}
	t.scanner = discover.NewScanner(globs, interest{t}, t.watcher, t.log)
	t.observe(t.scanner.Scan(t.now))
	for _, s := range t.streams {
		if !s.seen {
			t.locate(s)
		}
	}
	t.scanner.Missed()
	t.observe(t.scanner.Scan(t.now))
	t.admitAll()
	t.scanner.RelistAll() // for the copies of the files just found
	t.observe(t.scanner.Scan(t.now))
	t.admitAll()
	t.newGlobs = nil
}

// poll is one step of time.
func (t *Tailer) poll(now time.Time) {
	t.now = now
	if t.hurried {
		t.step(t.scanner.Scan(now))
	} else {
		t.step(t.scanner.Poll(now))
	}
}

func (t *Tailer) step(changes []*discover.Change) {
	t.currentAt = time.Time{}
	t.observe(changes)
	t.admitAll()
	if !t.searchAt.IsZero() && t.now.After(t.searchAt) {
		t.searchAt = time.Time{}
		t.scanner.Missed()
	}
	t.tendAll()
	t.holdWaiting()
}

// Close saves what only a descriptor still holds, and releases the state folder.
func (t *Tailer) Close() error {
	for _, s := range slices.Clone(t.open) {
		if t.check(s) == nil {
			t.locate(s)
			_ = t.rescue(s) // it logs; the next run counts what is lost
		}
		t.release(s)
	}
	defer t.journal.Close()
	t.meta.Stopped, t.metaChanged, t.retryAt = true, true, time.Time{}
	return t.commit()
}
