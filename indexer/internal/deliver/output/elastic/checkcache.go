package elastic

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/elastic/client"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
)

const (
	// successLasts is how long a template or index is taken to stay as it was seen.
	successLasts = time.Minute
	// failureLasts keeps many waiting writers from each asking the same.
	failureLasts = 40 * time.Millisecond
)

// checkCache remembers which templates and indices were found in order, and lets
// one caller at a time look at each.
type checkCache struct {
	mu      sync.Mutex
	entries map[checkKey]*check
}

// checkKey has no index for the templates, and no rules for the state index.
// A topic sets apart another question about an index than whether it is ready.
type checkKey struct {
	topic, rules, index string
	author              route.Author
}

type check struct {
	lock chan struct{}
	// The rest is guarded by checkCache.mu.
	result *client.Failure
	until  time.Time
	used   time.Time
	// forgotten counts the calls of forget, so that the success of a check that began before one is not kept.
	forgotten int
}

func newCheckCache() *checkCache { return &checkCache{entries: map[checkKey]*check{}} }

// run gives the result of look, or of a recent one.
func (c *checkCache) run(ctx context.Context, key checkKey, look func() *client.Failure) *client.Failure {
	entry := c.entry(key)
	if seen := c.read(entry); time.Now().Before(seen.until) {
		return seen.result
	}
	select {
	case entry.lock <- struct{}{}:
		defer func() { <-entry.lock }()
	case <-ctx.Done():
		return client.Canceled
	}
	seen := c.read(entry)
	if time.Now().Before(seen.until) {
		return seen.result
	}
	result := look()
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case result != nil && result != client.Canceled:
		entry.result = result
		entry.until = time.Now().Add(failureLasts)
	case result == nil && entry.forgotten == seen.forgotten:
		entry.result = nil
		entry.until = time.Now().Add(successLasts)
	}
	return result
}

func (c *checkCache) entry(key checkKey) *check {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries[key] == nil {
		maps.DeleteFunc(c.entries, func(_ checkKey, old *check) bool { return time.Since(old.used) > time.Hour })
		c.entries[key] = &check{lock: make(chan struct{}, 1)}
	}
	c.entries[key].used = time.Now()
	return c.entries[key]
}

func (c *checkCache) read(entry *check) check {
	c.mu.Lock()
	defer c.mu.Unlock()
	return *entry
}

// forget makes the next use of the index look again; "" stands for the templates.
func (c *checkCache) forget(index string) {
	c.forgetIf(func(key checkKey) bool { return key.index == index })
}

func (c *checkCache) forgetAll() { c.forgetIf(func(checkKey) bool { return true }) }

func (c *checkCache) forgetIf(matches func(checkKey) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, entry := range c.entries {
		if matches(key) {
			entry.until = time.Time{}
			entry.forgotten++
		}
	}
}
