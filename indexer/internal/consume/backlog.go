package consume

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/tailrace-logs/tailrace/indexer/internal/partition"
)

// backlog counts the fetched bytes that wait for their owners.
type backlog struct {
	limit  int64
	bytes  atomic.Int64
	shrank chan struct{}
}

func newBacklog(limit int64) *backlog { return &backlog{limit: limit, shrank: make(chan struct{}, 1)} }

func (b *backlog) add(bytes int64) {
	if b.bytes.Add(bytes) < b.limit {
		signal(b.shrank)
	}
}

// wait blocks while the backlog is full, and says whether ctx is still live.
// Heartbeats go on meanwhile, so the member keeps its place.
func (b *backlog) wait(ctx context.Context) bool {
	for b.bytes.Load() >= b.limit && ctx.Err() == nil {
		select {
		case <-b.shrank:
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}

// queue is one partition's part of the backlog.
type queue struct {
	backlog *backlog
	place   partition.ID
	arrived chan struct{}

	mu      sync.Mutex
	waiting []fetched
	closed  bool
}

func (b *backlog) newQueue(place partition.ID) *queue {
	return &queue{backlog: b, place: place, arrived: make(chan struct{}, 1)}
}

// give never blocks, because a rebalance waits for the poll that calls it.
func (q *queue) give(f fetched) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.closed {
		q.backlog.add(f.bytes)
		q.waiting = append(q.waiting, f)
		signal(q.arrived)
	}
}

// take gives the oldest records, which count until they are passed to done.
func (q *queue) take() (f fetched) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.waiting) > 0 {
		f, q.waiting[0] = q.waiting[0], fetched{}
		q.waiting = q.waiting[1:]
	}
	if len(q.waiting) > 0 {
		signal(q.arrived)
	}
	return f
}

func (q *queue) done(f fetched) { q.backlog.add(-f.bytes) }

func (q *queue) close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, f := range q.waiting {
		q.done(f)
	}
	q.waiting, q.closed = nil, true
}
