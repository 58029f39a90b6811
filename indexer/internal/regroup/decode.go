package regroup

import (
	"bytes"
	"cmp"
	"time"

	"github.com/tailrace-logs/tailrace/internal/format/charset"
)

// Decoder turns spans into events. It holds scratch space, and its zero value is ready.
type Decoder struct {
	event                    Event
	charset                  charset.Decoder
	record                   Record
	firstPiece, lastPiece    containerPiece
	content, joined, unixEOL []byte
}

// Decode gives the span's event, valid until the next call, or nil if it is blank and no record.
func (d *Decoder) Decode(format Format, span *Span) *Event {
	text := d.text(format, span.Raw)
	if blank(text) && format.Envelope == nil {
		return nil
	}
	d.event = Event{
		Text: text, Offset: span.Offset, ReadTime: time.UnixMilli(span.ReadTime).UTC(),
		Part: int(span.Part), Head: span.Head, Key: span.Key, Members: int(span.Members), Header: span.Header,
	}
	if format.Envelope != nil {
		d.event.Record = firstOf(span.Raw)
		return &d.event
	}
	d.event.OnlyCR = span.Raw[len(span.Raw)-1] != '\n' && bytes.IndexByte(text, '\r') >= 0 && format.Charset.FirstLineEnd(span.Raw) == 0
	d.event.HasNULs = !format.container() && hasMeaningfulNULs(text, span.Raw[len(span.Raw)-1] == '\n')
	if format.container() {
		p := &d.firstPiece
		d.event.ContainerStream = p.stream
		d.event.ContainerAttrs = p.attrs
		d.event.ContainerTime, _ = time.Parse(time.RFC3339Nano, string(p.time)) // zero if there is none
	}
	return &d.event
}

// hasMeaningfulNULs tells the NULs of UTF-16, and those that end records, from a run
// that a crash has left, and from a single one inside a whole line.
func hasMeaningfulNULs(text []byte, whole bool) bool {
	at := bytes.IndexByte(text, 0)
	if at < 0 {
		return false
	}
	rest := text[at+1:]
	next := bytes.IndexByte(rest, 0)
	return next > 0 || next < 0 && (at == 0 || len(rest) == 0 || !whole)
}

func (d *Decoder) text(format Format, raw []byte) []byte {
	if format.container() {
		raw = d.joinPieces(raw)
	} else if format.Envelope != nil {
		raw = d.joinRecords(format, raw)
	}
	return d.decode(format, raw)
}

// decode takes bytes that are no longer wrapped.
func (d *Decoder) decode(format Format, raw []byte) []byte {
	text := bytes.TrimPrefix(d.charset.Decode(format.Charset, raw), []byte("\ufeff"))
	text = trimLineEnds(text)
	if bytes.IndexByte(text, '\r') < 0 {
		return text
	}
	d.unixEOL = d.unixEOL[:0]
	for line := range bytes.Lines(text) {
		d.unixEOL = append(append(d.unixEOL, trimLineEnds(line)...), '\n')
	}
	return d.unixEOL[:len(d.unixEOL)-1]
}

// firstLine implements Open.
func (d *Decoder) firstLine(format Format, raw []byte) (first []byte, lines int) {
	end := format.Charset.FirstLineEnd(raw)
	for rest := raw; len(rest) > 0 && lines < MostLines; lines++ {
		rest = rest[cmp.Or(format.Charset.FirstLineEnd(rest), len(rest)):]
	}
	line := raw[:cmp.Or(end, len(raw))]
	if !format.wrapped() { // A piece or a record must stay whole to be decoded, and is short as a rule.
		line = line[:min(len(line), headSize)]
	}
	return d.text(format, line), lines
}

// lastLine gives the whole of a line that a container's runtime or journald has cut into pieces.
func (d *Decoder) lastLine(format Format, raw []byte) []byte {
	lineBefore := func(end int) int { return format.Charset.LastLineEnd(raw[:max(0, end-format.Charset.Unit())]) }
	start := lineBefore(len(raw))
	for format.wrapped() && start > 0 {
		earlier := lineBefore(start)
		if !d.unwrap(format, raw[earlier:start]).Partial {
			break
		}
		start = earlier
	}
	return d.text(format, raw[start:])
}

func trimLineEnds(text []byte) []byte {
	n := len(text)
	for n > 0 && (text[n-1] == '\n' || text[n-1] == '\r') {
		n--
	}
	return text[:n]
}

func blank(text []byte) bool {
	for _, c := range text {
		if c != ' ' && c != '\t' && c != '\n' {
			return false
		}
	}
	return true
}
