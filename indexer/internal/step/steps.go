// Package step compiles and runs the steps that turn an event's text into fields.
package step

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"

	"github.com/tailrace-logs/tailrace/indexer/internal/condition"
	"github.com/tailrace-logs/tailrace/indexer/internal/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/redact"
	"github.com/tailrace-logs/tailrace/internal/config"
)

// action is a step's work on one event. input is the value of the field that it reads, if any.
type action func(e *Event, input []byte) error

type step struct {
	name      string
	when      *condition.Condition
	input     document.Field // Root for none
	required  bool           // an event without the input has failed, instead of needing no work
	dependent bool           // on a table that can change
	run       action
}

// Steps is one pipeline's steps. It is safe for concurrent use.
type Steps struct {
	list, last []step // last run once the message is final
	timed      int    // no step from here on sets the time
	redactors  []*redact.Redactor
	ownTime    bool // a timestamp step runs on every event
	starts     []func(line []byte) bool
}

// builder compiles one pipeline's steps, in order.
type builder struct {
	*Fields
	Env
	steps   Steps
	current step
	parsed  bool // the message is no longer the event's own text
}

// Compile adds to fields those that the steps fill.
func Compile(configs []Config, fields *Fields, env Env) (*Steps, error) {
	b := &builder{Fields: fields, Env: env}
	for i := range configs {
		// Later steps would only add complaints about the fields that this one lacks.
		if err := b.add(&configs[i], i+1); err != nil {
			return nil, config.At(err, i)
		}
	}
	return &b.steps, nil
}

func (b *builder) add(c *Config, number int) error {
	kind, spec, err := c.only()
	if err != nil {
		return err
	}
	b.current, b.readsChanging = step{name: fmt.Sprintf("step %d (%s)", number, cmp.Or(string(c.Preset), kind))}, false
	if b.current.when, err = condition.Compile(c.If, b.Read); err != nil {
		return config.At(err, "if")
	}
	if b.current.run, err = spec.compile(b); err != nil {
		return config.At(err, kind)
	}
	// Failing keeps an event that a filter would drop, so no table may decide it.
	if b.current.dependent = b.readsChanging; b.readsChanging {
		b.touch("error.message")
	}
	if b.current.run != nil {
		b.steps.list = append(b.steps.list, b.current)
	}
	return nil
}

// reads names the step's input, which is the message by default.
func (b *builder) reads(name string) (err error) {
	if b.current.input = document.Message; name != "" {
		b.current.input, err = b.Read(name)
	}
	return config.At(err, "field")
}

// parses is reads for a step that takes text apart. starts tell the first lines
// of its format; without any, each line may be an event.
func (b *builder) parses(name string, starts ...func([]byte) bool) error {
	if err := b.reads(name); err != nil || b.parsed || b.current.input != document.Message {
		return err
	}
	b.parsed = b.current.when == nil || len(starts) == 0
	if b.steps.starts = append(b.steps.starts, starts...); len(starts) == 0 {
		b.steps.starts = nil
	}
	return nil
}

// usesTable says that what the step writes may differ on a replay.
func (b *builder) usesTable() { b.readsChanging = true }

func (b *builder) setsTime() error {
	if b.steps.timed = len(b.steps.list) + 1; b.readsChanging {
		return errors.New("the time names the index, so it cannot depend on a table that can change")
	}
	return nil
}

// Starts tells an event's first line by the steps' layouts. It is nil if they cannot.
func (s *Steps) Starts() func(line []byte, previous func() []byte) bool {
	if len(s.starts) == 0 {
		return nil
	}
	return func(line []byte, _ func() []byte) bool { return s.startsEvent(line) }
}

func (s *Steps) startsEvent(line []byte) bool {
	for _, starts := range s.starts { // slices.ContainsFunc would allocate for each line
		if starts(line) {
			return true
		}
	}
	return false
}

// Redacts says whether a step removes secrets.
func (s *Steps) Redacts() bool { return len(s.last) > 0 }

// Run says whether the event is kept. One on which a step failed has its whole text as its message.
func (s *Steps) Run(e *Event) bool { return s.run(e, false) }

// RunAll goes on past a step that would drop the event.
func (s *Steps) RunAll(e *Event) { s.run(e, true) }

func (s *Steps) run(e *Event, all bool) bool {
	e.steps, e.Failure.Err, e.Unsure, e.dropped = s, nil, false, false
	if e.OnlyCR || s.hidesEventAfterCR(e.Text) {
		e.Unsure, e.Failure = true, Failure{Step: "line ends", Err: errBareCR, Input: e.Text}
	}
	for i := 0; i < len(s.list) && (all || !e.dropped); i++ {
		s.list[i].apply(e)
	}
	if e.Unsure {
		e.Set(document.Message, document.Text, e.Text)
	}
	if e.Failure.Err != nil { // again, since a later step may have changed it
		e.Set(document.ErrorMessage, document.Text, []byte(e.Failure.String()))
	}
	return !e.dropped
}

var errBareCR = errors.New("a CR without LF ends no line, so this is several events; have the program write LF or CRLF")

// hidesEventAfterCR tells a file with CR line ends from a message that holds a CR, as a progress bar does.
func (s *Steps) hidesEventAfterCR(text []byte) bool {
	for len(s.starts) > 0 {
		at := bytes.IndexByte(text, '\r')
		if at < 0 {
			break
		}
		text = text[at+1:]
		line := text
		if end := bytes.IndexAny(text, "\r\n"); end >= 0 {
			line = text[:end]
		}
		if s.startsEvent(line) {
			return true
		}
	}
	return false
}

// FindTime runs only as many steps as it takes to know the event's time.
func (s *Steps) FindTime(e *Event) {
	e.steps, e.Failure.Err = s, nil
	for i := range s.timed {
		s.list[i].apply(e)
	}
}

// Redact must come after every other change to the event.
func (s *Steps) Redact(e *Event) {
	for i := range s.last {
		s.last[i].apply(e)
	}
}

var errNoInput = errors.New("the event has no value in the step's field")

func (s *step) apply(e *Event) {
	if s.when != nil && !s.when.Holds(e.Text, &e.Document) {
		return
	}
	var err error
	input, present := e.Value(s.input)
	if present || s.input == document.Root {
		err = s.run(e, input)
	} else if s.required {
		err = errNoInput
	}
	if err == nil {
		return
	}
	if e.Unsure = e.Unsure || !s.dependent; e.Failure.Err == nil {
		e.Failure = Failure{Step: s.name, Err: err, Input: input}
		e.Set(document.ErrorMessage, document.Text, []byte(e.Failure.String()))
	}
}
