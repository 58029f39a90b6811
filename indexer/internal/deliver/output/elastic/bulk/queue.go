package bulk

import (
	"cmp"
	"context"
	"slices"
	"sort"
	"sync"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/elastic/client"
)

// worthSending is the size from which a request is sent without waiting for more operations.
const worthSending = 1 << 20

// queue gathers waiting operations into bulk requests, and tries each once.
type queue struct {
	flush   time.Duration
	post    func(context.Context, *request) response
	metrics *metrics

	mu       sync.Mutex // also guards each job and sender
	limits   backpressure
	senders  senders
	waiting  []*job
	inFlight map[*request]context.CancelFunc
	timer    *time.Timer
}

// job is one caller's operations.
type job struct {
	batch  *output.Batch
	unsent []span
	sender *sender
	asked  lane
	since  time.Time
	// requests counts those that hold a piece of the batch.
	requests int
	done     chan struct{}
	outcome
}

func (j *job) unsentBytes() (bytes int) {
	for _, s := range j.unsent {
		bytes += piece{j, s}.bytes()
	}
	return bytes
}

// outcome is what became of the operations of one job that did not simply succeed.
type outcome struct {
	failures []failedSpan
	// firstWrites lists the indices that had never been written to.
	firstWrites []string
}

func (o *outcome) hasRetries() bool {
	return o != nil && slices.ContainsFunc(o.failures, func(f failedSpan) bool { return !f.Permanent() })
}

// piece is the part of a job that goes into one request.
type piece struct {
	job *job
	span
}

func (p piece) bytes() int { return len(p.job.batch.Encoded(p.first, p.end)) }

// request is one call of the bulk API.
type request struct {
	lane
	pieces     []piece
	bytes, ops int
	started    time.Time
}

// response is a failure of the whole request, or else the outcome of each piece that has one.
type response struct {
	failure  *client.Failure
	outcomes map[*job]*outcome
	// busy says that some items were turned away for load.
	busy bool
}

func newQueue(limits Config, post func(context.Context, *request) response, m *metrics) *queue {
	q := &queue{flush: limits.Flush, post: post, metrics: m, limits: newBackpressure(limits), senders: senders{}, inFlight: map[*request]context.CancelFunc{}}
	q.timer = time.AfterFunc(0, func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.dispatch()
	})
	return q
}

// send tries the operations once. It returns only when no request reads the batch any more, even if ctx ends.
func (q *queue) send(ctx context.Context, batch *output.Batch, spans []span, lane lane) outcome {
	if len(spans) == 0 {
		return outcome{}
	}
	if ctx.Err() != nil {
		return outcome{failures: []failedSpan{{spans[0], client.Canceled}}}
	}
	j := &job{batch: batch, unsent: spans, asked: lane, since: time.Now(), done: make(chan struct{})}
	q.mu.Lock()
	j.sender = q.senders.named(batch.Sender)
	j.sender.unsent += j.unsentBytes()
	j.asked.quiet = j.sender.unsent+j.sender.inFlight <= quietBytes
	q.waiting = append(q.waiting, j)
	q.dispatch()
	q.mu.Unlock()
	select {
	case <-j.done:
	case <-ctx.Done():
		q.cancel(j)
		<-j.done
	}
	return j.outcome
}

// cancel withdraws a job. That also ends the requests that it shares with others, who then try again.
func (q *queue) cancel(j *job) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if i := slices.Index(q.waiting, j); i >= 0 {
		q.waiting = slices.Delete(q.waiting, i, i+1)
		j.abandon(client.Canceled)
	}
	for r, cancel := range q.inFlight {
		if slices.ContainsFunc(r.pieces, func(p piece) bool { return p.job == j }) {
			cancel()
		}
	}
}

// abandon fails what is unsent of a job that has left the queue.
func (j *job) abandon(f *client.Failure) {
	j.sender.unsent -= j.unsentBytes()
	for _, s := range j.unsent {
		j.failures = append(j.failures, failedSpan{s, f})
	}
	j.unsent = nil
	j.finishIfIdle()
}

func (j *job) finishIfIdle() {
	if j.requests == 0 && len(j.unsent) == 0 {
		close(j.done)
	}
}

// dispatch starts every request that is due.
func (q *queue) dispatch() {
	for jobs := q.due(); len(jobs) > 0; jobs = q.due() {
		r := q.gather(jobs)
		ctx, cancel := context.WithCancel(context.Background())
		q.inFlight[r] = cancel
		go func() {
			defer cancel()
			q.finish(r, q.post(ctx, r))
		}()
	}
}

// due gives the jobs of a lane whose request should go now, or else sets the timer.
func (q *queue) due() []*job {
	soonest := time.Duration(0)
	for ready := q.sendable(); len(ready) > 0; {
		var jobs, others []*job
		for _, j := range ready {
			if j.lane() == ready[0].lane() {
				jobs = append(jobs, j)
			} else {
				others = append(others, j)
			}
		}
		wait := q.linger(jobs)
		if wait <= 0 {
			return jobs
		}
		ready = others
		soonest = min(wait, cmp.Or(soonest, wait))
	}
	if soonest > 0 {
		q.timer.Reset(soonest)
	}
	return nil
}

// linger says how much longer a lane's jobs should wait for more. They do so only behind a request of that lane.
func (q *queue) linger(jobs []*job) time.Duration {
	behind, bytes, wait := false, 0, q.flush
	for r := range q.inFlight {
		behind = behind || r.lane == jobs[0].lane()
	}
	for _, j := range jobs {
		bytes += j.unsentBytes()
		wait = min(wait, q.flush-time.Since(j.since))
	}
	if !behind || bytes >= min(q.limits.requestBytes(), worthSending) {
		return 0
	}
	return wait
}

// gather fills a request from the first job on.
func (q *queue) gather(jobs []*job) *request {
	r := &request{lane: jobs[0].lane(), started: time.Now()}
	for _, j := range jobs {
		if !r.take(j, q.limits.requestBytes()) {
			break
		}
	}
	for _, p := range r.pieces {
		p.job.sender.unsent -= p.bytes()
		r.count(p, 1)
	}
	q.waiting = slices.DeleteFunc(q.waiting, func(j *job) bool { return len(j.unsent) == 0 })
	return r
}

// count adds a piece to what is in flight, or with a sign of -1 takes it away.
func (r *request) count(p piece, sign int) {
	p.job.requests += sign
	p.job.sender.inFlight += sign * p.bytes()
	if r.quiet {
		p.job.sender.quietInFlight += sign
	}
}

// take adds as much of j as limit allows, but at least one operation to an
// empty request. It tells whether that was all.
func (r *request) take(j *job, limit int) bool {
	for len(j.unsent) > 0 {
		s := &j.unsent[0]
		n := sort.Search(s.end-s.first, func(i int) bool { return r.bytes+len(j.batch.Encoded(s.first, s.first+i+1)) > limit })
		if r.ops == 0 {
			n = max(n, 1)
		}
		if n == 0 {
			return false
		}
		r.pieces = append(r.pieces, piece{j, span{s.first, s.first + n}})
		r.bytes += len(j.batch.Encoded(s.first, s.first+n))
		r.ops += n
		s.first += n
		if s.first == s.end {
			j.unsent = j.unsent[1:]
		}
	}
	return true
}

// finish hands a request's response to its jobs, and starts the requests that waited for its place.
func (q *queue) finish(r *request, answer response) {
	q.mu.Lock()
	defer q.mu.Unlock()
	delete(q.inFlight, r)
	q.limits.learn(r, answer, time.Now())
	q.metrics.byteLimit.Set(float64(q.limits.requestBytes()))
	q.metrics.flightLimit.Set(float64(q.limits.maxInFlight))
	for j, o := range answer.outcomes {
		j.failures = append(j.failures, o.failures...)
		j.firstWrites = append(j.firstWrites, o.firstWrites...)
	}
	for _, p := range r.pieces {
		p.job.sender.failing = false
	}
	for _, p := range r.pieces {
		if answer.failure != nil {
			p.job.failures = append(p.job.failures, failedSpan{p.span, answer.failure})
		}
		p.job.sender.failing = p.job.sender.failing || answer.outcomes[p.job].hasRetries()
		r.count(p, -1)
		p.job.finishIfIdle()
	}
	if answer.failure != nil && (answer.failure.OfNode() || answer.failure.Class == client.Busy) {
		// The rest would fare no better. They back off, and check their indices again.
		for _, j := range q.waiting {
			j.abandon(answer.failure)
		}
		q.waiting = nil
	}
	q.dispatch()
}
