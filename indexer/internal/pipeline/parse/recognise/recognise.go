// Package recognise knows where the records and the traces of usual logs begin, and reads the time and the level in a
// record's header, without being told the format.
//
// Read judges one line. It scans the header as tokens (scanner.go, stamp.go, level.go), and then tries the few layouts
// that only make sense as a whole (layouts.go). Starts and the functions beside it in bounds.go say where events end,
// with the lines of each language's traces from traces.go. The tables are written as templates (template.go).
//
// Nothing is learnt from one line for the next, so a reader that starts in the middle of a file agrees with one that read
// all of it. The functions allocate nothing, and take linear time at most.
package recognise

import "bytes"

// Kind is what a line begins.
type Kind uint8

const (
	// Plain is a line that begins nothing known.
	Plain Kind = iota
	// Text is a record with a time or a level before its message, which may have further lines.
	Text
	// Crash is what a runtime prints as it gives up.
	Crash
	// Access is a web server's or a proxy's line for one request.
	Access
	// JSON is an object.
	JSON
	// Logfmt is key=value pairs.
	Logfmt
)

func (k Kind) String() string {
	return [...]string{"plain text", "a text record", "a crash", "an access line", "a JSON record", "a logfmt record"}[k]
}

// Header is what a line's start shows. Its slices are parts of the line.
type Header struct {
	Kind Kind
	// Preset names the preset that is likely to read the whole record, or is "".
	Preset string
	Stamp  Stamp
	// Level is as the line has it, or nil. JSON and logfmt records have theirs under a key, which is not looked for here.
	Level []byte

	// sequel says that the line repeats the header of the record before it, and adds to that record.
	sequel bool
}

// maxHeader is how far into a line its header is looked for.
const maxHeader = 512

// Read judges a line that has no colours.
func Read(line []byte) Header {
	var s scanner
	s.read(line)
	if s.Kind == Text && s.Preset == "" {
		s.Preset = presetOf(s.line, s.afterStamp)
		if s.Level == nil {
			s.Level = lateLevels.level(s.afterStamp)
		}
		s.tryW3C()
	}
	return s.Header
}

// ReadEvent is Read for all of an event. It takes the level from the second line if java.util.logging has put it there.
func (h *Header) ReadEvent(text []byte) {
	// Headers are short, so there is no need to find the end of a long line.
	first, rest, more := bytes.Cut(text[:min(len(text), 2*maxHeader)], []byte("\n"))
	*h = Read(first)
	if more && h.Level == nil && h.Kind == Text && isSecondLine(rest, first) {
		h.Level, _ = takeLevel(levelWord, rest)
	}
}

// glance is Read for a caller that needs only the kind, and whether there is a stamp. It stops as soon as it knows.
func glance(line []byte) Header {
	s := scanner{brief: true}
	s.read(line)
	return s.Header
}
