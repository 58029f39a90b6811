package audit

import (
	"bytes"
	"fmt"
	"strings"
	"sync"

	"github.com/cespare/xxhash/v2"
)

// Records audits inputs that are not files. They have no offsets that a sender knows, so an event is known by its
// host and its first line, which no other event may share. The zero value has no events.
type Records struct {
	// mu lets several senders call Add.
	mu      sync.Mutex
	runs    [][]record
	byStart map[uint64]place
	// mayBeCut counts the runs that may have ended inside a message.
	mayBeCut int
}

type record struct {
	hash   uint64
	length uint32
	// certain says that the agent is known to have taken it in.
	certain bool
}

type place struct{ run, event int }

// outcome is what the documents hold of a record.
type outcome struct {
	whole int
	// wrong describes a document that begins as the event does, and differs. If it is shorter, short is set.
	wrong string
	short bool
}

// Add notes events that were sent in this order on one connection. The agent is known to have taken in the first so many.
// Of the rest it may have taken in any beginning, which can end inside an event, but it may leave no gap.
func (a *Records) Add(host string, events []string, certain int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.byStart == nil {
		a.byStart = map[uint64]place{}
	}
	run := make([]record, len(events))
	for i, text := range events {
		run[i] = record{hash: xxhash.Sum64String(text), length: uint32(len(text)), certain: i < certain}
		a.byStart[startOf(host, text)] = place{len(a.runs), i}
	}
	a.runs = append(a.runs, run)
	if certain < len(events) {
		a.mayBeCut++
	}
}

func startOf(host, text string) uint64 {
	line, _, _ := strings.Cut(text, "\n")
	return xxhash.Sum64String(host + "\x00" + line)
}

// Check holds the documents to the events. The result counts the events that the agent took in, and excused the rest.
func (a *Records) Check(documents func(yield func(Document) bool)) (result Result, excused int) {
	outcomes := make([][]outcome, len(a.runs))
	for i, run := range a.runs {
		outcomes[i] = make([]outcome, len(run))
	}
	cut := 0
	for d := range documents {
		result.Documents++
		fields, err := d.Decode()
		at, known := a.byStart[startOf(fields.Host.Name, fields.Message)]
		about := func() string { return fmt.Sprintf("%s/%s: %.500s", d.Index, d.ID, d.Source) }
		switch {
		case err == nil && known:
			outcomes[at.run][at.event].note(a.runs[at.run][at.event], fields.Message, about)
		case bytes.Contains(d.Source, []byte(`"flags":"truncated"`)) && cut < a.mayBeCut:
			cut++
		default:
			result.fault(&result.Foreign, "foreign: %s", about())
		}
	}
	for i, run := range a.runs {
		excused += len(run) - result.countRun(i, run, outcomes[i])
	}
	return result, excused
}

func (o *outcome) note(r record, message string, about func() string) {
	if xxhash.Sum64String(message) == r.hash {
		o.whole++
		return
	}
	o.wrong = about()
	o.short = len(message) < int(r.length)
}

// countRun gives how many of a run's events the agent took in: up to the last that is certain, or of which there is a trace.
func (r *Result) countRun(number int, run []record, outcomes []outcome) (taken int) {
	for i, o := range outcomes {
		if run[i].certain || o != (outcome{}) {
			taken = i + 1
		}
	}
	r.Events += taken
	for i, o := range outcomes[:taken] {
		switch {
		case o.short && o.whole == 0 && i == taken-1 && !run[i].certain:
		case o.short:
			r.fault(&r.Split, "split: %s", o.wrong)
		case o.wrong != "":
			r.fault(&r.Altered, "altered: %s", o.wrong)
		case o.whole == 0:
			r.fault(&r.Lost, "lost: event %d of %d in run %d", i, len(run), number)
		}
		for range o.whole - 1 {
			r.fault(&r.Doubled, "doubled: event %d of %d in run %d", i, len(run), number)
		}
	}
	return taken
}
