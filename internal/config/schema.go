package config

import (
	"encoding"
	"reflect"
	"time"
)

type schema = map[string]any

// Schema is the JSON Schema of the shapes that Load takes for a type: its keys, and the kinds of their values.
func Schema(title string, t reflect.Type) map[string]any {
	defined := definitions{}
	root := defined.keys(t)
	root["$schema"] = "http://json-schema.org/draft-07/schema#"
	root["title"] = title
	root["definitions"] = defined
	return root
}

// definitions are the named structs met so far.
type definitions map[string]schema

// variable matches text with a ${NAME} in it, which may stand for a number, a boolean or a duration.
const variable = `\$\{`

// of describes what conform accepts for a type. A key with no value is null, and keeps its default.
func (d definitions) of(t reflect.Type) schema {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	zero := reflect.New(t)
	_, isText := reflect.TypeAssert[encoding.TextUnmarshaler](zero)
	kind := t.Kind()
	switch {
	case isText || kind == reflect.String:
		return schema{"type": []string{"string", "number", "boolean", "null"}}
	case t == reflect.TypeFor[time.Duration]():
		return schema{"type": []string{"string", "null"}, "pattern": `^[-+]?(0|([0-9.]+(ns|us|µs|ms|s|m|h))+)$|` + variable}
	case kind == reflect.Bool:
		return schema{"type": []string{"boolean", "string", "null"}, "pattern": `^([YyNn]|[Yy]es|YES|[Nn]o|NO|[Oo]n|ON|[Oo]ff|OFF|true|True|TRUE|false|False|FALSE)$|` + variable}
	case zero.Elem().CanInt() || zero.Elem().CanUint():
		return schema{"type": []string{"integer", "string", "null"}, "pattern": `^[-+]?[0-9_]+$|` + variable}
	case zero.Elem().CanFloat():
		return schema{"type": []string{"number", "string", "null"}, "pattern": `^[-+]?[0-9_.]+$|` + variable}
	case kind == reflect.Slice:
		item := d.of(t.Elem())
		return schema{"if": schema{"type": "array"}, "then": schema{"items": item}, "else": item}
	case kind == reflect.Map:
		return schema{"type": []string{"object", "null"}, "additionalProperties": d.of(t.Elem())}
	case kind == reflect.Struct && t.Name() == "":
		return d.keys(t)
	case kind == reflect.Struct:
		return d.define(t)
	}
	return schema{}
}

func (d definitions) define(t reflect.Type) schema {
	name := t.String()
	if _, known := d[name]; !known {
		d[name] = nil // reserved first, since a type may hold itself
		d[name] = d.keys(t)
		if short, ok := reflect.TypeAssert[Shorthand](reflect.New(t)); ok {
			d[name] = schema{"if": schema{"type": "object"}, "then": d[name], "else": d.of(fieldsOf(t)[short.Shorthand()])}
		}
	}
	return schema{"$ref": "#/definitions/" + name}
}

func (d definitions) keys(t reflect.Type) schema {
	properties := schema{}
	for name, field := range fieldsOf(t) {
		properties[name] = d.of(field)
	}
	return schema{"type": []string{"object", "null"}, "properties": properties, "additionalProperties": false}
}
