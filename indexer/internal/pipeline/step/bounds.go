package step

import (
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/recognise"
)

// bounds is what the steps know of where events begin.
type bounds struct {
	starts []func(line []byte) bool
	// exceptions find the lines that pass one of starts, and yet belong to the event before them.
	exceptions []func(line []byte, previous func() []byte) bool
	// anyFormat says that an auto step reads the lines that starts do not take.
	anyFormat bool
	// severalLines says that a layout writes a header of several lines, of which the later may look like records.
	severalLines bool
}

// ImplyStarts says whether the steps know where events begin. If not, each line is one.
func (s *bounds) ImplyStarts() bool { return s.anyFormat || len(s.starts) > 0 }

// Starts says whether a line begins an event.
func (s *bounds) Starts(line []byte, previous func() []byte, open recognise.Open) bool {
	for _, continues := range s.exceptions {
		if continues(line, previous) {
			return false
		}
	}
	switch {
	case s.startsEvent(line):
		return true
	case s.severalLines:
		return false
	case s.anyFormat:
		return recognise.Starts(line, previous, open)
	}
	return recognise.Interrupts(line, previous, open)
}

func (s *bounds) startsEvent(line []byte) bool {
	for _, starts := range s.starts { // slices.ContainsFunc would allocate for each line
		if starts(line) {
			return true
		}
	}
	return false
}

// parses is reads for a step that takes text apart. starts recognise the first line of an event in the step's
// format, and give the pipeline its default for multiline. With none, each line is an event.
func (b *builder) parses(name string, starts ...func([]byte) bool) error {
	if err := b.reads(name); err != nil || b.parsed || b.current.input != document.Message {
		return err
	}
	b.parsed = b.current.when == nil || len(starts) == 0
	b.steps.starts = append(b.steps.starts, starts...)
	if len(starts) == 0 {
		b.steps.bounds = bounds{}
	}
	return nil
}

// recognises is parses for the auto step, which knows the first lines of any format.
func (b *builder) recognises() error {
	if !b.parsed {
		b.parsed = b.current.when == nil
		b.steps.anyFormat = true
	}
	return b.reads("")
}
