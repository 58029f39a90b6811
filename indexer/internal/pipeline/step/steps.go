// Package step compiles and runs the steps that turn an event's text into fields.
package step

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/condition"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/redact"
)

// action is a step's work on one event. input is the value of the field that it reads, if any.
type action func(e *Event, input []byte) error

type step struct {
	name      string
	when      *condition.Condition
	input     document.Field // Root for none
	required  bool           // an event without the input has failed, instead of needing no work
	dependent bool           // it depends on a table that can change
	run       action
	skip      int // how many of the following steps are passed over if the condition does not hold
}

// Steps is one pipeline's steps. It is safe for concurrent use.
type Steps struct {
	list       []step
	redactions []step // They run after the others, once the message is final.
	timed      int    // how many steps of list must run before the time is final
	redactors  []*redact.Redactor
	ownTime    bool // a timestamp step runs on every event
	bounds
	// IsHeader is set if a step takes its columns from a line of the file. first says that the line begins it.
	IsHeader func(line []byte, first bool) bool
}

// Redacts says whether a step removes secrets.
func (s *Steps) Redacts() bool { return len(s.redactions) > 0 }

// Run says whether the event is kept. One on which a step failed has its whole text as its message.
func (s *Steps) Run(e *Event) bool { return s.run(e, false) }

// RunAll goes on past a step that would drop the event.
func (s *Steps) RunAll(e *Event) { s.run(e, true) }

func (s *Steps) run(e *Event, all bool) bool {
	e.begin(s)
	s.flagMisreading(e)
	for i := 0; i < len(s.list) && (all || !e.dropped); i++ {
		i += s.list[i].apply(e)
	}
	if e.Unsure {
		e.Set(document.Message, document.Text, e.Text)
	}
	if e.Failure.Err != nil { // A later step may have overwritten the error.
		e.flagFailure()
	}
	return !e.dropped
}

const tooManyFields = "the event has more than %s keys and array elements, so only the fields that rules name are kept; "

var (
	errTooManyFields   = fmt.Errorf(tooManyFields+"its whole text is in message", humanize.Comma(document.MaxContent))
	errTooManyToRedact = fmt.Errorf(tooManyFields+"message has those that were read and redacted, and Kafka the rest", humanize.Comma(document.MaxContent))
)

// Finish redacts an event, and has route choose its index. An event with too many fields is then flagged,
// and keeps only its whole text and the fields that rules name. That comes last so that the limit changes neither
// whether nor where the event is indexed: a write under another limit replaces this one, instead of doubling it.
func (s *Steps) Finish(e *Event, route func()) {
	s.Redact(e)
	route()
	if e.content.Overflowed() {
		s.keepOnlyText(e)
	}
	if e.Failure.Err != nil {
		e.markFailure()
	}
}

func (s *Steps) keepOnlyText(e *Event) {
	whole, cause := e.Text, errTooManyFields
	if s.Redacts() {
		// A secret that only its key gives away is found among fields, and not in text.
		e.Remove(document.Timestamp) // It has no value until the document is written.
		whole = e.AppendJSON(nil)
		cause = errTooManyToRedact
	}
	e.Set(document.Message, document.Text, whole)
	e.RemoveUnnamed()
	e.Failure = Failure{Step: "field limit", Err: cause, Input: e.Text}
	flag := []byte(e.Failure.String())
	if other, has := e.Value(document.ErrorMessage); has {
		flag = slices.Concat(flag, []byte("; "), other)
	}
	e.Set(document.ErrorMessage, document.Text, flag)
}

// FindTime runs only as many steps as it takes to know the event's time.
func (s *Steps) FindTime(e *Event) {
	e.begin(s)
	for i := 0; i < s.timed; i++ {
		i += s.list[i].apply(e)
	}
}

// Redact must come after every other change to the event.
func (s *Steps) Redact(e *Event) {
	for i := range s.redactions {
		s.redactions[i].apply(e)
	}
}

var errNoInput = errors.New("the event has no value in the step's field")

func (s *step) apply(e *Event) (skip int) {
	if s.when != nil && !s.when.Holds(e.Text, &e.Document) {
		return s.skip
	}
	var err error
	input, present := e.Value(s.input)
	if present || s.input == document.Root {
		err = s.run(e, input)
	} else if s.required {
		err = errNoInput
	}
	if err == nil {
		return 0
	}
	// A table may differ on a replay, so a failure that depends on one must not decide whether the event is kept.
	// Nor must a guess at the columns, since a reader that has seen the header mostly agrees with it.
	e.Unsure = e.Unsure || !s.dependent && !errors.Is(err, errGuessedColumns)
	if e.Failure.Err == nil {
		e.Failure = Failure{Step: s.name, Err: err, Input: input}
	}
	e.flagFailure()
	return 0
}
