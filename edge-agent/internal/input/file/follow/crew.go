package follow

import (
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/discover"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/mount"
)

// recheckEvery is how often a wait tests a condition that the passing of time alone can make true.
const recheckEvery = 100 * time.Millisecond

// crew is the followers: one for each file system that a glob or a stream leads to.
type crew struct {
	*shared
	all     []*follower // replaced rather than edited, as it is walked across calls to file systems
	changed *sync.Cond  // a follower has ended a turn
}

// at gives the follower for a path with no links.
func (c *crew) at(path string) *follower { return c.of(c.options.Mounts.Of(path)) }

func (c *crew) of(fs *mount.FS) *follower {
	if i := slices.IndexFunc(c.all, func(f *follower) bool { return f.calls.Own == fs }); i >= 0 {
		return c.all[i]
	}
	f := startFollower(c.shared, fs)
	c.all = append(slices.Clip(c.all), f)
	return f
}

// rescan has every follower start again from the globs.
func (c *crew) rescan() {
	for _, f := range c.all {
		f.finder.outdate()
		f.kick()
	}
	for _, root := range c.roots {
		c.at(root).finder.receive(discover.Referral{Path: root, Root: true})
	}
}

// poll starts at a random follower, since the first one may use up the rate limit.
func (c *crew) poll() {
	first := rand.N(len(c.all) + 1)
	for i := range c.all {
		f := c.all[(first+i)%len(c.all)]
		f.pollDue = true
		f.kick()
	}
}

// dismissUnmounted ends the followers of file systems that no path leads to any more. One that
// hangs would never give its streams up, and they may be back at once under a new mount.
func (c *crew) dismissUnmounted() {
	for _, f := range c.all {
		stalled := f.isStalled()
		finished := func() bool { return f.isIdle() && f.streams == 0 && !f.sender.isBusy() && f.finder.isEmpty() }
		if f.calls.Own.Mounted || (!stalled && !finished()) {
			continue
		}
		c.all = slices.DeleteFunc(slices.Clone(c.all), func(other *follower) bool { return other == f })
		c.globs.markScanned(f.calls.Own)
		f.retire()
		if stalled {
			c.inherit(f)
		}
	}
}

func (c *crew) inherit(from *follower) {
	for _, s := range from.ownStreams() {
		if s.phase == admitting {
			c.catalog.remove(s)
		} else {
			s.phase = idle
			c.at(s.Location).adopt(s)
			c.catalog.setSource(s, c.sources.of(s.Path))
		}
	}
	from.sender.closeLanes()
	c.rescan()
}

// await lets go of the mutex until done gives true.
func (c *crew) await(done func() bool) {
	for !done() {
		timer := time.AfterFunc(recheckEvery, c.changed.Broadcast)
		c.changed.Wait()
		timer.Stop()
	}
}

// onEach has each follower run work between its turns, and waits. It gives those that hang, which will not run it.
func (c *crew) onEach(work func(*follower)) (stalled []*follower) {
	pending := slices.Clone(c.all)
	givenUp := false
	for _, f := range pending {
		f.post(func() {
			if !givenUp {
				work(f)
				pending = slices.DeleteFunc(pending, func(other *follower) bool { return other == f })
			}
		})
	}
	c.await(func() bool {
		return !slices.ContainsFunc(pending, func(f *follower) bool { return !f.isStalled() && !f.calls.Retired() })
	})
	givenUp = true
	return slices.Clone(pending)
}
