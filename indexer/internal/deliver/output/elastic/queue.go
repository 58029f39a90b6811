package elastic

import (
	"cmp"
	"context"
	"slices"
	"sort"
	"sync"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
)

// worthSending is the size from which a request does not wait for company.
const worthSending = 1 << 20

// queue gathers waiting operations into bulk requests, and tries each once.
type queue struct {
	flush   time.Duration
	post    func(context.Context, *request) reply
	metrics *metrics

	mu      sync.Mutex // also guards each job and sender
	pace    pace
	senders senders
	waiting []*job
	flying  map[*request]context.CancelFunc
	timer   *time.Timer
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

type outcome struct {
	failures []failure
	// fresh lists the indices that had never been written to.
	fresh []string
}

func (o *outcome) hasRetries() bool {
	return o != nil && slices.ContainsFunc(o.failures, func(f failure) bool { return !f.final() })
}

type piece struct {
	job *job
	span
}

func (p piece) bytes() int { return len(p.job.batch.Encoded(p.first, p.end)) }

type request struct {
	lane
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
	q := &queue{flush: limits.Flush, post: post, metrics: m, pace: newPace(limits), senders: senders{}, flying: map[*request]context.CancelFunc{}}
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
	j := &job{batch: batch, unsent: spans, asked: lane, since: time.Now(), done: make(chan struct{})}
	q.mu.Lock()
	j.sender = q.senders.named(batch.Sender)
	j.sender.unsent += j.unsentBytes()
	j.asked.quiet = j.sender.unsent+j.sender.flying <= quietBytes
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
	j.sender.unsent -= j.unsentBytes()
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
	for jobs := q.due(); len(jobs) > 0; jobs = q.due() {
		r := q.gather(jobs)
		ctx, cancel := context.WithCancel(context.Background())
		q.flying[r] = cancel
		go func() {
			defer cancel()
			q.land(r, q.post(ctx, r))
		}()
	}
}

// due gives the jobs of a lane whose request should go now, or else sets the timer.
func (q *queue) due() []*job {
	soonest := time.Duration(0)
	for ready := q.inTurn(); len(ready) > 0; {
		var jobs, others []*job
		for _, j := range ready {
			if j.lane() == ready[0].lane() {
				jobs = append(jobs, j)
			} else {
				others = append(others, j)
			}
		}
		wait := q.waitForCompany(jobs)
		if wait <= 0 {
			return jobs
		}
		ready, soonest = others, min(wait, cmp.Or(soonest, wait))
	}
	if soonest > 0 {
		q.timer.Reset(soonest)
	}
	return nil
}

// waitForCompany says how much longer a lane's jobs should wait for more. They do so only behind a request of that lane.
func (q *queue) waitForCompany(jobs []*job) time.Duration {
	behind, bytes, wait := false, 0, q.flush
	for r := range q.flying {
		behind = behind || r.lane == jobs[0].lane()
	}
	for _, j := range jobs {
		bytes, wait = bytes+j.unsentBytes(), min(wait, q.flush-time.Since(j.since))
	}
	if !behind || bytes >= min(q.pace.requestBytes(), worthSending) {
		return 0
	}
	return wait
}

// gather fills a request from the first job on.
func (q *queue) gather(jobs []*job) *request {
	r := &request{lane: jobs[0].lane(), started: time.Now()}
	for _, j := range jobs {
		if !r.take(j, q.pace.requestBytes()) {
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
	p.job.sender.flying += sign * p.bytes()
	if r.quiet {
		p.job.sender.quietFlying += sign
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
		r.bytes, r.ops = r.bytes+len(j.batch.Encoded(s.first, s.first+n)), r.ops+n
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
	q.metrics.byteLimit.Set(float64(q.pace.requestBytes()))
	q.metrics.flightLimit.Set(float64(q.pace.flights))
	for j, o := range answer.outcomes {
		j.failures, j.fresh = append(j.failures, o.failures...), append(j.fresh, o.fresh...)
	}
	for _, p := range r.pieces {
		p.job.sender.failing = false
	}
	for _, p := range r.pieces {
		if answer.fault != nil {
			p.job.failures = append(p.job.failures, failure{p.span, answer.fault})
		}
		p.job.sender.failing = p.job.sender.failing || answer.outcomes[p.job].hasRetries()
		r.count(p, -1)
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
