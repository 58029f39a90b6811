// Package queue is the input for what is not a file. It appends a source's records to
// segment files in the state folder, ships them as a stream, and deletes them once Kafka has them.
//
// Each source has a queue, which its Intake writes to, and a sender with a goroutine of its own:
//
//	queue    the appends, and the room that they may take
//	runner   the intake's goroutine
//	sender   the lane to Kafka, and when a chunk is cut
//	keeper   checking, syncing and deleting segments
//
// A stream is a folder that holds all there is to know of it, so it outlives its source and a damaged
// state, and can be moved to another state folder. It goes on through restarts of the agent, so that no event
// is cut, and ends when the host restarts or is cloned: from then on its bytes might differ from those that Kafka has.
package queue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/checkpoint"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/quota"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/settings"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/ship"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
)

// Folder is where in the state folder the streams are.
const Folder = "queue"

// Options are what the input needs besides its config.
type Options struct {
	Log   *zap.Logger
	Quota *quota.Quota
	// NewIntake makes the intake of a source. It is nil for a command on a stopped agent, which then changes nothing.
	NewIntake func(*settings.Source) (Intake, error)
	// Once has intakes end when they have no more. Those of paused sources are not started.
	Once bool
}

// Input ships the sources that are not files. It implements input.Input.
type Input struct {
	*shared
	// senders is replaced rather than edited, as the status may walk it during a reload.
	senders atomic.Pointer[[]*sender]
	// unreadable are the streams that cannot be loaded. They are left as they are.
	unreadable []input.Fault
	// sentBefore counts the bytes of the queues that are gone.
	sentBefore atomic.Uint64
}

// shared is what the queues have in common.
type shared struct {
	options Options
	store   *checkpoint.Store
	dir     string
	disk    disk
	// host differs between clones of a disk image, and hostBoot also between starts of one host.
	host, hostBoot string
	maxLength      int64
	progress       atomic.Uint64
}

// locked runs work with the store's mutex, which guards the shipper and the lanes.
func (sh *shared) locked(work func()) {
	sh.store.Lock()
	defer sh.store.Unlock()
	work()
}

// Open reads the streams that earlier runs have left.
func Open(store *checkpoint.Store, stateDir string, options Options) (*Input, error) {
	return open(store, stateDir, options, systemDisk{})
}

func open(store *checkpoint.Store, stateDir string, options Options, disk disk) (*Input, error) {
	in := &Input{shared: &shared{options: options, store: store, dir: filepath.Join(stateDir, Folder), disk: disk, maxLength: chunk.MaxOffset}}
	store.Lock()
	in.host = store.Agent.Host + "\n"
	in.hostBoot = in.host + store.Agent.Boot
	store.Unlock()
	var streams []*stream
	if stateDir != "" {
		var err error
		streams, err = in.loadStreams()
		if err != nil {
			return nil, err
		}
	}
	in.senders.Store(new(in.group(streams)))
	return in, nil
}

func (in *Input) isReadOnly() bool { return in.options.NewIntake == nil }

func (in *Input) loadStreams() (streams []*stream, err error) {
	folders, err := os.ReadDir(in.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot read the spool: %w", err)
	}
	for _, folder := range slices.DeleteFunc(folders, func(entry fs.DirEntry) bool { return !entry.IsDir() }) {
		dir := filepath.Join(in.dir, folder.Name())
		s, err := in.restore(dir)
		switch {
		case err == nil:
			streams = append(streams, s)
		case !errors.Is(err, errNoRecord):
			// To go on without the stream would be to go on without its cursor.
			return nil, fmt.Errorf("cannot read the spool in %s: %w", dir, err)
		case hasSegments(dir):
			reason := fmt.Sprintf("the stream in %s is damaged, as %v; its lines can be read in its segment files, and then the folder can be deleted", dir, err)
			in.unreadable = append(in.unreadable, input.Fault{Source: "unknown", Reason: reason})
			in.options.Log.Error(reason)
		case !in.isReadOnly():
			_ = os.RemoveAll(dir) // a kill came while it was being made or deleted
		}
	}
	return streams, nil
}

func hasSegments(dir string) bool {
	entries, _ := os.ReadDir(dir) // it was read a moment ago
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return filepath.Ext(entry.Name()) == filepath.Ext(segmentName) })
}

// restore loads a stream, and completes it unless it is safe to append to.
func (in *Input) restore(dir string) (*stream, error) {
	s, damaged, err := loadStream(dir, in.disk)
	if err != nil || in.isReadOnly() {
		return s, err
	}
	// A kill may have come before any of it was synced. After a failure the keeper tries again, and reports it.
	if err := errors.Join(s.files.sync(), s.files.syncNames()); err != nil {
		s.placed = false
		s.changed(toSync)
	}
	goesOn := s.Writer == s.writerOn(in.hostBoot) && !in.store.Renew && !damaged && s.origin.Path != settings.StdinPath
	if s.isOpen() && !goesOn {
		// Without a cursor, the next record is not the one after this stream's last.
		s.Superseded = s.latest == nil || !strings.HasPrefix(s.Writer, in.host)
		s.complete()
	}
	return s, nil
}

// group gives the streams of each source a queue.
func (in *Input) group(streams []*stream) (senders []*sender) {
	slices.SortFunc(streams, func(a, b *stream) int { return cmp.Compare(a.Number, b.Number) })
	for _, s := range streams {
		i := slices.IndexFunc(senders, func(n *sender) bool { return n.last().Queue == s.Queue })
		if i < 0 {
			i = len(senders)
			senders = append(senders, in.newSender(""))
		}
		q := senders[i].queue
		if previous := q.last(); previous != nil {
			previous.complete()
			previous.Superseded = previous.Superseded || previous.origin.Path == settings.StdinPath
		}
		q.name = s.origin.Source
		q.streams = append(q.streams, s)
		q.share.Add(s.size())
	}
	return senders
}

func (in *Input) newSender(name string) *sender { return &sender{queue: newQueue(in.shared, name)} }

func (in *Input) all() []*sender { return *in.senders.Load() }

// Configure implements input.Input. It stops the intakes whose settings have changed, so that their ports are free for the next run.
func (in *Input) Configure(config *settings.Config, shipper *ship.Shipper) {
	var sources []*source
	in.locked(func() {
		for i := range config.Sources {
			if config.Sources[i].Kind() != settings.KindFiles {
				sources = append(sources, newSource(config, &config.Sources[i], shipper))
			}
		}
	})
	senders := slices.DeleteFunc(slices.Clone(in.all()), in.dropIfEmpty)
	owners := match(sources, senders)
	for _, n := range senders {
		owner := owners[n]
		sources = slices.DeleteFunc(sources, func(s *source) bool { return s == owner })
		if n.runner != nil && (owner == nil || owner.intakeSettings() != n.runner.settings) {
			_ = n.stopIntake() // a failure was reported when it happened
		}
	}
	for _, s := range sources {
		n := in.newSender(s.Name)
		senders = append(senders, n)
		owners[n] = s
	}
	for _, n := range senders {
		n.bind(owners[n])
		n.locked(n.closeLane)
		n.shipper = shipper
	}
	in.senders.Store(&senders)
}

func (in *Input) dropIfEmpty(n *sender) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	isEmpty := n.source == nil && len(n.streams) == 0
	if isEmpty {
		in.sentBefore.Add(n.sentBytes)
	}
	return isEmpty
}

// Run implements input.Input. If it ends for a reload, the intakes go on.
func (in *Input) Run(ctx context.Context) {
	_ = in.onEach(func(n *sender) error { // none of these fails
		n.startIntake(true)
		n.shipUntil(ctx, gathering, func() bool { return false })
		if errors.Is(context.Cause(ctx), input.ErrReload) {
			n.drain(halted)
			return nil
		}
		_ = n.stopIntake() // a failure was reported when it happened
		n.drain(hurrying)
		return nil
	})
}

// RunOnce implements input.Input. It ends when the intakes have ended, and Kafka has all that they gave.
func (in *Input) RunOnce(ctx context.Context) error {
	return in.onEach(func(n *sender) error {
		n.locked(func() { n.collect(time.Now()) })
		isSkipped := func() bool { return n.paused && in.options.Once }
		if !isSkipped() {
			n.startIntake(false)
		}
		isDone := func() bool { return isSkipped() || (!n.runner.isRunning() && !n.hasWork()) }
		n.shipUntil(ctx, gathering, isDone)
		wasCutShort := in.options.Once && n.runner.isRunning()
		err := n.stopIntake()
		if ctx.Err() != nil {
			n.drain(hurrying)
		}
		n.mu.Lock()
		defer n.mu.Unlock()
		if err != nil && !errors.Is(err, context.Canceled) {
			return fmt.Errorf("source %s: %w", n.name, err)
		}
		if wasCutShort || !isDone() {
			return cmp.Or(n.sendFault, context.Cause(ctx))
		}
		return nil
	})
}

// onEach runs work for all senders at the same time, and gives each different error once.
func (in *Input) onEach(work func(*sender) error) error {
	errs := make([]error, len(in.all()))
	var running sync.WaitGroup
	for i, n := range in.all() {
		running.Go(func() { errs[i] = work(n) })
	}
	running.Wait()
	errs = slices.Compact(slices.DeleteFunc(errs, func(err error) bool { return err == nil }))
	if len(errs) == 1 {
		return errs[0]
	}
	return errors.Join(errs...)
}

// Progress implements input.Input. Only with Once does an intake that has not ended give up on Kafka.
func (in *Input) Progress() uint64 {
	for _, n := range in.all() {
		n.mu.Lock()
		isStuck := n.waiting || n.sendFault != nil || n.appendFault != nil
		isReading := n.runner.isRunning()
		isSending := n.hasWork() && (!n.paused || !in.options.Once)
		if (isReading && !in.options.Once) || (!isStuck && (isReading || isSending)) {
			in.progress.Add(1)
		}
		n.mu.Unlock()
	}
	return in.progress.Load()
}

// Close implements input.Input. It syncs what Kafka does not have.
func (in *Input) Close() {
	if in.isReadOnly() {
		return
	}
	_ = in.onEach(func(n *sender) error {
		_ = n.stopIntake() // a failure was reported when it happened
		n.mu.Lock()
		n.tidy(time.Now(), true)
		if s := n.last(); s != nil {
			s.closeTail()
		}
		n.mu.Unlock()
		n.locked(func() {
			n.closeLane()
			n.collect(time.Now())
		})
		return nil
	})
}
