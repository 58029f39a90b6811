package pods

import (
	"slices"
	"sync"
	"time"
)

const (
	// A deleted pod is remembered for a while, since its log may be found only after it has gone.
	keepDeleted = 10 * time.Minute
	maxDeleted  = 500
	// clockSkew is how far the API server's clock may be ahead of the node's.
	clockSkew = 5 * time.Second
)

// cache holds the node's pods. They are a few hundred, and are searched only for a new stream.
type cache struct {
	mu      sync.Mutex
	present map[string]*pod // by uid
	deleted []deletion      // oldest first
}

type deletion struct {
	pod *pod
	at  time.Time
}

// replace takes a whole list. The pods that it lacks were deleted while nobody watched.
func (c *cache) replace(listed map[string]*pod) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for uid, p := range c.present {
		if listed[uid] == nil {
			c.remember(p)
		}
	}
	c.present = listed
}

func (c *cache) put(p *pod) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.present[p.uid] = p
}

func (c *cache) delete(p *pod) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.present, p.uid)
	c.remember(p)
}

func (c *cache) remember(p *pod) {
	c.deleted = append(c.deleted, deletion{p, time.Now()})
	for len(c.deleted) > maxDeleted || time.Since(c.deleted[0].at) > keepDeleted {
		c.deleted = slices.Delete(c.deleted, 0, 1)
	}
}

func (c *cache) get(uid string) *pod {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.present[uid]
}

func (c *cache) isEmpty() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.present) == 0
}

// find gives the pod that writes a log, or nil. A name proves nothing, since a later pod may have it too.
func (c *cache) find(log *Log) *pod {
	c.mu.Lock()
	defer c.mu.Unlock()
	for p := range c.all {
		if p.isNamedIn(log) && (p.uidInPath == log.uid || slices.Contains(p.containerIDs, log.containerID)) {
			return p
		}
	}
	return nil
}

// findByName is for a log whose path has no uid, and whose container's run no status names.
// It gives the last pod of that name to be made before the log was written, or nil.
func (c *cache) findByName(log *Log) (last *pod) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for p := range c.all {
		if p.isNamedIn(log) && p.created.Before(log.written.Add(clockSkew)) && (last == nil || p.created.After(last.created)) {
			last = p
		}
	}
	return last
}

// all yields the latest news of each pod first.
func (c *cache) all(yield func(*pod) bool) {
	for _, p := range c.present {
		if !yield(p) {
			return
		}
	}
	for _, d := range slices.Backward(c.deleted) {
		if !yield(d.pod) {
			return
		}
	}
}
