package main

import (
	"context"
	"sync"
	"time"
)

// clock paces the writers and the faults. It stands still while the engine starts, which takes long
// enough for most faults to meet an idle pipeline otherwise, and for a promote that has failed several times.
type clock struct {
	mu      sync.Mutex
	passed  time.Duration
	read    time.Time
	stopped int
}

func newClock() *clock { return &clock{read: time.Now()} }

func (c *clock) now() time.Duration { return c.turn(0) }

func (c *clock) standStillFor(work func()) {
	c.turn(1)
	defer c.turn(-1)
	work()
}

func (c *clock) turn(stops int) time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stopped == 0 {
		c.passed += time.Since(c.read)
	}
	c.read, c.stopped = time.Now(), c.stopped+stops
	return c.passed
}

// waitUntil says whether the run goes on.
func (c *clock) waitUntil(ctx context.Context, due time.Duration) bool {
	for c.now() < due && sleep(ctx, max(due-c.now(), 10*time.Millisecond)) {
	}
	return ctx.Err() == nil
}
