package consumer

import (
	"context"
	"sync"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/source"
)

const (
	// fetchWait is how long a broker holds a fetch that finds nothing. A partition
	// that is newly assigned or resumed has to wait for that fetch.
	fetchWait = 250 * time.Millisecond
	// patience is how long polling waits for a full backlog before it pauses the partitions that fill it.
	// Resuming one can take fetchWait. With the two about equal, a partition that is slow enough
	// to be paused has work for that long, and a fast one is never paused.
	patience = 200 * time.Millisecond
	// leastRoom is left for the partitions that flow, however much the paused ones hold.
	leastRoom = 2 << 20
)

// pauser is the part of the Kafka client that stops and starts fetching a partition.
type pauser interface {
	PauseFetchPartitions(map[string][]int32) map[string][]int32
	ResumeFetchPartitions(map[string][]int32)
}

// backlog counts the fetched bytes that wait for their owners. A partition that does not
// keep up is paused, and the others share the room that it leaves, in smaller fetches.
type backlog struct {
	limit  int64
	shrank chan struct{}

	mu      sync.Mutex      // also guards each queue
	queues  map[*queue]bool // those that are open
	flowing int64           // bytes of the partitions that are being fetched
	paused  int64           // bytes of the paused ones
}

func newBacklog(limit int64) *backlog {
	return &backlog{limit: limit, shrank: make(chan struct{}, 1), queues: map[*queue]bool{}}
}

// room is the memory for the partitions that flow. A quarter is for their queues, and
// the rest for the poll that may overfill those and for the next, which the client holds.
func (b *backlog) room() int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.roomLocked()
}

func (b *backlog) roomLocked() int64 { return max(b.limit-b.paused, min(b.limit, leastRoom)) }

// empty says that the owners have taken in every record that was fetched.
func (b *backlog) empty() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.flowing+b.paused == 0
}

// wait blocks until the next poll is due, and says whether ctx is still live.
// Heartbeats go on meanwhile, so the member keeps its place.
func (b *backlog) wait(ctx context.Context) bool {
	timer := time.NewTimer(patience)
	defer timer.Stop()
	for late := false; !b.mayPoll(late) && ctx.Err() == nil; {
		select {
		case <-b.shrank:
		case <-timer.C:
			late = true
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}

// mayPoll says whether there is room for another poll. Once patience has run out (late), it allows
// one though the queues are full, and marks the partitions that fill them to be paused.
func (b *backlog) mayPoll(late bool) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case b.flowing+b.paused >= 2*b.limit:
		// Each paused partition holds a record batch or two, however small its fetches were.
		return false
	case b.flowing < b.roomLocked()/4:
		return true
	case late:
		b.markSlow()
	}
	return late
}

// markSlow chooses the flowing partitions that hold at least the average of those that hold anything.
func (b *backlog) markSlow() {
	var holders int64
	for q := range b.queues {
		if q.pausedBy == nil && q.bytes > 0 {
			holders++
		}
	}
	for q := range b.queues {
		q.slow = q.pausedBy == nil && q.bytes*holders >= b.flowing
	}
}

// pauseSlow should be called straight after a poll, when the client has next to nothing buffered.
// What it has buffered of a paused partition is dropped, and must be fetched again.
func (b *backlog) pauseSlow(client pauser) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for q := range b.queues {
		if q.slow {
			client.PauseFetchPartitions(q.asMap())
			q.setPausedBy(client)
		}
	}
}

// queue is one partition's part of the backlog.
type queue struct {
	backlog *backlog
	id      source.Partition
	arrived chan struct{}

	waiting  []fetched
	bytes    int64  // of those, and of the records that the owner is working on
	slow     bool   // it is to be paused after the next poll
	pausedBy pauser // the client that has paused it, or nil
}

func (b *backlog) newQueue(id source.Partition) *queue {
	b.mu.Lock()
	defer b.mu.Unlock()
	q := &queue{backlog: b, id: id, arrived: make(chan struct{}, 1)}
	b.queues[q] = true
	return q
}

// give never blocks, because a rebalance waits for the poll that calls it.
func (q *queue) give(f fetched) {
	q.backlog.mu.Lock()
	defer q.backlog.mu.Unlock()
	if q.backlog.queues[q] {
		q.add(f.bytes)
		q.waiting = append(q.waiting, f)
		signal(q.arrived)
	}
}

// take gives the oldest records, which count until they are passed to done.
func (q *queue) take() (f fetched) {
	q.backlog.mu.Lock()
	defer q.backlog.mu.Unlock()
	if len(q.waiting) > 0 {
		f = q.waiting[0]
		q.waiting[0] = fetched{} // or the slice would keep the records alive
		q.waiting = q.waiting[1:]
	}
	if len(q.waiting) > 0 {
		signal(q.arrived)
	}
	q.resumeIfEmpty()
	return f
}

func (q *queue) done(f fetched) {
	q.backlog.mu.Lock()
	defer q.backlog.mu.Unlock()
	q.add(-f.bytes)
	q.resumeIfEmpty()
}

// close also resumes the partition, since a pause would outlast its next assignment.
func (q *queue) close() {
	q.backlog.mu.Lock()
	defer q.backlog.mu.Unlock()
	q.waiting = nil
	q.add(-q.bytes)
	q.resumeIfEmpty()
	delete(q.backlog.queues, q)
}

func (q *queue) add(bytes int64) {
	q.bytes += bytes
	*q.total() += bytes
	if bytes < 0 {
		signal(q.backlog.shrank)
	}
}

func (q *queue) resumeIfEmpty() {
	if len(q.waiting) > 0 {
		return
	}
	if q.pausedBy != nil {
		q.pausedBy.ResumeFetchPartitions(q.asMap())
	}
	q.setPausedBy(nil)
}

// setPausedBy counts the queue's bytes as paused, or with nil as flowing.
func (q *queue) setPausedBy(client pauser) {
	*q.total() -= q.bytes
	q.pausedBy = client
	*q.total() += q.bytes
	q.slow = false
}

// total is the one of the backlog's two counts that has this queue's bytes.
func (q *queue) total() *int64 {
	if q.pausedBy != nil {
		return &q.backlog.paused
	}
	return &q.backlog.flowing
}

func (q *queue) asMap() map[string][]int32 {
	return map[string][]int32{q.id.Topic: {q.id.Number}}
}
