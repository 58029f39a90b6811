package config

import (
	"encoding"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"
)

// Shorthand is a struct that may be written as one scalar or list, which then
// fills the key that Shorthand names.
type Shorthand interface{ Shorthand() (key string) }

// Hinter is a struct that knows keys which other programs have in its place.
type Hinter interface {
	// Hint says what to write instead of the key, or is "".
	Hint(key string) string
}

// anchorName is stricter than the parser, which would take a value such as &x=1 for an anchor with no value.
var anchorName = regexp.MustCompile(`^[\w-]+$`)

func decode(root *yaml.Node, into any) error {
	if err := conform(root, reflect.TypeOf(into)); err != nil {
		return err
	}
	return root.Decode(into)
}

// conform checks node against the type that it will fill, and spells out the
// short forms: a Shorthand, and a list of one written without brackets.
func conform(node *yaml.Node, t reflect.Type) error {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if node.Kind == yaml.AliasNode {
		*node = *node.Alias
	}
	if node.Anchor != "" && !anchorName.MatchString(node.Anchor) {
		return atNode(node, errors.New("an anchor's name takes only letters, digits, - and _; put quotes around text that begins with &"))
	}
	switch node.Tag {
	case "!!null":
		return nil
	case "!!merge": // as a value, << is text, which the library would drop
		node.Tag = "!!str"
	}
	zero := reflect.New(t).Interface()
	if short, ok := zero.(Shorthand); ok && node.Kind != yaml.MappingNode {
		wrap(node, yaml.MappingNode, &yaml.Node{Kind: yaml.ScalarNode, Value: short.Shorthand(), Line: node.Line})
	}
	if _, ok := zero.(encoding.TextUnmarshaler); ok {
		return conformScalar(node, t)
	}
	switch t.Kind() {
	case reflect.Struct, reflect.Map:
		return conformMapping(node, t)
	case reflect.Slice:
		if node.Kind == yaml.MappingNode && t.Elem().Kind() == reflect.String {
			return atNode(node, errors.New("expected a single value or a list here, as in [a, b], and no keys; put quotes around text that starts with {"))
		}
		if node.Kind != yaml.SequenceNode {
			wrap(node, yaml.SequenceNode)
		}
		var errs []error
		for _, item := range node.Content {
			errs = append(errs, conform(item, t.Elem()))
		}
		return errors.Join(errs...)
	case reflect.Interface:
		return nil
	}
	return conformScalar(node, t)
}

func wrap(node *yaml.Node, kind yaml.Kind, before ...*yaml.Node) {
	inner := *node
	*node = yaml.Node{Kind: kind, Line: inner.Line, Content: append(before, &inner)}
}

func conformMapping(node *yaml.Node, t reflect.Type) error {
	if node.Kind != yaml.MappingNode {
		return atNode(node, errors.New("expected keys and values here, as in {key: value}"))
	}
	var errs []error
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := pair[0], pair[1]
		switch {
		case key.Tag == "!!merge":
			errs = append(errs, conform(value, reflect.SliceOf(t)))
		case t.Kind() == reflect.Map:
			errs = append(errs, conform(key, t.Key()), conform(value, t.Elem()))
		default:
			fields := fieldsOf(t)
			if field, ok := fields[key.Value]; ok {
				errs = append(errs, conform(value, field))
			} else {
				errs = append(errs, atNode(key, unknownKey(node, key, value, t)))
			}
		}
	}
	return errors.Join(errs...)
}

// unknownKey does not repeat text that stands alone in braces, since it may be a password or the end of one.
func unknownKey(mapping, key, value *yaml.Node, t reflect.Type) error {
	if hinter, ok := reflect.TypeAssert[Hinter](reflect.New(t)); ok && hinter.Hint(key.Value) != "" {
		return fmt.Errorf("unknown key %q; %s", key.Value, hinter.Hint(key.Value))
	}
	if mapping.Style == yaml.FlowStyle && value.Tag == "!!null" && value.Value == "" {
		return errors.New("something in these braces is not key: value; put a space after a key's colon, and quotes around a value with a comma")
	}
	return Unknown("key", key.Value, slices.Sorted(maps.Keys(fieldsOf(t))))
}

func fieldsOf(t reflect.Type) map[string]reflect.Type {
	fields := map[string]reflect.Type{}
	for field := range t.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		if options == "inline" {
			maps.Copy(fields, fieldsOf(field.Type))
		} else if name != "" && name != "-" {
			fields[name] = field.Type
		}
	}
	return fields
}

func conformScalar(node *yaml.Node, t reflect.Type) error {
	if node.Kind != yaml.ScalarNode {
		return atNode(node, errors.New("expected a single value here; put quotes around text that starts with [ or {"))
	}
	// Templates and converters from JSON put quotes around everything. They make no number or boolean text.
	if node.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 && isNumberOrBoolean(t) {
		node.Value = strings.TrimSpace(node.Value)
		node.Style = 0
		node.Tag = expandedTag
	}
	if node.Tag == expandedTag {
		node.Tag = tagOfExpanded(node.Value, t)
	}
	if node.Tag == "!!null" {
		return nil
	}
	value := reflect.New(t)
	// The library would wrap the type's own message, which says more than a mismatch does.
	if text, ok := reflect.TypeAssert[encoding.TextUnmarshaler](value); ok {
		return atNode(node, text.UnmarshalText([]byte(node.Value)))
	}
	err := node.Decode(value.Interface())
	whole := (value.Elem().CanInt() || value.Elem().CanUint()) && t != reflect.TypeFor[time.Duration]()
	switch {
	case whole && node.Tag == "!!float": // the library would round it down
		err = fmt.Errorf("%q is not a whole number", node.Value)
	case err != nil && t.Kind() == reflect.String: // it is not repeated, as it may be a password
		err = errors.New("this value does not suit the tag before it; text that begins with ! needs quotes")
	case err != nil:
		err = fmt.Errorf("%q is not %s", node.Value, describe(t))
	}
	return atNode(node, err)
}

func isNumberOrBoolean(t reflect.Type) bool {
	zero := reflect.Zero(t)
	return zero.CanInt() || zero.CanUint() || zero.CanFloat() || t.Kind() == reflect.Bool
}

// tagOfExpanded types the text that a variable gave. Unless the field takes text, it means what it
// would if it stood in the file, so an empty variable leaves the default.
func tagOfExpanded(text string, t reflect.Type) string {
	var meaning any
	if t.Kind() == reflect.String || (&yaml.Node{Kind: yaml.ScalarNode, Value: text}).Decode(&meaning) != nil {
		return "!!str"
	}
	switch meaning.(type) {
	case nil:
		return "!!null"
	case float64:
		return "!!float"
	}
	return ""
}

func describe(t reflect.Type) string {
	switch {
	case t == reflect.TypeFor[time.Duration]():
		return "a duration such as 200ms, 30s or 12h"
	case t.Kind() == reflect.Bool:
		return "true or false"
	}
	return "a number that fits here"
}
