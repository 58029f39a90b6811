// Package credential keeps short-lived tokens and keys fresh, and out of messages.
package credential

import (
	"context"
	"sync"
	"time"
)

const (
	// Patience bounds one fetch.
	Patience = 10 * time.Second
	// renewalWait is how long a caller waits for a new credential while the old one is still good.
	renewalWait = 2 * time.Second
	// unknownLifetime is given to a credential that names no expiry, so that a changed one is soon noticed.
	unknownLifetime = 2 * time.Minute
	// The pause between fetches that fail or are refused doubles from the one to the other.
	shortestPause, longestPause = 500 * time.Millisecond, 15 * time.Second
)

// Error says why a credential could not be had. It does not unwrap, so
// that nobody takes its network error for one of the server that is logged in to.
type Error struct{ text string }

func (e *Error) Error() string { return e.text }

// Fetch gets a new credential and its expiry, which is zero if it is unknown. Its error holds no secret.
type Fetch[T any] func(context.Context) (T, time.Time, error)

// Cache holds one credential. It renews that when half of its life is over, and keeps
// using the old one for as long as that lasts while renewing fails. It is safe for concurrent use.
type Cache[T any] struct {
	fetch Fetch[T]

	mu sync.Mutex
	// fetching is nil between fetches, and is closed when one ends.
	fetching                        chan struct{}
	value                           T
	failure                         error
	fetched, nextFetch, usableUntil time.Time
	// undated says that the credential's expiry is unknown, so that only a server can tell when it has ended.
	undated, refused bool
	pause            time.Duration
}

// NewCache does not fetch yet.
func NewCache[T any](fetch Fetch[T]) *Cache[T] { return &Cache[T]{fetch: fetch} }

// Get gives a credential that has not expired. It fails with an *Error, or because ctx has ended.
func (c *Cache[T]) Get(ctx context.Context) (T, error) {
	c.mu.Lock()
	value, err := c.current()
	due := c.fetching == nil && !time.Now().Before(c.nextFetch)
	if due {
		c.fetching = make(chan struct{})
		go c.renew(context.WithoutCancel(ctx)) // It outlasts the caller, who may be less patient than the issuer is slow.
	}
	fetching := c.fetching
	c.mu.Unlock()

	var goOnWithOld <-chan time.Time
	switch {
	case fetching == nil, err == nil && !due:
		return value, err
	case err == nil:
		goOnWithOld = time.After(renewalWait)
	}
	select {
	case <-fetching:
	case <-goOnWithOld:
	case <-ctx.Done():
		return value, ctx.Err()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.current()
}

// Refused brings the next fetch forward, since a server has refused the credential.
func (c *Cache[T]) Refused() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.refused = true
	if soon := c.fetched.Add(c.pause); soon.Before(c.nextFetch) {
		c.nextFetch = soon
	}
}

var errExpired = &Error{"the credential expired as soon as it was fetched"}

// current needs the lock held.
func (c *Cache[T]) current() (none T, err error) {
	switch {
	case time.Now().Before(c.usableUntil), c.failure != nil && c.undated && !c.refused:
		return c.value, nil
	case c.failure != nil:
		return none, c.failure
	}
	return none, errExpired
}

func (c *Cache[T]) renew(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	value, expiry, err := c.fetch(ctx)
	c.mu.Lock()
	defer c.mu.Unlock()
	close(c.fetching)
	c.fetching = nil
	if err == nil && !c.refused {
		c.pause = 0
	}
	c.pause = min(max(2*c.pause, shortestPause), longestPause)
	c.fetched = time.Now()
	if err != nil {
		c.failure = &Error{err.Error()}
		c.nextFetch = c.fetched.Add(c.pause)
		return
	}
	// An expiry in the past may come of a wrong clock here, so the server is left to judge.
	lifetime := expiry.Sub(c.fetched)
	c.undated = lifetime <= 0
	if c.undated {
		lifetime = unknownLifetime
	}
	c.value = value
	c.failure = nil
	c.refused = false
	c.nextFetch = c.fetched.Add(lifetime / 2)
	c.usableUntil = c.fetched.Add(lifetime - min(lifetime/10, time.Minute))
}
