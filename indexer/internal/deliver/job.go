package deliver

import (
	"context"
	"math/bits"
	"slices"
	"sync"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/health"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
	"github.com/tailrace-logs/tailrace/proto/statepb"
)

// job is a run of one partition's results, carried out by one goroutine.
type job struct {
	writes  []write
	deletes []deletion
	letters []*statepb.DeadLetter
	changes *changes // nil while nothing is forwarded

	// inputBytes is what the job keeps of its records, and bodyBytes an estimate of its rendered body.
	inputBytes, bodyBytes int
	charged               int64 // to its writer's account

	// rendered is set only while the job runs, so that the bodies in use are few and stay in the processor's cache.
	*rendered
}

// rendered is the memory that a job renders its documents into.
type rendered struct {
	batch   output.Batch
	batched []*write // one for each operation in batch
	tally   health.Tally
}

type write struct {
	stream *pipeline.Stream
	span   regroup.Span
}

type deletion struct {
	stream  *pipeline.Stream
	address document.Address
}

var (
	jobs = sync.Pool{New: func() any { return new(job) }}
	// bodies are kept by the power of two of their expected size, so that a small job does not hold a large one.
	bodies [bits.UintSize + 1]sync.Pool
)

func (j *job) bodies() *sync.Pool { return &bodies[bits.Len(uint(j.bodyBytes))] }

func (j *job) charge(bodyBytes int) int64 { return int64(jobOverhead + j.inputBytes + bodyBytes) }

// takeBody gives the job a body of the size that it expects. Growing one by appends would
// allocate and copy it several times over.
func (j *job) takeBody() {
	j.rendered, _ = j.bodies().Get().(*rendered)
	if j.rendered == nil {
		j.rendered = new(rendered)
	}
	j.batch.Body = slices.Grow(j.batch.Body, j.bodyBytes)
}

// chargeBody charges the body's real size in place of the estimate. Escapes, added fields and errors can make a body many times its input.
func (j *job) chargeBody(w *Writer) {
	charge := j.charge(cap(j.batch.Body))
	w.account.adjust(charge - j.charged)
	j.charged = charge
}

// recycle returns the job and its body to their pools. The job must have run.
func (j *job) recycle() {
	j.batch.Reset()
	j.batched = j.batched[:0]
	j.bodies().Put(j.rendered)
	clear(j.writes)
	*j = job{writes: j.writes[:0]}
	jobs.Put(j)
}

// run renders and writes the documents, then forwards them, then makes the deletes, then stores the dead letters.
// It gives the renderer back to the pool. Deletes wait until earlier closes, so that they follow all earlier writes.
func (j *job) run(w *Writer, renderer *pipeline.Renderer, earlier <-chan struct{}) error {
	if err := j.render(w, renderer); err != nil {
		return err
	}
	if err := j.write(w); err != nil {
		return err
	}
	if err := j.changes.forward(w.ctx, w.producer); err != nil {
		return err
	}
	if len(j.deletes) > 0 {
		<-earlier
		if err := j.delete(w.ctx, w.pool); err != nil {
			return err
		}
	}
	if len(j.letters) == 0 {
		return nil
	}
	for _, letter := range j.letters {
		letter.Topic, letter.Partition = w.topic, w.partition
	}
	return w.pool.deadLetters.Put(w.ctx, j.letters)
}

// write sends the rendered documents. Those that do not fit the mapping are sent again with the keys at fault demoted, or else as raw text.
func (j *job) write(w *Writer) error {
	if len(j.batched) == 0 {
		return nil
	}
	ctx, p, first := w.ctx, w.pool, j.batched[0]
	refusals, err := p.sink.Write(ctx, first.stream.Schema, &j.batch)
	if err != nil {
		return err
	}
	j.changes.noteWritten(&j.batch)
	p.documents.Add(float64(len(j.batched) - len(refusals)))
	p.delay.Observe(time.Since(time.UnixMilli(first.span.ReadTime)).Seconds())
	j.countMisfits(p, refusals)
	refusals, err = j.demoteKeys(w, refusals)
	if err != nil || len(refusals) == 0 {
		return err
	}
	if err := j.renderMisfits(ctx, p, refusals); err != nil {
		return err
	}
	if len(j.batched) == 0 { // None of them may fit as raw text.
		return nil
	}
	j.chargeBody(w)
	refusals, err = p.sink.Write(ctx, first.stream.Schema, &j.batch)
	for _, refusal := range refusals {
		j.refuse(refusal, j.batched[refusal.Op], j.batch.Ops[refusal.Op].Index)
	}
	j.changes.noteRewritten(&j.batch, refusals)
	p.misfits.Add(float64(len(j.batched) - len(refusals)))
	return err
}

func (j *job) countMisfits(p *Pool, refusals []output.Refusal) {
	for _, refusal := range refusals {
		if w := j.batched[refusal.Op]; refusal.Misfit {
			j.tally.AddMisfit(w.stream, &w.span, refusal.Reason)
		}
	}
	p.Ledger.Take(&j.tally, time.Now())
}

// noWaiting is a context that has already ended. A parse with it fails where it would have to ask the state store.
var noWaiting = func() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}()

// render never keeps a renderer while it waits for the store, since other partitions need the cores.
func (j *job) render(writer *Writer, renderer *pipeline.Renderer) error {
	p := writer.pool
	j.takeBody()
	j.batch.Encoding = p.sink.Encoding()
	j.batch.Prefix = p.Prefix
	j.batch.Sender = writer.name
	failed := 0
	for i := range j.writes {
		w := &j.writes[i]
		index, err := renderer.Parse(noWaiting, w.stream, &w.span)
		for err != nil {
			j.chargeBody(writer)
			p.renderers <- renderer
			renderer, err = writer.awaitAdmission(w)
			if err != nil {
				return err
			}
			index, err = renderer.Parse(noWaiting, w.stream, &w.span)
		}
		j.tally.Add(renderer, &w.span)
		if index == "" {
			continue
		}
		j.add(renderer, renderer.AppendDocument)
		renderer.Parsed().LargeIntegers(j.batch.NoteLargeInteger)
		j.batched = append(j.batched, w)
		if j.changes != nil && !w.span.Unfinished {
			j.inputBytes += j.changes.choose(renderer, &j.batch)
		}
		if renderer.Parsed().Failure.Err != nil {
			failed++
		}
		if why := renderer.Diversion(); why != route.NotDiverted {
			p.diverted[why].Inc()
		}
	}
	j.chargeBody(writer)
	p.renderers <- renderer
	p.Ledger.Take(&j.tally, time.Now())
	p.failed.Add(float64(failed))
	p.dropped.Add(float64(len(j.writes) - len(j.batched)))
	return nil
}

// renderMisfits refills the batch with the refused documents that may fit as raw text, and sets aside the others.
func (j *job) renderMisfits(ctx context.Context, p *Pool, refusals []output.Refusal) error {
	renderer, err := p.takeRenderer(ctx)
	if err != nil {
		return err
	}
	defer func() { p.renderers <- renderer }()
	refused := j.batched
	j.batch.Reset()
	j.batched = nil
	if j.changes != nil { // The documents in the body are yet to be forwarded.
		j.inputBytes += cap(j.batch.Body)
		j.batch.Body = nil
	}
	for _, refusal := range refusals {
		w := refused[refusal.Op]
		index, err := renderer.Parse(ctx, w.stream, &w.span)
		if err != nil {
			return err
		}
		if refusal.Misfit {
			j.add(renderer, func(dst []byte) []byte { return renderer.AppendMisfit(dst, refusal.Reason) })
			j.batched = append(j.batched, w)
		} else {
			j.refuse(refusal, w, index)
		}
	}
	return nil
}

func (j *job) delete(ctx context.Context, p *Pool) error {
	if err := ctx.Err(); err != nil { // the earlier writes may not have been made
		return err
	}
	j.batch.Reset()
	for i := range j.deletes {
		j.batch.Delete(&j.deletes[i].address)
	}
	refusals, err := p.sink.Write(ctx, j.deletes[0].stream.Schema, &j.batch)
	for _, refusal := range refusals {
		d := j.deletes[refusal.Op]
		document := j.refuse(refusal, &write{d.stream, regroup.Span{Offset: d.address.Offset}}, d.address.Index)
		document.Version = d.address.Version
		document.Delete = true
	}
	p.deletes.Add(float64(len(j.deletes) - len(refusals)))
	return err
}

// refuse adds a dead letter for a refused operation, and gives the document in it.
func (j *job) refuse(refusal output.Refusal, w *write, index string) *statepb.Document {
	document := &statepb.Document{Stream: w.stream.ID[:], Origin: w.stream.Origin, Span: w.span.Proto(), Index: index, Version: w.span.Version()}
	j.letters = append(j.letters, &statepb.DeadLetter{Reason: refusal.Reason, Content: &statepb.DeadLetter_Document{Document: document}})
	return document
}

// add puts the event that the renderer has just parsed into the batch.
func (j *job) add(renderer *pipeline.Renderer, appendDocument func([]byte) []byte) {
	j.batch.ReadTime = renderer.Event().ReadTime.UnixMilli()
	j.batch.Author = &renderer.Stream().Author
	j.batch.Write(renderer.Address(), appendDocument)
}
