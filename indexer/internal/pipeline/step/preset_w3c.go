package step

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/timestamp"
)

// w3cLog reads the W3C extended format, which IIS and CloudFront write. A #Fields line names the columns of the lines after it.
type w3cLog struct {
	// Columns gives the field for each column that has a usual one. Others go under w3c.
	Columns map[string]string
}

var extendedLog = &w3cLog{Columns: map[string]string{
	"c-ip": "source.address:address", "c-port": "source.port:long", "s-ip": "destination.address:address", "s-port": "destination.port:long",
	"cs-username": "user.name", "cs-method": "http.request.method", "cs-version": "http.version", "cs-protocol": "url.scheme",
	"cs-host": "url.domain", "cs(host)": "url.domain", "cs-uri": "url.original", "cs-uri-stem": "url.path", "cs-uri-query": "url.query",
	"sc-status": "http.response.status_code:long", "sc-bytes": "http.response.bytes:long", "cs-bytes": "http.request.bytes:long",
	"cs(referer)": "http.request.referrer", "cs(user-agent)": "user_agent.original", "x-forwarded-for": "http.request.forwarded_for",
}}

const w3cFields = "#Fields:"

var (
	errNoFields     = errors.New("no #Fields line comes before this one, so its columns are not known")
	errMissedFields = errors.New("reading began after the #Fields line, so the columns are not known; rewind the file on its agent, or replay from its start")
)

// w3c is a compiled w3cLog.
type w3c struct {
	known  map[string]capture
	others document.Field
}

func (c *w3cLog) compile(b *builder) (action, error) {
	w := &w3c{known: map[string]capture{}}
	errs := []error{b.parses(""), b.setsTime()}
	for _, column := range sortedKeys(c.Columns) {
		field, err := b.capture(c.Columns[column], nil)
		w.known[column] = field
		errs = append(errs, err)
	}
	w.known["cs(user-agent)"] = withSpaces(w.known["cs(user-agent)"])
	seconds, secondsErr := b.capture("event.duration:seconds", nil)
	milliseconds, _ := b.capture("event.duration:milliseconds", nil) // It fails only as the other does.
	// The standard counts seconds, with a fraction. IIS counts whole milliseconds.
	w.known["time-taken"] = capture{set: func(e *Event, text []byte) error {
		if bytes.IndexByte(text, '.') >= 0 {
			return seconds.fill(e, text)
		}
		return milliseconds.fill(e, text)
	}}
	var err error
	w.others, err = b.open("w3c")
	b.Types["w3c"] = "object"
	if b.readsChanging {
		errs = append(errs, errChangingDrop)
	}
	b.steps.IsHeader = func(line []byte, _ bool) bool { return bytes.HasPrefix(line, []byte(w3cFields)) }
	read := perHeader(w.compileHeader)
	return func(e *Event, text []byte) error {
		switch {
		case bytes.HasPrefix(text, []byte("#")):
			e.dropped = true
			return nil
		case len(e.Header) > 0:
			return read(e, text)
		}
		// The time names the index, so a reader that lacks the header must find the same one. Nearly every such log begins with it.
		_ = e.parseTime(timestamp.Usual, bytes.ReplaceAll(text[:min(len(text), len(time.DateTime))], []byte("\t"), []byte(" ")), time.UTC)
		if e.MissedHeader {
			return errMissedFields
		}
		return errNoFields
	}, errors.Join(append(errs, secondsErr, err)...)
}

// withSpaces undoes IIS's way of keeping a value in one column.
func withSpaces(c capture) capture {
	return capture{set: func(e *Event, text []byte) error {
		return c.fill(e, bytes.ReplaceAll(text, []byte("+"), []byte(" ")))
	}}
}

func (w *w3c) compileHeader(header []byte) action {
	names := strings.Fields(strings.ToLower(string(header[len(w3cFields):])))
	date, clock := slices.Index(names, "date"), slices.Index(names, "time")
	places := make(columns, len(names))
	for i, name := range names {
		known, isKnown := w.known[name]
		switch {
		case (i == date || i == clock) && min(date, clock) >= 0:
			places[i] = skippedColumn
		case isKnown:
			places[i] = known
		default:
			places[i] = w.other([]byte(name))
		}
	}
	errCount := fmt.Errorf("the record does not have the %d columns that #Fields names", len(names))
	return func(e *Event, text []byte) error {
		separator := byte(' ')
		if bytes.IndexByte(text, '\t') >= 0 {
			separator = '\t'
		}
		cells, err := e.w3cCells(bytes.TrimSpace(text), separator, len(names))
		if err != nil || len(cells) != len(names) {
			return errCount
		}
		if min(date, clock) >= 0 {
			stamp := append(append(append(e.Buffer(), cells[date]...), ' '), cells[clock]...)
			err = e.parseTime(timestamp.Usual, e.Keep(stamp), time.UTC) // The format has no other zone.
		}
		return errors.Join(err, places.fill(e, cells))
	}
}

// w3cCells splits a record, and empties the cells that hold only a dash.
func (e *Event) w3cCells(text []byte, separator byte, count int) ([][]byte, error) {
	err := e.record.Split(text, separator, count)
	for i, cell := range e.record.Cells {
		if string(cell) == "-" {
			e.record.Cells[i] = nil
		}
	}
	return e.record.Cells, err
}

func (w *w3c) other(name []byte) capture {
	return capture{set: func(e *Event, text []byte) error {
		e.Open(w.others)
		e.Set(e.member(w.others, name, document.Text), document.Text, text)
		return nil
	}}
}
