package pipeline

import (
	"bytes"
	"errors"
	"regexp"
	"slices"
	"strconv"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/excerpt"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/pattern"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/step"
	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
)

const (
	// A quote has up to quoteBefore characters before its caret, and quoteAfter after it.
	quoteBefore, quoteAfter = 100, 140
	// maxExplained bounds the text in which a caret is looked for, since that is slow.
	maxExplained = 64 << 10
)

// Quote is an event that went wrong, as it may be shown to someone who must not see what the pipeline redacts.
type Quote struct {
	// Error is that of the step that failed, if any. It never quotes the event.
	Error string
	// Caret, unless it is empty, goes under Line and points at where a pattern stopped matching.
	Line, Caret string
	// Remark is the text that the caller gave, redacted along with the event.
	Remark string
}

// Quote parses a span again. remark is a text that may repeat parts of the event, such as the engine's refusal. It is slow.
func (s *Stream) Quote(span *regroup.Span, remark string) (q Quote) {
	r := renderers.Get().(*Renderer)
	defer renderers.Put(r)
	if !r.runner.keeps(s, r.decoder.Decode(s.Format, span)) {
		return q
	}
	e := r.Parsed()
	// The text is taken from the message, since only fields are redacted. It is the whole event if a step has failed.
	if message, has := e.Value(document.Message); has && s.steps.Redacts() {
		e.Set(document.Message, document.Text, unescape(message))
	}
	e.Set(document.ErrorMessage, document.Text, []byte(remark))
	s.steps.RedactAll(e)
	message, _ := e.Value(document.Message)
	redactedRemark, _ := e.Value(document.ErrorMessage)
	q.Remark = excerpt.FirstLine(redactedRemark, quoteBefore+quoteAfter)
	q.Line = excerpt.FirstLine(message, quoteBefore+quoteAfter)
	s.steps.Finish(e, func() {}) // It finds the events that have too many fields.
	if e.Failure.Err != nil {
		q.Error = e.Failure.Err.Error()
	}
	if stop, found := s.findStop(e, message); found {
		q.Line, q.Caret = excerpt.Around(stop, quoteBefore, quoteAfter)
	}
	return q
}

// findStop gives the place at which the failed step's pattern stopped, in a text that may be shown.
func (s *Stream) findStop(e *step.Event, redacted []byte) (_ pattern.Stop, found bool) {
	input := e.Failure.Input
	mismatch, ok := errors.AsType[*step.Mismatch](e.Failure.Err)
	if !ok || len(input) > maxExplained {
		return pattern.Stop{}, false
	}
	actual := mismatch.Explain(input)
	if !s.steps.Redacts() || bytes.Contains(redacted, input) {
		return actual, true
	}
	if !bytes.Equal(input, e.Text) {
		return pattern.Stop{}, false
	}
	// Redaction moves the place, and a replacement may stop the pattern where the secret did not.
	shown := mismatch.Explain(redacted)
	next := func(stop pattern.Stop) []byte { return stop.Text[stop.Offset:min(stop.Offset+1, len(stop.Text))] }
	return shown, shown.Expected == actual.Expected && bytes.Equal(next(shown), next(actual))
}

var jsonEscape = regexp.MustCompile(`\\u[[:xdigit:]]{4}|\\.`)

// unescape undoes those escapes of JSON that could hide a secret from a pattern which would find it in a parsed field.
func unescape(text []byte) []byte {
	return jsonEscape.ReplaceAllFunc(text, func(escape []byte) []byte {
		if escape[1] == '/' {
			return escape[1:]
		}
		// A quote or a backslash would change where a secret seems to end.
		if r, _, _, err := strconv.UnquoteChar(string(escape), 0); escape[1] == 'u' && err == nil && r >= ' ' && r != '"' && r != '\\' {
			return []byte(string(r))
		}
		return escape
	})
}

// Path is that of the stream's file on its host.
func (s *Stream) Path() string { return s.file.Path }

// Labels gives what Stream.Label calls each pipeline of the config.
func (s *Set) Labels() (labels []string) {
	for _, p := range s.pipelines {
		if p.number > 0 {
			labels = append(labels, (&Stream{pipeline: p}).Label())
		}
	}
	return labels
}

// Unchanged gives the labels of the pipelines that take the same streams as in the earlier rules, and treat them alike.
func (s *Set) Unchanged(earlier *Set) (labels []string) {
	for _, p := range s.pipelines {
		if slices.ContainsFunc(earlier.pipelines, func(was *pipeline) bool { return was.digest == p.digest }) {
			labels = append(labels, (&Stream{pipeline: p}).Label())
		}
	}
	return labels
}
