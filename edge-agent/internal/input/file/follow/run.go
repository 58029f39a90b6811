package follow

import (
	"context"
	"slices"
	"time"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/discover"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/mount"
)

const (
	// drainFor is how long shipping goes on at the end of a run, unless Kafka is silent for rescueAfter.
	drainFor = 5 * time.Second
	// calmPolls is how many polls in a row must find nothing before RunOnce ends. A rotated copy takes that many to be matched.
	calmPolls = 3
)

// AwaitScan returns once every file system that answers has been scanned, or ctx has ended.
func (in *Input) AwaitScan(ctx context.Context) {
	in.store.Lock()
	defer in.store.Unlock()
	in.crew.await(func() bool {
		return ctx.Err() != nil || !slices.ContainsFunc(in.crew.all, func(f *follower) bool { return f.finder.isScanning() && !f.isStalled() })
	})
}

// Run polls until ctx ends, and then ships for a few seconds what is already written.
func (in *Input) Run(ctx context.Context) {
	// One ticker serves all followers, so that an idle agent wakes as seldom with many file systems as with one.
	ticker := time.NewTicker(discover.Interval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			in.store.Lock()
			in.poll()
			in.store.Unlock()
		case <-ctx.Done():
			in.store.Lock()
			defer in.store.Unlock()
			in.drain()
			return
		}
	}
}

// RunOnce ships what the files hold now. It fails only when ctx ends.
func (in *Input) RunOnce(ctx context.Context) error {
	in.store.Lock()
	defer in.store.Unlock()
	isDone := func() bool { return !slices.ContainsFunc(in.crew.all, (*follower).hasWork) }
	for calm := 0; calm < calmPolls; {
		if ctx.Err() != nil {
			in.drain()
			return context.Cause(ctx)
		}
		sent := in.sentBytes
		in.poll()
		next := time.Now().Add(discover.Interval)
		in.crew.await(func() bool { return isDone() || ctx.Err() != nil || time.Now().After(next) })
		calm++
		if !isDone() || in.sentBytes != sent {
			calm = 0
		}
	}
	return nil
}

// poll is one step of time.
func (in *Input) poll() {
	now := in.options.Clock()
	in.options.Mounts.Refresh()
	in.crew.dismissUnmounted()
	in.noteStalls()
	if !slices.ContainsFunc(in.crew.all, func(f *follower) bool { return f.isStalled() || f.sender.isBusy() }) {
		in.progress.Add(1)
	}
	in.crew.poll()
	in.store.Save(now)
	in.store.SyncSoon(now)
}

func (in *Input) drain() {
	in.stopping = true
	in.poll()
	end := time.Now().Add(drainFor)
	isShipping := func(f *follower) bool {
		overdue, _ := f.calls.Own.Overdue()
		return overdue < mount.Patience && (!f.isIdle() || f.sender.expectsAnswer(in.options.Clock()))
	}
	in.crew.await(func() bool { return time.Now().After(end) || !slices.ContainsFunc(in.crew.all, isShipping) })
}

// Progress grows unless the input waits for Kafka or for a file system. It takes no lock.
func (in *Input) Progress() uint64 { return in.progress.Load() }
