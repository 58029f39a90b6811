package follow

import (
	"sync/atomic"
	"time"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/mount"
)

// timeSlice is how long a turn spends on scanning, and then on admitting, before it ships.
const timeSlice = 100 * time.Millisecond

// follower works on the streams of one file system, in short turns. Only it changes them, or touches their files.
type follower struct {
	*shared
	calls *mount.Caller

	finder      *finder
	admission   *admission
	audit       *audit
	tracker     *tracker
	descriptors *descriptors
	reader      *reader
	sender      *sender
	timers      *timers
	rescuer     *rescuer

	replacements *replacements
	strays       *strays
	succession   *succession

	now     time.Time // when the turn began
	sliceAt time.Time // when its present slice of work began
	streams int

	wake   chan struct{}
	kicked atomic.Bool
	inbox  []func()

	inTurn, pollDue bool
	configChanged   bool // during this turn

	stall       error // why its files wait
	stallLogged bool
}

func startFollower(sh *shared, fs *mount.FS) *follower {
	f := &follower{shared: sh, calls: mount.NewCaller(sh.options.Mounts, fs, sh.store), wake: make(chan struct{}, 1), now: sh.options.Clock()}
	f.finder = &finder{follower: f}
	f.admission = &admission{follower: f}
	f.audit = &audit{follower: f, pending: map[*stream]*inquiry{}}
	f.tracker = &tracker{follower: f}
	f.descriptors = &descriptors{follower: f}
	f.reader = &reader{follower: f}
	f.sender = &sender{follower: f, via: sh.shipper, oldLanes: map[string]*lane{}}
	f.timers = &timers{follower: f, due: map[*stream]time.Time{}}
	f.rescuer = &rescuer{follower: f, jobs: map[*stream]*file{}}
	f.replacements = &replacements{follower: f, comparisons: map[*stream]*comparison{}}
	f.strays = &strays{follower: f}
	f.succession = &succession{follower: f, waiting: map[*stream]*heir{}}
	f.finder.outdate()
	f.kick()
	go f.run()
	return f
}

// kick asks for a turn. It needs no lock.
func (f *follower) kick() {
	f.kicked.Store(true)
	select {
	case f.wake <- struct{}{}:
	default:
	}
}

// post has work done at the start of the follower's next turn.
func (f *follower) post(work func()) {
	f.inbox = append(f.inbox, work)
	f.kick()
}

func (f *follower) isIdle() bool { return !f.inTurn && !f.kicked.Load() }

// hasWork says whether anything is being done, is on its way or waits for a turn.
func (f *follower) hasWork() bool { return !f.isIdle() || f.sender.hasWork() }

func (f *follower) run() {
	f.store.Lock()
	// The goroutine may also exit from within a call, once it is retired. Either way it holds the mutex.
	defer f.cleanUp()
	for !f.calls.Retired() {
		if f.kicked.Swap(false) {
			f.turn()
			f.crew.changed.Broadcast()
		}
		f.store.Unlock()
		if !f.kicked.Load() {
			<-f.wake
		}
		f.store.Lock()
	}
}

func (f *follower) turn() {
	f.inTurn = true
	f.now = f.options.Clock()
	poll := f.pollDue
	f.pollDue = false
	f.finder.restartIfOutdated()
	work := f.inbox
	f.inbox = nil
	for _, do := range work {
		do()
	}
	f.sender.collect()
	if f.closing {
		f.descriptors.closeAll()
		f.retire()
		return
	}
	if poll || !f.stopping {
		f.finder.step(poll)
	}
	if poll {
		f.timers.fire()
		f.descriptors.rebalance()
	}
	if !f.stopping {
		f.rescuer.step()
	}
	f.sender.dispatch()
	f.inTurn = false
	if f.configChanged {
		f.reconfigure()
	}
	if !f.stopping && (f.finder.isBusy() || f.rescuer.isBusy()) {
		f.kick()
	}
}

func (f *follower) beginSlice() { f.sliceAt = f.options.Clock() }

// isSliceOver says that long work should give way to the rest of the turn.
func (f *follower) isSliceOver() bool { return f.options.Clock().Sub(f.sliceAt) > timeSlice }

func (f *follower) since(unixNano int64) time.Duration {
	return time.Duration(f.now.UnixNano() - unixNano)
}

func (f *follower) ownStreams() []*stream {
	streams := make([]*stream, 0, f.streams)
	for _, s := range f.catalog.byKey {
		if s.follower == f {
			streams = append(streams, s)
		}
	}
	return streams
}

// reconfigure binds the follower's streams to the present sources and shipper, as soon as it is between turns.
func (f *follower) reconfigure() {
	f.configChanged = f.inTurn
	if f.inTurn {
		return
	}
	f.sender.closeLanes()
	f.sender.via = f.shipper
	for _, s := range f.ownStreams() {
		f.catalog.setSource(s, f.sources.of(s.Path))
		if s.phase == queued {
			s.phase = idle
		}
	}
}

func (f *follower) adopt(s *stream) {
	s.follower = f
	f.streams++
}

// claim makes another follower's stream this one's, and says whether that is done yet. The owner parts with it only between turns.
func (f *follower) claim(s *stream) bool {
	owner := s.follower
	switch {
	case owner == f:
		return true
	case !owner.inTurn:
		owner.handOver(s, f)
		return s.follower == f
	case !owner.isStalled():
		owner.post(func() { owner.handOver(s, f) })
	}
	return false
}

func (f *follower) handOver(s *stream, to *follower) {
	if s.follower != f || !f.catalog.has(s) || to.calls.Retired() {
		return
	}
	f.streams--
	to.adopt(s)
	f.descriptors.handOver(s, to.descriptors)
	f.dropNotes(s)
	if s.phase == queued {
		s.phase = idle
	}
	to.timers.wake(s, 0)
}

// forget drops all trace of a stream.
func (f *follower) forget(s *stream) {
	f.drop(s)
	f.ledger.changed(s, saveNothing)
}

// drop takes a stream from the follower and the catalog.
func (f *follower) drop(s *stream) {
	f.descriptors.release(s)
	f.rescuer.drop(s)
	f.catalog.remove(s)
	f.dropNotes(s)
	f.streams--
}

func (f *follower) dropNotes(s *stream) {
	delete(f.timers.due, s)
	delete(f.replacements.comparisons, s)
	delete(f.succession.waiting, s)
}

// retire ends the follower, even within a call. Its streams are left with no open files.
func (f *follower) retire() {
	if !f.calls.Retired() {
		f.calls.Retire()
		f.descriptors.abandon()
		f.kick()
	}
}

// cleanUp comes last, and without the mutex, since closing a file can hang too.
func (f *follower) cleanUp() {
	f.crew.changed.Broadcast()
	f.store.Unlock()
	for _, file := range f.descriptors.abandoned {
		file.Close()
	}
	for _, stray := range f.strays.all {
		stray.file.File.Close()
	}
	if f.finder.scanner != nil {
		f.finder.scanner.Close()
	}
}
