package health

import (
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
)

// misfitStep is what a sample of a misfit has for its step.
const misfitStep = "mapping"

// Tally counts one goroutine's events with no lock, and once it has grown, with no allocation. Its zero value is ready.
type Tally struct {
	runs   []run
	faults []fault
}

// run is consecutive events of one stream. Its faults are those from firstFault up to the next run's.
type run struct {
	stream *pipeline.Stream
	Counts
	firstFault int
}

// fault is the events of a run that went wrong in one step.
type fault struct {
	step  string
	count uint64
	// spans are the first of them, and refusals the engine's reasons if they are misfits.
	spans    [maxSamples]*regroup.Span
	refusals [maxSamples]string
}

// Add counts the span that the renderer has just parsed. The span must last until a ledger takes the tally.
func (t *Tally) Add(r *pipeline.Renderer, span *regroup.Span) {
	if r.Blank() || !isCounted(span) {
		return
	}
	run, e := t.runOf(r.Stream()), r.Parsed()
	run.Events++
	if r.Address().Index == "" {
		run.Dropped++
		return
	}
	if e.Time.Equal(e.ReadTime) {
		run.Untimed++
	}
	if e.Failure.Err != nil {
		run.Failed++
		t.note(run, e.Failure.Step, span, "")
	}
}

// AddMisfit counts an event whose fields the engine has refused.
func (t *Tally) AddMisfit(stream *pipeline.Stream, span *regroup.Span, refusal string) {
	if isCounted(span) {
		run := t.runOf(stream)
		run.Misfits++
		t.note(run, misfitStep, span, refusal)
	}
}

// isCounted leaves out half a line, which may fail only because the rest has not come, and the later parts of a large event.
func isCounted(span *regroup.Span) bool { return !span.Unfinished && span.Part == 0 }

func (t *Tally) runOf(stream *pipeline.Stream) *run {
	if len(t.runs) == 0 || t.runs[len(t.runs)-1].stream != stream {
		t.runs = append(t.runs, run{stream: stream, firstFault: len(t.faults)})
	}
	return &t.runs[len(t.runs)-1]
}

func (t *Tally) note(last *run, step string, span *regroup.Span, refusal string) {
	at := last.firstFault
	for at < len(t.faults) && t.faults[at].step != step {
		at++
	}
	if at == len(t.faults) {
		t.faults = append(t.faults, fault{step: step})
	}
	f := &t.faults[at]
	if f.count < maxSamples {
		f.spans[f.count], f.refusals[f.count] = span, refusal
	}
	f.count++
}

func (t *Tally) faultsOf(run int) []fault {
	if run+1 < len(t.runs) {
		return t.faults[t.runs[run].firstFault:t.runs[run+1].firstFault]
	}
	return t.faults[t.runs[run].firstFault:]
}

func (t *Tally) reset() {
	clear(t.runs)
	clear(t.faults)
	t.runs, t.faults = t.runs[:0], t.faults[:0]
}
