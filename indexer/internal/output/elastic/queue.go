package elastic

import (
	"context"
	"slices"
	"sort"
	"sync"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/output"
)

// worthSending is the size from which a request does not wait for company.
const worthSending = 1 << 20

// queue gathers waiting operations into bulk requests, and tries each once.
type queue struct {
	flush   time.Duration
	post    func(context.Context, *request) reply
	metrics *metrics

	mu      sync.Mutex // also guards each job
	pace    pace
	waiting []*job
	flying  map[*request]context.CancelFunc
	timer   *time.Timer
}

// job is one caller's operations.
type job struct {
	batch  *output.Batch
	unsent []span
	lane   lane
	since  time.Time
	// requests counts those that hold a piece of the batch.
	requests int
	done     chan struct{}
	outcome
}

// lane keeps retries and state in requests of their own, since a request is as slow as its slowest shard.
type lane struct{ retried, state bool }

type outcome struct {
	failures []failure
	// fresh lists the indices that had never been written to.
	fresh []string
}

type piece struct {
	job *job
	span
}

type request struct {
	pieces     []piece
	bytes, ops int
	started    time.Time
}

// reply is a fault of the whole request, or else the outcome of each piece that has one.
type reply struct {
	fault    *fault
	outcomes map[*job]*outcome
	// busy says that some items were turned away for load.
	busy bool
}

func newQueue(limits Bulk, post func(context.Context, *request) reply, m *metrics) *queue {
	q := &queue{flush: limits.Flush, post: post, metrics: m, pace: newPace(limits), flying: map[*request]context.CancelFunc{}}
	q.timer = time.AfterFunc(0, func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.dispatch()
	})
	return q
}

// send returns only when no request reads the batch any more, even if ctx ends.
func (q *queue) send(ctx context.Context, batch *output.Batch, spans []span, lane lane) outcome {
	if len(spans) == 0 {
		return outcome{}
	}
	if ctx.Err() != nil {
		return outcome{failures: []failure{{spans[0], interrupted}}}
	}
	j := &job{batch: batch, unsent: spans, lane: lane, since: time.Now(), done: make(chan struct{})}
	q.mu.Lock()
	q.waiting = append(q.waiting, j)
	q.dispatch()
	q.mu.Unlock()
	select {
	case <-j.done:
	case <-ctx.Done():
		q.callOff(j)
		<-j.done
	}
	return j.outcome
}

// callOff also ends the requests that j shares with others, who then try again.
func (q *queue) callOff(j *job) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if i := slices.Index(q.waiting, j); i >= 0 {
		q.waiting = slices.Delete(q.waiting, i, i+1)
		j.abandon(interrupted)
	}
	for r, cancel := range q.flying {
		if slices.ContainsFunc(r.pieces, func(p piece) bool { return p.job == j }) {
			cancel()
		}
	}
}

// abandon fails what is unsent of a job that has left the queue.
func (j *job) abandon(f *fault) {
	for _, s := range j.unsent {
		j.failures = append(j.failures, failure{s, f})
	}
	j.unsent = nil
	j.finishIfIdle()
}

func (j *job) finishIfIdle() {
	if j.requests == 0 && len(j.unsent) == 0 {
		close(j.done)
	}
}

func (q *queue) dispatch() {
	for len(q.waiting) > 0 && len(q.flying) < q.pace.flights {
		if wait := q.flush - time.Since(q.waiting[0].since); wait > 0 && len(q.flying) > 0 && !q.enoughWaits() {
			q.timer.Reset(wait)
			return
		}
		r := q.gather()
		ctx, cancel := context.WithCancel(context.Background())
		q.flying[r] = cancel
		go func() {
			defer cancel()
			q.land(r, q.post(ctx, r))
		}()
	}
}

func (q *queue) enoughWaits() bool {
	lacking := min(q.pace.bytes, worthSending)
	for _, j := range q.waiting {
		for _, s := range j.unsent {
			if lacking -= len(j.batch.Lines(s.first, s.end)); lacking <= 0 {
				return true
			}
		}
	}
	return false
}

// gather fills a request from the oldest job on.
func (q *queue) gather() *request {
	r, lane := &request{started: time.Now()}, q.waiting[0].lane
	for _, j := range q.waiting {
		if j.lane == lane && !r.take(j, q.pace.bytes) {
			break
		}
	}
	q.waiting = slices.DeleteFunc(q.waiting, func(j *job) bool { return len(j.unsent) == 0 })
	return r
}

// take adds as much of j as limit allows, but at least one operation to an
// empty request. It tells whether that was all.
func (r *request) take(j *job, limit int) bool {
	for len(j.unsent) > 0 {
		s := &j.unsent[0]
		n := sort.Search(s.end-s.first, func(i int) bool { return r.bytes+len(j.batch.Lines(s.first, s.first+i+1)) > limit })
		if r.ops == 0 {
			n = max(n, 1)
		}
		if n == 0 {
			return false
		}
		r.pieces = append(r.pieces, piece{j, span{s.first, s.first + n}})
		r.bytes, r.ops = r.bytes+len(j.batch.Lines(s.first, s.first+n)), r.ops+n
		j.requests++
		if s.first += n; s.first == s.end {
			j.unsent = j.unsent[1:]
		}
	}
	return true
}

func (q *queue) land(r *request, answer reply) {
	q.mu.Lock()
	defer q.mu.Unlock()
	delete(q.flying, r)
	q.pace.learn(r, answer, time.Now())
	q.metrics.byteLimit.Set(float64(q.pace.bytes))
	q.metrics.flightLimit.Set(float64(q.pace.flights))
	for j, o := range answer.outcomes {
		j.failures, j.fresh = append(j.failures, o.failures...), append(j.fresh, o.fresh...)
	}
	for _, p := range r.pieces {
		if answer.fault != nil {
			p.job.failures = append(p.job.failures, failure{p.span, answer.fault})
		}
		p.job.requests--
		p.job.finishIfIdle()
	}
	if answer.fault != nil && (answer.fault.ofNode() || answer.fault.verdict == busy) {
		// The rest would fare no better. They back off, and check their indices again.
		for _, j := range q.waiting {
			j.abandon(answer.fault)
		}
		q.waiting = nil
	}
	q.dispatch()
}
