package step

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"errors"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
)

// textEdit gives what a step makes of a text, in memory that lasts as long as the event.
type textEdit func(e *Event, text []byte) ([]byte, error)

// edited is a value as it was before an edit. Redaction follows its secrets through the edit.
type edited struct {
	value []byte
	edit  textEdit
}

var errTooLong = errors.New("the value would be longer than four times the event and 64 KiB")

// longestValue keeps steps that build on each other's results from growing an event without end.
func (e *Event) longestValue() int { return 4*len(e.Text) + 64<<10 }

// editText changes the field's text, or each text in its list or object. Numbers and booleans stay as they are.
func (e *Event) editText(field document.Field, edit textEdit) (fault error) {
	room := e.longestValue() // The elements of a list share it.
	for at, text := range e.Texts(field) {
		changed, err := edit(e, text)
		room -= len(changed)
		if room < 0 && len(changed) > len(text) {
			return errTooLong
		}
		fault = cmp.Or(fault, err)
		if err != nil || bytes.Equal(changed, text) {
			continue
		}
		e.Set(at, document.Text, changed)
		if e.steps.Redacts() {
			e.edits = append(e.edits, edited{text, edit})
		}
	}
	return fault
}

func (b *builder) editEach(names []string, edit textEdit) (action, error) {
	return forEach(names, func(name string) (action, error) {
		field, err := b.change(name)
		return func(e *Event, _ []byte) error { return e.editText(field, edit) }, err
	})
}

// Lowercase lists fields.
type Lowercase []string

func (c Lowercase) compile(b *builder) (action, error) {
	return b.editEach(c, func(e *Event, text []byte) ([]byte, error) { return e.lower(text), nil })
}

// Uppercase lists fields.
type Uppercase []string

func (c Uppercase) compile(b *builder) (action, error) {
	return b.editEach(c, func(e *Event, text []byte) ([]byte, error) {
		return e.Keep(document.AppendUpper(e.Buffer(), text)), nil
	})
}

// URLDecode lists fields.
type URLDecode []string

func (c URLDecode) compile(b *builder) (action, error) { return b.editEach(c, decodeURL) }

// decodeURL leaves a % that starts no escape, where net/url would refuse the whole text. A + is a space, except in a URL's path.
func decodeURL(e *Event, text []byte) ([]byte, error) {
	path, _, _ := bytes.Cut(text, []byte("?"))
	if !bytes.HasPrefix(path, []byte("/")) && !bytes.Contains(path, []byte("://")) {
		path = nil
	}
	plain := e.Buffer()
	for i := 0; i < len(text); i++ {
		decoded := [1]byte{text[i]}
		if text[i] == '+' && i >= len(path) {
			decoded[0] = ' '
		} else if text[i] == '%' && i+2 < len(text) {
			n, _ := hex.Decode(decoded[:], text[i+1:i+3])
			i += 2 * n
		}
		plain = append(plain, decoded[0])
	}
	return e.Keep(plain), nil
}
