package fakeengine

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

func (e *Engine) putMapping(c *call) (object, *Failure) {
	return e.each(c, func(in *index) *Failure {
		if failure := cmp.Or(in.metadataBlock(), e.checkTypes(c.body), conflict(in.mappings, c.body)); failure != nil {
			return failure
		}
		merged := merge(merge(object{}, in.mappings), c.body)
		if meta := c.body["_meta"]; meta != nil {
			merged["_meta"] = meta
		}
		if err := in.setMappings(merged); err != nil {
			return illegal("%v", err)
		}
		return nil
	})
}

func (e *Engine) checkTypes(mapping object) *Failure {
	foreign := "flat_object"
	if e.openSearch {
		foreign = "flattened"
	}
	if mapping["type"] == foreign {
		return failf(400, "mapper_parsing_exception", "No handler for type [%s]", foreign)
	}
	for _, field := range at[object](mapping, "properties") {
		if failure := e.checkTypes(field.(object)); failure != nil {
			return failure
		}
	}
	return nil
}

func typeOf(mapping object) string { return cmp.Or(at[string](mapping, "type"), "object") }

func conflict(existing, added object) *Failure {
	for name, field := range at[object](added, "properties") {
		old, known := at[object](existing, "properties")[name].(object)
		if !known {
			continue
		}
		if was, is := typeOf(old), typeOf(field.(object)); was != is {
			return illegal("mapper [%s] cannot be changed from type [%s] to [%s]", name, was, is)
		}
		if failure := conflict(old, field.(object)); failure != nil {
			return failure
		}
	}
	return nil
}

func (in *index) setMappings(mappings object) error {
	if limit := in.limit("mapping.total_fields.limit", 1000); countFields(mappings) > limit {
		return fmt.Errorf("Limit of total fields [%d] has been exceeded", limit) //nolint:staticcheck // the engine's words
	}
	in.mappings = mappings
	return nil
}

func countFields(mapping object) (n int) {
	for _, field := range at[object](mapping, "properties") {
		n += 1 + countFields(field.(object)) + len(at[object](field, "fields"))
	}
	return n
}

// admit checks a document against the mappings. A field keeps the type that it
// was first seen with, and a refused document adds none.
func (in *index) admit(source []byte) error {
	var fields object
	if err := decode(source, &fields); err != nil || !utf8.Valid(source) {
		return errors.New("failed to parse: not JSON in UTF-8")
	}
	if err := (&walk{in: in}).object(in.mappings, fields, 1); err != errUnmapped { //nolint:errorlint // never wrapped
		return err
	}
	grown := merge(object{}, in.mappings)
	if err := (&walk{in: in, grow: true}).object(grown, fields, 1); err != nil {
		return err
	}
	return in.setMappings(grown)
}

var errUnmapped = errors.New("a field is not mapped yet")

type walk struct {
	in   *index
	grow bool
	// path has the keys down to the value in hand.
	path []string
}

func (w *walk) object(mapping, fields object, depth int) error {
	if depth > 20 {
		return errors.New("failed to parse: Limit of mapping depth [20] has been exceeded")
	}
	for name, value := range fields {
		if first, rest, dotted := strings.Cut(name, "."); dotted {
			name, value = first, object{rest: value}
		}
		if strings.TrimSpace(name) == "" || depth == 1 && slices.Contains([]string{"_id", "_index", "_source", "_version", "_routing", "_seq_no"}, name) {
			return fmt.Errorf("failed to parse: field name [%s] is not allowed", name)
		}
		w.path = append(w.path[:depth-1], name)
		if err := w.field(mapping, name, value, depth); err != nil {
			return err
		}
	}
	return nil
}

func (w *walk) field(parent object, name string, value any, depth int) error {
	mapping, known := at[object](parent, "properties")[name].(object)
	if list, ok := value.([]any); ok && mapping["type"] != "geo_point" {
		for _, item := range list {
			if err := w.field(parent, name, item, depth); err != nil {
				return err
			}
		}
		return nil
	}
	switch {
	case value == nil || !known && fmt.Sprint(parent["dynamic"]) == "false":
		return nil
	case !known && !w.grow:
		return errUnmapped
	case !known:
		mapping = w.dynamic(w.path[:depth], value)
		child(parent, "properties")[name] = mapping
	}
	if fields, ok := value.(object); ok && typeOf(mapping) == "object" {
		return w.object(mapping, fields, depth+1)
	}
	if !fits(mapping, value) {
		return fmt.Errorf("failed to parse field [%s] of type [%s]", name, typeOf(mapping))
	}
	return nil
}

// dynamic gives the mapping of a field seen for the first time.
func (w *walk) dynamic(path []string, value any) object {
	detected, otherwise := "object", object{}
	switch v := value.(type) {
	case string:
		detected, otherwise = "string", object{"type": "text"}
	case bool:
		detected, otherwise = "boolean", object{"type": "boolean"}
	case json.Number:
		detected, otherwise = "long", object{"type": "long"}
		if strings.ContainsAny(v.String(), ".eE") {
			detected, otherwise = "double", object{"type": "float"}
		}
	}
	for _, named := range at[[]any](w.in.mappings, "dynamic_templates") {
		for _, template := range named.(object) {
			if at[string](template, "match_mapping_type") == detected && matches(template, "match", path[len(path)-1]) && matches(template, "path_match", strings.Join(path, ".")) {
				return merge(object{}, at[object](template, "mapping"))
			}
		}
	}
	return otherwise
}

// matches knows only the patterns that are regular expressions.
func matches(template any, key, name string) bool {
	pattern := at[string](template, key)
	return pattern == "" || regexp.MustCompile(`^(?:`+pattern+`)$`).MatchString(name)
}

func fits(mapping object, value any) bool {
	_, isObject := value.(object)
	switch kind := typeOf(mapping); {
	case kind == "geo_point":
		return true
	case kind == "object" || kind == "flattened" || kind == "flat_object":
		return isObject
	case isObject:
		return false
	case kind == "text" || mapping["ignore_malformed"] == true || mapping["ignore_above"] != nil:
		return true
	default:
		return parses(kind, fmt.Sprint(value))
	}
}

func parses(kind, text string) bool {
	_, notNumber := strconv.ParseFloat(text, 64)
	switch kind {
	case "keyword":
		return len(text) <= 32766
	case "boolean":
		return text == "true" || text == "false" || text == ""
	case "ip":
		_, err := netip.ParseAddr(text)
		return err == nil
	case "date":
		_, err := time.Parse(time.DateOnly, text[:min(len(text), len(time.DateOnly))])
		return err == nil || notNumber == nil
	}
	return notNumber == nil || text == ""
}
