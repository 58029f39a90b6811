package step

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
)

// Set maps fields to values.
type Set map[string]Value

// Value is a JSON number or boolean, or else text after an opening quote.
type Value string

// UnmarshalYAML keeps a number as it was written, so that 1.10 and 007 stay what they are.
func (v *Value) UnmarshalYAML(node *yaml.Node) error {
	tag := node.ShortTag()
	switch {
	case tag == "!!bool":
		*v = Value(strings.ToLower(node.Value))
	case tag != "!!str" && document.IsNumber([]byte(node.Value)):
		*v = Value(node.Value)
	default:
		*v = Value(`"` + node.Value)
	}
	return nil
}

var templatePart = regexp.MustCompile(`\{\{|\{(?:@metadata\.|[\pL_])[\pL\pN_.@-]*\}|[^{]+|\{`)

type templatePiece struct {
	text  []byte
	field document.Field
}

func (c Set) compile(b *builder) (action, error) {
	return forEach(sortedKeys(c), func(name string) (action, error) {
		return b.value(name, c[name], func(e *Event, field document.Field, kind document.Kind, value []byte) {
			e.noteFormer(field)
			e.Set(field, kind, value)
		})
	})
}

// Append maps fields to the values that are added to their lists.
type Append map[string][]Value

func (c Append) compile(b *builder) (action, error) {
	return forEach(sortedKeys(c), func(name string) (action, error) {
		if field, err := b.Writable(name); err == nil && (field.IsBase() || within(name, "labels")) {
			return nil, fmt.Errorf("%s holds one value; choose another name, or use the set step", name)
		}
		if len(c[name]) == 0 {
			return nil, errors.New("give the values to add, as in tags: [slow, paid]")
		}
		actions, errs := make([]action, len(c[name])), make([]error, len(c[name]))
		for i, value := range c[name] {
			actions[i], errs[i] = b.value(name, value, (*Event).Append)
		}
		return inTurn(actions), errors.Join(errs...)
	})
}

// storer puts a value into a field.
type storer func(e *Event, field document.Field, kind document.Kind, value []byte)

func (b *builder) value(name string, v Value, store storer) (action, error) {
	text, isText := strings.CutPrefix(string(v), `"`)
	if isText {
		return b.template(name, text, store)
	}
	if text == "" {
		return nil, errors.New("give the field a value, or use the remove step")
	}
	kind, value := "double", []byte(text)
	if _, whole := document.Integer(value); whole {
		kind = "long"
	} else if !document.IsNumber(value) {
		kind = "boolean"
	}
	field, err := b.Write(name, kind)
	return func(e *Event, _ []byte) error {
		store(e, field, document.Literal, value)
		return nil
	}, err
}

// template fills in each {field}, and stores nothing if one is missing.
func (b *builder) template(name, text string, store storer) (action, error) {
	var pieces []templatePiece
	for _, part := range templatePart.FindAllString(text, -1) {
		piece := templatePiece{text: []byte(strings.Replace(part, "{{", "{", 1))}
		if len(part) > 2 && part[0] == '{' {
			var err error
			piece.field, err = b.Read(part[1 : len(part)-1])
			if err != nil {
				return nil, err
			}
		}
		pieces = append(pieces, piece)
	}
	field, err := b.Write(name, "keyword")
	return func(e *Event, _ []byte) error {
		value := e.Buffer()
		for _, piece := range pieces {
			text, present := piece.text, true
			if piece.field != document.Root {
				text, present = e.Value(piece.field)
			}
			if !present {
				return nil
			}
			if len(value) > 0 && len(value)+len(text) > e.longestValue() {
				return errTooLong
			}
			value = append(value, text...)
		}
		store(e, field, document.Text, e.Keep(value))
		return nil
	}, err
}
