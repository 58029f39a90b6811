package writer

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/archive"
)

// claim is a partition that the group has given to this member. All but its first three fields are under the lock of claims.
type claim struct {
	id source.Partition
	// ctx ends when the partition is taken away.
	ctx    context.Context
	cancel context.CancelFunc

	// cursor is valid once loaded is set, and only the copier changes it from then on. committed is the last that Kafka took.
	cursor, committed archive.Cursor
	loaded            bool
	// resumed says that the cursor has been compared with the archive's objects.
	resumed bool
	// accounted is the offset before which every record is archived, or being archived, or has been reported as lost.
	accounted int64

	// waiting counts the records past the cursor. since is about when the first of them came, or zero if nothing is to be done.
	waiting int64
	since   time.Time
	// due says that they are to be archived now. urgent makes them so as soon as they are seen.
	due, urgent bool
	// tried is when the copier last turned to it.
	tried time.Time
}

// claims are shared by the group's client, the watcher and the copier.
type claims struct {
	mu  sync.Mutex
	all map[source.Partition]*claim
	// changed wakes the watcher, and due the copier.
	changed, due chan struct{}
}

func newClaims() *claims {
	return &claims{all: map[source.Partition]*claim{}, changed: make(chan struct{}, 1), due: make(chan struct{}, 1)}
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (cs *claims) locked(f func()) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	f()
}

func (cs *claims) each(visit func(*claim)) {
	cs.locked(func() {
		for _, c := range cs.all {
			visit(c)
		}
	})
}

// add ends a rebalance, after which whatever waits is archived at once. Otherwise members that keep
// being restarted would never wait long enough, and one that has joined with --once would wait for the others.
func (cs *claims) add(assigned map[string][]int32) {
	cs.locked(func() {
		for topic, numbers := range assigned {
			for _, number := range numbers {
				c := &claim{id: source.Partition{Topic: topic, Number: number}}
				c.ctx, c.cancel = context.WithCancel(context.Background())
				cs.all[c.id] = c
			}
		}
	})
	cs.each(func(c *claim) { c.urgent = true })
	signal(cs.changed)
}

func (cs *claims) drop(revoked map[string][]int32) {
	cs.each(func(c *claim) {
		if slices.Contains(revoked[c.id.Topic], c.id.Number) {
			c.cancel()
			delete(cs.all, c.id)
		}
	})
}

func (cs *claims) dropAll() {
	cs.each(func(c *claim) {
		c.cancel()
		delete(cs.all, c.id)
	})
}

// next gives the due claim whose turn it is, or nil.
func (cs *claims) next() (next *claim) {
	cs.each(func(c *claim) {
		if c.due && (next == nil || c.tried.Before(next.tried)) {
			next = c
		}
	})
	if next != nil {
		cs.locked(func() { next.tried = time.Now() })
	}
	return next
}
