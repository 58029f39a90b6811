package deliver

import (
	"context"
	"slices"
	"sync"
)

// budget shares bytes between writers. What a stuck writer holds cannot be taken back, so none
// gets it all: each may hold four times what is still free. One alone gets four fifths, several
// busy ones get equal parts, and each has a small share that the others cannot use up.
type budget struct {
	limit int64

	mu       sync.Mutex // also guards each account
	used     int64
	accounts int64
	waiting  []*claim
}

// account is one writer's part of the budget.
type account struct {
	*budget
	held int64
}

// claim is a charge that waits for room.
type claim struct {
	account *account
	bytes   int64
	granted chan struct{}
}

// open gives an account, which has a share until ctx ends.
func (b *budget) open(ctx context.Context) *account {
	count := func(change int64) {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.accounts += change
	}
	count(1)
	context.AfterFunc(ctx, func() { count(-1) })
	return &account{budget: b}
}

// allowance is what each writer may hold just now.
func (b *budget) allowance() int64 { return max(4*(b.limit-b.used), b.limit/4/max(b.accounts, 1)) }

// jobSize leaves a writer room for two jobs, so that one is rendered while the other is written.
// Small jobs cost more CPU, so the size never falls below that at which one job for each writer fills half the limit.
func (b *budget) jobSize() int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return min(jobBytes, max(b.allowance(), b.limit/max(b.accounts, 1))/2)
}

// acquire fails only when ctx ends.
func (a *account) acquire(ctx context.Context, bytes int64) error {
	c := &claim{a, bytes, make(chan struct{})}
	a.mu.Lock()
	if !c.grant() {
		a.waiting = append(a.waiting, c)
	}
	a.mu.Unlock()
	select {
	case <-c.granted:
		return nil
	case <-ctx.Done():
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	i := slices.Index(a.waiting, c)
	if i < 0 {
		return nil // it was granted meanwhile
	}
	a.waiting = slices.Delete(a.waiting, i, i+1)
	return ctx.Err()
}

// adjust changes what the writer holds at once, whatever its allowance.
func (a *account) adjust(bytes int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.held += bytes
	a.used += bytes
	if bytes < 0 {
		a.waiting = slices.DeleteFunc(a.waiting, (*claim).grant)
	}
}

// grant lets a writer that holds nothing pass its allowance, since one event can be larger
// than that. Many stuck writers could each hold such an event, so there is a ceiling for all.
func (c *claim) grant() bool {
	a := c.account
	if a.used >= 2*a.limit || a.held > 0 && a.held+c.bytes > a.allowance() {
		return false
	}
	a.held += c.bytes
	a.used += c.bytes
	close(c.granted)
	return true
}
