package regroup

import (
	"bytes"

	"github.com/tailrace-logs/tailrace/internal/format/record"
)

// Envelope reads a stream each of whose lines is a record with some writer's text inside, such as a journal entry.
// Its methods must be pure, and may be called concurrently.
type Envelope interface {
	// Name is stored with the open documents.
	Name() string
	// Unwrap fills in all of r. It takes a line of another kind for its own text.
	Unwrap(line []byte, r *Record)
}

// Record is what an Envelope finds in a line. Its slices are valid until it is filled again.
type Record struct {
	// Writer tells apart those whose lines must not mix. If Vague, it is only how the writer's name begins.
	Writer []byte
	Vague  bool
	// Text has no line end after it. Partial says that it goes on in the writer's next record.
	Text    []byte
	Partial bool
	// Time is when the record was made, in milliseconds since 1970. It is 0 for a line that is no whole record.
	Time int64
	// Buffer is the Envelope's to use.
	Buffer []byte
}

// wrapped says whether lines hold their text inside something else: a container's pieces, or records.
func (f Format) wrapped() bool { return f.Envelope != nil || f.container() }

// longestLine is the size at which a line is cut. A record is never cut, since only its beginning says whose it is.
func (f Format) longestLine() int {
	if f.Envelope != nil {
		return max(f.MaxEventSize, record.MaxLine)
	}
	return f.MaxEventSize
}

// unwrap reads the first of some wrapped lines. A container's stdout and stderr are its two writers.
func (d *Decoder) unwrap(format Format, raw []byte) *Record {
	line, r := firstOf(raw), &d.record
	if format.Envelope != nil {
		format.Envelope.Unwrap(line, r)
		if r.Time == 0 { // What is left of a record must not take anyone's next lines.
			r.Writer, r.Vague = r.Writer[:0], false
		}
		return r
	}
	p := d.piece(line)
	r.Writer = append(r.Writer[:0], "stdout"...)
	if p.stream == "stderr" {
		r.Writer = append(r.Writer[:0], p.stream...)
	}
	r.Text, r.Partial = p.content, p.partial
	return r
}

// Writer names whose lines begin with raw. It is "" in a plain file.
func (d *Decoder) Writer(format Format, raw []byte) string {
	if !format.wrapped() {
		return ""
	}
	return string(d.unwrap(format, raw).Writer)
}

// firstOf gives the first line of bytes in which LF ends lines.
func firstOf(raw []byte) []byte {
	if end := bytes.IndexByte(raw, '\n'); end >= 0 {
		return raw[:end+1]
	}
	return raw
}

// joinRecords joins texts before they are decoded, since a long line may have been cut inside a character.
func (d *Decoder) joinRecords(format Format, raw []byte) []byte {
	d.joined = d.joined[:0]
	for line := range bytes.Lines(raw) {
		format.Envelope.Unwrap(line, &d.record)
		d.joined = append(d.joined, d.record.Text...)
		if !d.record.Partial {
			d.joined = append(d.joined, '\n')
		}
	}
	return d.joined
}
