package deliver

import (
	"context"

	"github.com/tailrace-logs/tailrace/indexer/internal/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
	"github.com/tailrace-logs/tailrace/indexer/internal/render"
	"github.com/tailrace-logs/tailrace/proto/statepb"
)

const (
	// jobBytes is small enough that one chunk keeps two cores busy.
	jobBytes = 1 << 20
	// documentOverhead is about what a document takes beside its text and origin.
	documentOverhead = 500
)

// Writer gathers one partition's results into jobs, which run in parallel.
// Its methods block while the budget is spent, and belong to one goroutine.
type Writer struct {
	pool      *Pool
	ctx       context.Context //nolint:containedctx // ends the writer and its jobs
	fail      context.CancelCauseFunc
	topic     string
	partition int32

	gathering *job            // nil while there is nothing, so that an idle partition holds no memory
	finished  <-chan struct{} // closes when every job sent so far has ended
}

// NewWriter makes a writer that does nothing more once ctx has ended, or a job has failed.
func (p *Pool) NewWriter(ctx context.Context, topic string, partition int32) *Writer {
	none := make(chan struct{})
	close(none)
	ctx, fail := context.WithCancelCause(ctx)
	return &Writer{pool: p, ctx: ctx, fail: fail, topic: topic, partition: partition, finished: none}
}

// Write takes a document. Those between two drains must share their rules.
func (w *Writer) Write(stream *render.Stream, span *regroup.Span) {
	j := w.job()
	j.writes = append(j.writes, write{stream, *span})
	w.grow(2*len(span.Raw) + len(stream.Origin) + documentOverhead)
}

// Delete takes a delete, which waits for every earlier write.
func (w *Writer) Delete(stream *render.Stream, address output.Address) {
	j := w.job()
	j.deletes = append(j.deletes, deletion{stream, address})
	w.grow(documentOverhead)
}

// SetAside takes a dead letter.
func (w *Writer) SetAside(letter *statepb.DeadLetter) {
	j := w.job()
	j.letters = append(j.letters, letter)
	w.grow(2*letter.SizeVT() + documentOverhead)
}

func (w *Writer) job() *job {
	if w.gathering == nil {
		w.gathering = jobs.Get().(*job)
	}
	return w.gathering
}

func (w *Writer) grow(bytes int) {
	if w.gathering.size += int64(bytes); w.gathering.size >= jobBytes {
		w.Send()
	}
}

// Send starts the job that has been gathered.
func (w *Writer) Send() {
	j := w.gathering
	if w.gathering = nil; j == nil {
		return
	}
	charge := min(j.size, w.pool.limit)
	if w.pool.budget.Acquire(w.ctx, charge) != nil {
		return
	}
	earlier, finished := w.finished, make(chan struct{})
	w.finished = finished
	go func() {
		if err := j.run(w, earlier); err != nil {
			w.fail(err) // so that no checkpoint passes what it left unwritten
		} else {
			w.pool.finished.Add(1)
			j.recycle()
		}
		w.pool.budget.Release(charge)
		<-earlier
		close(finished)
	}()
}

// Drain returns nil once all that came before is durable.
func (w *Writer) Drain() error {
	w.Send()
	<-w.finished
	return context.Cause(w.ctx)
}
