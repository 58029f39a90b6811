package elastic

import (
	"context"
	"maps"
	"sync"
	"time"
)

const (
	// trusted is how long a template or index is taken to stay as it was seen.
	trusted = time.Minute
	// failureShared keeps many waiting writers from each asking the same.
	failureShared = 40 * time.Millisecond
)

// checks remembers which templates and indices were found in order, and lets
// one caller at a time look at each.
type checks struct {
	mu      sync.Mutex
	entries map[checkKey]*check
}

// checkKey has no index for the templates, and no rules for the state index.
// A topic sets apart another question about an index than whether it is ready.
type checkKey struct{ topic, rules, index string }

type check struct {
	turn chan struct{}
	// The rest is guarded by checks.mu.
	result *fault
	until  time.Time
	used   time.Time
	// forgotten counts, so that a look that began before does not count after.
	forgotten int
}

func newChecks() *checks { return &checks{entries: map[checkKey]*check{}} }

// run gives the result of look, or of a recent one.
func (c *checks) run(ctx context.Context, key checkKey, look func() *fault) *fault {
	entry := c.entry(key)
	if seen := c.read(entry); time.Now().Before(seen.until) {
		return seen.result
	}
	select {
	case entry.turn <- struct{}{}:
		defer func() { <-entry.turn }()
	case <-ctx.Done():
		return interrupted
	}
	seen := c.read(entry)
	if time.Now().Before(seen.until) {
		return seen.result
	}
	result := look()
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case result != nil && result != interrupted:
		entry.result, entry.until = result, time.Now().Add(failureShared)
	case result == nil && entry.forgotten == seen.forgotten:
		entry.result, entry.until = nil, time.Now().Add(trusted)
	}
	return result
}

func (c *checks) entry(key checkKey) *check {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries[key] == nil {
		maps.DeleteFunc(c.entries, func(_ checkKey, old *check) bool { return time.Since(old.used) > time.Hour })
		c.entries[key] = &check{turn: make(chan struct{}, 1)}
	}
	c.entries[key].used = time.Now()
	return c.entries[key]
}

func (c *checks) read(entry *check) check {
	c.mu.Lock()
	defer c.mu.Unlock()
	return *entry
}

// forget makes the next use of the index look again; "" stands for the templates.
func (c *checks) forget(index string) {
	c.forgetIf(func(key checkKey) bool { return key.index == index })
}

func (c *checks) forgetAll() { c.forgetIf(func(checkKey) bool { return true }) }

func (c *checks) forgetIf(matches func(checkKey) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, entry := range c.entries {
		if matches(key) {
			entry.until = time.Time{}
			entry.forgotten++
		}
	}
}
