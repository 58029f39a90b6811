// Package credential keeps short-lived tokens and keys fresh, and out of messages.
package credential

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"time"
)

const (
	// Patience bounds one fetch.
	Patience = 10 * time.Second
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
	// fetching is full while a caller fetches.
	fetching chan struct{}

	mu                              sync.Mutex
	value                           T
	failure                         error
	fetched, nextFetch, usableUntil time.Time
	refused                         bool
	pause                           time.Duration
}

// NewCache does not fetch yet.
func NewCache[T any](fetch Fetch[T]) *Cache[T] {
	return &Cache[T]{fetch: fetch, fetching: make(chan struct{}, 1)}
}

// Get gives a credential that has not expired. It fails with an *Error, or because ctx has ended.
func (c *Cache[T]) Get(ctx context.Context) (T, error) {
	value, due, err := c.current()
	// While one caller waits for the renewal, the others go on with the old credential.
	if !due || err == nil && len(c.fetching) > 0 {
		return value, err
	}
	select {
	case c.fetching <- struct{}{}:
		defer func() { <-c.fetching }()
	case <-ctx.Done():
		return value, ctx.Err()
	}
	if _, due, _ := c.current(); due {
		c.renew(ctx)
	}
	if ctx.Err() != nil {
		return value, ctx.Err()
	}
	value, _, err = c.current()
	return value, err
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

func (c *Cache[T]) current() (value T, due bool, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	due = !now.Before(c.nextFetch)
	switch {
	case now.Before(c.usableUntil):
		return c.value, due, nil
	case c.failure != nil:
		return value, due, c.failure
	}
	return value, due, errExpired
}

func (c *Cache[T]) renew(ctx context.Context) {
	bounded, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	value, expiry, err := c.fetch(bounded)
	if ctx.Err() != nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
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
	if lifetime <= 0 {
		lifetime = unknownLifetime
	}
	c.value = value
	c.failure = nil
	c.refused = false
	c.nextFetch = c.fetched.Add(lifetime / 2)
	c.usableUntil = c.fetched.Add(lifetime - min(lifetime/10, time.Minute))
}

// Quote makes another server's words fit for a message: their first line, cut short, without the secrets.
func Quote(words string, secrets ...string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(Hide(words, secrets...)), "\n")
	return fmt.Sprintf("%.300q", strings.TrimSpace(line))
}

// Hide replaces the secrets in a text, also where they are escaped as in a URL or a form.
func Hide(text string, secrets ...string) string {
	for _, secret := range secrets {
		if secret != "" {
			text = strings.NewReplacer(secret, "[hidden]", url.QueryEscape(secret), "[hidden]").Replace(text)
		}
	}
	return text
}
