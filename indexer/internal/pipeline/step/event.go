package step

import (
	"time"

	"github.com/go-faster/jx"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/delimited"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/redact"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/timestamp"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/step/table"
)

// Event is what steps work on. It is scratch for one goroutine.
type Event struct {
	document.Document
	// Text is the whole event, whatever steps do to its message.
	Text []byte
	// Time starts as the time to use if no step finds one.
	Time, ReadTime time.Time
	// Zone is the source's, or nil if this program does not know it.
	Zone *time.Location
	// First says that the event starts its file.
	First bool
	// Header is the line that names the event's columns, if any. MissedHeader says that reading began too late to know.
	Header       []byte
	MissedHeader bool
	// OnlyCR says that the text has CR where lines should end, and HasNULs that it has NULs which are not mere damage.
	OnlyCR, HasNULs bool
	// Unwrapped says that the text is from a journal entry or a syslog message, which has given the event its time and some fields.
	// ExactTime says that no step may replace that time with one that names no zone.
	Unwrapped, ExactTime bool
	Failure              Failure
	// Unsure says that a step failed, so the fields say nothing of whether the event is wanted.
	Unsure bool
	// Pipeline is what a failure calls the pipeline.
	Pipeline string

	steps   *Steps
	content document.Content
	dropped bool
	// namesHost says that host.name is log content, and so may hold a secret.
	namesHost bool
	usual     usualKeys
	reached   []int    // the redactions whose groups have run
	edits     []edited // noted only if a step redacts
	former    []formerValue
	// redactedKeys are the keys that held a secret, as they were.
	redactedKeys [][]byte

	// The rest is memory that steps use again for each event.
	record              delimited.Record
	header              lastHeader
	lookup              table.Scratch
	json                jx.Decoder
	secrets, secretKeys redact.Scratch
	bounds              []int
	pairs               pairScratch
	times               timestamp.Reader
}

// Reset empties the event's document, and gives it the catalog's fields.
func (e *Event) Reset(catalog *document.Catalog) {
	e.Document.Reset(catalog)
	e.forgetFields()
}

// ResetTo is Reset for an event that starts with the fields of a document, which must outlast it.
func (e *Event) ResetTo(from *document.Document) {
	e.Document.ResetTo(from)
	e.forgetFields()
}

// forgetFields drops what the event knows of the fields that its document had.
func (e *Event) forgetFields() {
	e.content.Reset(&e.Document)
	e.Unwrapped, e.ExactTime, e.namesHost = false, false, false
	e.redactedKeys = e.redactedKeys[:0]
}

// begin forgets what the steps made of the last event.
func (e *Event) begin(steps *Steps) {
	e.steps = steps
	e.Failure.Err = nil
	e.Unsure, e.dropped = false, false
	e.reached, e.edits = e.reached[:0], e.edits[:0]
	e.former = e.former[:0]
}

// Failure is the first step that failed on an event. Err is nil if none did.
type Failure struct {
	// Step is as in "step 2 (json)".
	Step string
	// Err never quotes the event, which may hold secrets.
	Err error
	// Input is the text that the step read.
	Input []byte
}

func (f *Failure) String() string {
	if f.Err == nil {
		return ""
	}
	return f.Step + ": " + f.Err.Error()
}

// flagFailure lets later rules see the failure. One that depends on a table
// gets its marks only once the index is chosen, so that routes may read those.
func (e *Event) flagFailure() {
	e.Set(document.ErrorMessage, document.Text, []byte(e.Failure.String()))
	e.Set(document.ErrorStep, document.Text, []byte(e.Failure.Step))
	if e.Unsure {
		e.markFailure()
	}
}

// markFailure tells a failure from an error.message that the application has logged.
func (e *Event) markFailure() {
	e.Set(document.EventKind, document.Text, []byte("pipeline_error"))
	e.Set(document.ErrorPipeline, document.Text, []byte(e.Pipeline))
	e.Set(document.ErrorStep, document.Text, []byte(e.Failure.Step))
}

func (e *Event) parseTime(formats []timestamp.Format, text []byte, zone *time.Location) error {
	at, err := e.times.ParseAny(formats, text, zone, e.ReadTime)
	if err == nil && (!e.ExactTime || zone != e.Zone || !e.needsZone(formats, text)) {
		e.Time = at
	}
	return err
}

// needsZone says whether a time can be read only in the source's zone.
func (e *Event) needsZone(formats []timestamp.Format, text []byte) bool {
	_, err := e.times.ParseAny(formats, text, nil, e.ReadTime)
	return err != nil
}

// setText leaves the field as it is if the text is empty.
func (e *Event) setText(field document.Field, text []byte) {
	if len(text) > 0 {
		e.Set(field, document.Text, text)
	}
}

func (e *Event) lower(text []byte) []byte { return e.Keep(document.AppendLower(e.Buffer(), text)) }
