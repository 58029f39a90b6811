package record

import (
	"bytes"
	"iter"
)

// A journal entry's columns are its fields as NAME=value, in the journal's order. A name may repeat.
const (
	// Message is the field with an entry's text.
	Message = "MESSAGE"
	// Realtime is the field with its time, in microseconds since 1970.
	Realtime = "__REALTIME_TIMESTAMP"
	// Truncated is a field that Journal adds to an entry of which it has left something out.
	Truncated = "__TRUNCATED"

	// MaxValue is the most bytes that are kept of a field other than the message.
	MaxValue = 64 << 10
	// maxCustom is the room for the fields that a program has added. Those of journald, whose names
	// begin with an underscore, have as much again, so that a program's cannot crowd them out.
	maxCustom = 512 << 10
)

// Journal writes entries, a field at a time. Its zero value is ready.
type Journal struct {
	// Lines has the entries so far. Between two entries, the caller may take them and set it to Lines[:0].
	Lines []byte

	// These describe the entry that has not ended yet.
	fieldBytes                   int
	begun, hasMessage, truncated bool
}

// Field adds a field to the entry. The name has no equals sign. A caller that bounds its memory
// need read no more than MaxText+1 bytes of a value.
func (j *Journal) Field(name, value []byte) {
	limit, room := MaxValue, maxCustom
	isMessage := string(name) == Message && !j.hasMessage
	switch {
	case isMessage:
		limit = MaxText
	case len(name) > 0 && name[0] == '_':
		room *= 2
	}
	if !isMessage && (j.fieldBytes > room || len(name) > MaxValue) {
		j.truncated = true
		return
	}
	if len(value) > limit {
		value = value[:limit]
		j.truncated = true
	}
	before := len(j.Lines)
	j.Lines = append(appendEscaped(j.Lines, name), '=')
	j.Lines = append(appendEscaped(j.Lines, value), '\t')
	j.count(len(j.Lines)-before, isMessage)
}

// PlainFields does what Field would for the lines of NAME=value with which the text begins, at a fraction of the cost,
// and gives their length. It stops at a line that may need an escape or a cut, and at a name that begins with two underscores.
func (j *Journal) PlainFields(text []byte) (taken int) {
	text = text[:min(len(text), MaxValue)]
	for j.fieldBytes <= maxCustom {
		rest := text[taken:]
		line := rest[:plainSize(rest)]
		nameSize := bytes.IndexByte(line, '=')
		if nameSize < 0 || len(line) == len(rest) || rest[len(line)] != '\n' || string(rest[:2]) == "__" {
			break
		}
		j.Lines = append(append(j.Lines, line...), '\t')
		j.count(len(line)+1, string(line[:nameSize]) == Message && !j.hasMessage)
		taken += len(line) + 1
	}
	return taken
}

// count notes a column that has been added.
func (j *Journal) count(size int, isMessage bool) {
	j.begun = true
	if isMessage {
		j.hasMessage = true
	} else {
		j.fieldBytes += size
	}
}

// End ends the entry's line. An entry with no fields leaves none.
func (j *Journal) End() {
	switch {
	case j.truncated:
		j.Lines = append(j.Lines, Truncated+"=1\n"...)
	case j.begun:
		j.Lines[len(j.Lines)-1] = '\n'
	}
	*j = Journal{Lines: j.Lines}
}

// JournalFields gives the names and values of the entry in a line.
func JournalFields(line []byte) iter.Seq2[[]byte, Escaped] {
	return func(yield func([]byte, Escaped) bool) {
		for rest := line; len(rest) > 0; {
			var column []byte
			column, rest = cut(rest)
			if at := bytes.IndexByte(column, '='); at >= 0 && !yield(column[:at], column[at+1:]) {
				return
			}
		}
	}
}
