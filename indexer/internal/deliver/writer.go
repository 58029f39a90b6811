package deliver

import (
	"context"
	"fmt"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/forward"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
	"github.com/tailrace-logs/tailrace/proto/statepb"
)

const (
	// jobBytes is small enough that one chunk keeps two cores busy.
	jobBytes = 1 << 20
	// documentOverhead is about what a document takes beside its text and origin.
	documentOverhead = 500
	// jobOverhead is about what a job's goroutine takes, which counts when a trickle of small jobs is stuck.
	jobOverhead = 16 << 10
)

// Writer gathers one partition's results into jobs, which run in parallel.
// Its methods block while its part of the budget is spent, and belong to one goroutine.
type Writer struct {
	pool      *Pool
	account   *account
	name      string
	ctx       context.Context //nolint:containedctx // ends the writer and its jobs
	fail      context.CancelCauseFunc
	topic     string
	partition int32
	asking    chan struct{} // is full while one of the jobs asks the state store
	// producer is nil if the pool has no forwarder.
	producer *forward.Producer

	gathering *job            // nil while there is nothing, so that an idle partition holds no memory
	jobSize   int64           // the size at which the gathered job is sent
	finished  <-chan struct{} // closes when every job sent so far has ended
	// handedOver closes when every job sent so far has given its records to the producer.
	handedOver <-chan struct{}
}

// NewWriter makes a writer that does nothing more once ctx has ended, or a job has failed.
func (p *Pool) NewWriter(ctx context.Context, topic string, partition int32) *Writer {
	none := make(chan struct{})
	close(none)
	ctx, fail := context.WithCancelCause(ctx)
	return &Writer{
		pool: p, account: p.budget.open(ctx), name: fmt.Sprintf("%s/%d", topic, partition),
		ctx: ctx, fail: fail, topic: topic, partition: partition, asking: make(chan struct{}, 1), finished: none,
	}
}

// Write takes an event to be written. All events between two calls of Drain must have the same rules.
func (w *Writer) Write(stream *pipeline.Stream, span *regroup.Span) {
	j := w.job()
	j.writes = append(j.writes, write{stream, *span})
	w.grow(len(span.Raw), len(span.Raw)+len(stream.Origin)+documentOverhead)
}

// Delete takes a delete, which waits for every earlier write.
func (w *Writer) Delete(stream *pipeline.Stream, address document.Address) {
	j := w.job()
	j.deletes = append(j.deletes, deletion{stream, address})
	w.grow(0, documentOverhead)
}

// SetConfirm must come before the first write, if the pool has a forwarder. confirm succeeds only while no other member owns the partition.
func (w *Writer) SetConfirm(confirm func(context.Context) error) {
	if w.pool.Forwarder != nil {
		w.producer = w.pool.Forwarder.NewProducer(w.ctx, w.topic, w.partition, confirm)
	}
}

// Topics gives the topics that an event's document is forwarded to.
func (w *Writer) Topics(ctx context.Context, stream *pipeline.Stream, span *regroup.Span) ([]string, error) {
	return w.pool.Forwarder.Rules().Topics(ctx, stream, span)
}

// Withdraw takes a tombstone for a forward topic, which gets it after all earlier writes and before all later ones.
func (w *Writer) Withdraw(stream *pipeline.Stream, topic string, offset, version uint64) {
	if w.gathering != nil && len(w.gathering.writes) > 0 {
		w.Send() // A job forwards its tombstones before its documents.
	}
	if c := w.job().changes; c != nil {
		c.tombstones = append(c.tombstones, forward.Record{Topic: topic, Stream: stream.ID, Offset: offset, Version: version})
	}
	w.grow(recordOverhead, 0)
}

// SetAside takes a dead letter.
func (w *Writer) SetAside(letter *statepb.DeadLetter) {
	j := w.job()
	j.letters = append(j.letters, letter)
	w.grow(2*letter.SizeVT()+documentOverhead, 0)
}

func (w *Writer) job() *job {
	if w.gathering == nil {
		w.gathering = jobs.Get().(*job)
		w.jobSize = w.pool.budget.jobSize()
		if rules := w.pool.Forwarder.Rules(); rules != nil {
			w.gathering.changes = &changes{rules: rules, earlier: w.handedOver, handedOver: make(chan struct{})}
			w.handedOver = w.gathering.changes.handedOver
		}
	}
	return w.gathering
}

func (w *Writer) grow(input, body int) {
	j := w.gathering
	j.inputBytes += input
	j.bodyBytes += body
	if int64(j.inputBytes+j.bodyBytes) >= w.jobSize {
		w.Send()
	}
}

// Send starts the job that has been gathered.
func (w *Writer) Send() {
	j := w.gathering
	if j == nil {
		return
	}
	w.gathering = nil
	j.charged = j.charge(j.bodyBytes)
	if err := w.account.acquire(w.ctx, j.charged); err != nil {
		return // The writer's context has ended, and Drain gives the cause.
	}
	// Waiting here gives each partition one place in the line for a core. It also means
	// that a job's true size is charged before more than a few others can follow it.
	renderer, err := w.pool.takeRenderer(w.ctx)
	if err != nil {
		w.account.adjust(-j.charged)
		return
	}
	earlier, finished := w.finished, make(chan struct{})
	w.finished = finished
	go func() {
		err := j.run(w, renderer, earlier)
		w.account.adjust(-j.charged)
		if err != nil {
			w.fail(err) // so that no checkpoint passes what it left unwritten
		} else {
			w.pool.finished.Add(1)
			j.recycle()
		}
		<-earlier
		close(finished)
	}()
}

// awaitAdmission asks the state store which index a write may go to, and then takes a renderer.
// One job asks at a time, since the next mostly wants the same answers.
func (w *Writer) awaitAdmission(wanted *write) (*pipeline.Renderer, error) {
	w.asking <- struct{}{}
	_, err := wanted.stream.Route(w.ctx, &wanted.span)
	<-w.asking
	if err != nil {
		return nil, err
	}
	return w.pool.takeRenderer(w.ctx)
}

// Drain returns nil once all that came before is durable.
func (w *Writer) Drain() error {
	w.Send()
	<-w.finished
	return context.Cause(w.ctx)
}
