package step

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"

	"github.com/go-faster/jx"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
)

// JSON reads one object.
type JSON struct {
	Content `yaml:",inline"`
}

func (c *JSON) compile(b *builder) (action, error) { return c.Content.compile(b, (*Event).readJSON) }

// These errors stand in for the decoder's own, which quote the text and so may show a secret.
var (
	errNotObject = errors.New("the text is not a JSON object")
	errBadJSON   = errors.New("the JSON is malformed or cut short")
	errAfterJSON = errors.New("more text follows the JSON object")
)

func (e *Event) readJSON(into document.Field, text []byte) error {
	e.json.ResetBytes(text)
	if e.json.Next() != jx.Object {
		return errNotObject
	}
	if e.jsonObject(into) != nil {
		e.json.ResetBytes(withoutNaN(text))
		if e.jsonObject(into) != nil {
			return errBadJSON
		}
	}
	// The decoder does not tell its offset, and can report the end of the text for garbage, so both tests are needed.
	if !bytes.HasSuffix(bytes.TrimSpace(text), []byte("}")) || !errors.Is(e.json.Skip(), io.EOF) {
		return errAfterJSON
	}
	return nil
}

var stringOrNaN = regexp.MustCompile(`"(?:[^"\\]|\\.)*"?|NaN|-?Infinity`)

// withoutNaN puts null for the numbers that Python writes and JSON lacks.
func withoutNaN(text []byte) []byte {
	if !bytes.Contains(text, []byte("NaN")) && !bytes.Contains(text, []byte("Infinity")) {
		return nil
	}
	return stringOrNaN.ReplaceAllFunc(text, func(token []byte) []byte {
		if token[0] == '"' {
			return token
		}
		return []byte("null")
	})
}

func (e *Event) jsonObject(f document.Field) error {
	e.Open(f)
	return e.json.ObjBytes(func(_ *jx.Decoder, key []byte) error {
		kind, value, err := e.jsonValue(f)
		switch {
		case err != nil || kind == document.None:
			return err
		case kind >= document.Array:
			member := e.member(f, key, kind)
			e.usual.noteObject(f, key, member)
			return e.jsonNested(member, kind)
		}
		e.setMember(f, key, kind, value)
		return nil
	})
}

func (e *Event) jsonNested(f document.Field, kind document.Kind) error {
	if kind == document.Object {
		return e.jsonObject(f)
	}
	e.Set(f, document.Array, nil)
	return e.json.Arr(func(*jx.Decoder) error {
		kind, value, err := e.jsonValue(f)
		switch {
		case err != nil || kind == document.None:
			return err
		case kind >= document.Array:
			return e.jsonNested(e.content.Element(f), kind)
		}
		e.Set(e.content.Element(f), kind, value)
		return nil
	})
}

// jsonValue reads the next value, unless it is an array or object.
// A value that no index could hold, being nested too deep or too large a number, is kept as text.
func (e *Event) jsonValue(parent document.Field) (document.Kind, []byte, error) {
	next := e.json.Next()
	shallow := e.Depth(parent)+1 < document.MaxDepth
	switch {
	case next == jx.String:
		text, err := e.json.StrBytes()
		return document.Text, text, err
	case next == jx.Object && shallow:
		return document.Object, nil, nil
	case next == jx.Array && shallow:
		return document.Array, nil, nil
	case next == jx.Null:
		return document.None, nil, e.json.Null()
	}
	raw, err := e.json.Raw()
	if next == jx.Bool || (next == jx.Number && fitsIndex(raw)) {
		return document.Literal, raw, err
	}
	return document.Text, raw, err
}

func isExponent(b byte) bool { return b == 'e' || b == 'E' }

func fitsIndex(number []byte) (fits bool) {
	switch {
	case len(number) < 19 && !slices.ContainsFunc(number, isExponent):
		return true
	case bytes.ContainsAny(number, ".eE"):
		_, fits = document.Float(number)
		return fits && len(number) <= 100
	}
	_, fits = document.Integer(number)
	return fits
}
