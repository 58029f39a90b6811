package elastic

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
)

// baseFields are in every mapping, so that a document of them alone never needs a new field.
var baseFields = map[string]string{
	"@timestamp": "date", "message": "text", "error.message": "text", "labels": "object",
	"event.created": "date", "event.dataset": "keyword", "host.name": "keyword", "host.ip": "ip",
	"log.file.path": "keyword", "log.file.id": "keyword", "log.offset": "long", "log.part": "integer",
	"log.level": "keyword", "log.logger": "keyword",
	"event.kind": "keyword", "error.pipeline": "keyword", "error.step": "keyword",
	"log.attrs": "object", document.Demoted: "object",
}

// seldomSearched need no search index on Elasticsearch, which then finds them by their doc values. Not every OpenSearch can.
var seldomSearched = []string{"log.offset", "event.created"}

const (
	fieldLimit = "index.mapping.total_fields.limit"
	// dynamicFields is how many fields an index may gain from documents.
	dynamicFields = 1000
)

// countFields gives at least what the engine counts, which includes the objects around fields.
func countFields(fields map[string]string) (n int) {
	for name := range fields {
		n += 1 + strings.Count(name, ".")
	}
	return n
}

// distribution holds what differs between the engines.
type distribution struct{ openSearch bool }

// mapping gives the engine's words for one of Schema.Fields' types.
func (f distribution) mapping(kind string) object {
	switch kind {
	case "keyword":
		return object{"type": kind, "ignore_above": 8191} // four bytes a character still fit a term
	case "text":
		return object{"type": kind, "norms": false}
	case "ip":
		return object{"type": kind, "ignore_malformed": true}
	case "object":
		if f.openSearch {
			return object{"type": "flat_object"}
		}
		return object{"type": "flattened", "ignore_above": 4096}
	}
	return object{"type": kind}
}

// traceKeys matches the keys under which logging libraries put a stack trace. The engine reads it too, as a Java pattern.
const traceKeys = `(?i).*(stack[_-]?trace|traceback|backtrace)(string)?|(err(or)?[_-]?)?stack|exception|exc_info|exc_text|throwable|errorVerbose|@x`

var traceName = regexp.MustCompile(`(?:^|\.)(?:` + traceKeys + `)$`)

// trace splits its text at all but letters, since the standard analyzer takes java.io.IOException for one word.
// Its keyword serves aggregations, and searches for digits.
func (f distribution) trace() object {
	return object{"type": "text", "norms": false, "analyzer": "simple", "fields": object{"keyword": f.mapping("keyword")}}
}

func isTrace(name, kind string) bool {
	return (kind == "keyword" || kind == "text") && traceName.MatchString(name)
}

// mappings gives a template's mappings for the fields, which must include baseFields.
func (f distribution) mappings(fields map[string]string) object {
	return object{"date_detection": false, "dynamic_templates": f.dynamicTemplates(), "properties": f.properties(fields)}
}

// addressFields matches the addresses that the auto step fills. It declares no types, as those would keep other logs from using the names.
const addressFields = `(source|destination)\.ip`

// freeFormFields matches the objects whose keys a pod, a service or a sender chooses, and which so would have no bound.
// They are no base fields, since other logs may have a kubernetes or a journald that is no object.
const freeFormFields = `kubernetes\.(labels|annotations)|journald\.custom|log\.syslog\.structured_data`

// anyText names the dynamic template for the text that no earlier one takes. Every release has had it.
const anyText = "strings"

// dynamicTemplates give a type to each field that no step has declared. The first that matches wins.
func (f distribution) dynamicTemplates() []object {
	return []object{
		{"addresses": object{"match_mapping_type": "string", "match_pattern": "regex", "path_match": addressFields, "mapping": f.mapping("ip")}},
		{"free_form": object{"match_mapping_type": "object", "match_pattern": "regex", "path_match": freeFormFields, "mapping": f.mapping("object")}},
		{"traces": object{"match_mapping_type": "string", "match_pattern": "regex", "match": traceKeys, "mapping": f.trace()}},
		{anyText: object{"match_mapping_type": "string", "mapping": f.mapping("keyword")}},
		{"fractions": object{"match_mapping_type": "double", "mapping": f.mapping("double")}},
		// A long would cut off the fraction of a later value. Large integers are mapped before the engine meets them.
		{"integers": object{"match_mapping_type": "long", "mapping": f.mapping("double")}},
	}
}

// completeDynamicTemplates adds those that an earlier release's index lacks, where a new index has them:
// before the one for any text. It adds none to an index that the user's own template has made.
func (f distribution) completeDynamicTemplates(present []object) []object {
	find := func(name string) int { return slices.IndexFunc(present, func(t object) bool { return t[name] != nil }) }
	at := find(anyText)
	if at < 0 {
		return present
	}
	var lacking []object
	for _, template := range f.dynamicTemplates() {
		for name := range template {
			if find(name) < 0 {
				lacking = append(lacking, template)
			}
		}
	}
	return slices.Concat(present[:at], lacking, present[at:])
}

func (f distribution) properties(fields map[string]string) object {
	root := object{}
	for name, kind := range fields {
		level, path := root, strings.Split(name, ".")
		for _, parent := range path[:len(path)-1] {
			if level[parent] == nil {
				level[parent] = object{"properties": object{}}
			}
			level = level[parent].(object)["properties"].(object)
		}
		mapping := f.mapping(kind)
		if isTrace(name, kind) {
			mapping = f.trace()
		}
		if !f.openSearch && slices.Contains(seldomSearched, name) {
			mapping["index"] = false
		}
		level[path[len(path)-1]] = mapping
	}
	return root
}

// combine unites sets of fields into one in which no field lies inside another.
// In a clash the earlier set wins, and within a set the longer name.
func combine(sets ...map[string]string) map[string]string {
	all, parents := map[string]string{}, map[string]bool{}
	for _, set := range sets {
		for _, name := range slices.Backward(slices.Sorted(maps.Keys(set))) {
			above := parentsOf(name)
			if all[name] != "" || parents[name] || slices.Contains(strings.Split(name, "."), "") ||
				slices.ContainsFunc(above, func(parent string) bool { return all[parent] != "" }) {
				continue
			}
			all[name] = set[name]
			for _, parent := range above {
				parents[parent] = true
			}
		}
	}
	return all
}

func parentsOf(name string) (parents []string) {
	for i, c := range name {
		if c == '.' {
			parents = append(parents, name[:i])
		}
	}
	return parents
}

// fieldMapping is an index's mappings, or a field in them.
type fieldMapping struct {
	Meta       object                   `json:"_meta"`
	Type       string                   `json:"type"`
	Properties map[string]*fieldMapping `json:"properties"`
	// DynamicTemplates each have one key, which is the template's name.
	DynamicTemplates []object `json:"dynamic_templates"`
	// Dynamic is "false" or "strict" where the user keeps documents from adding fields.
	Dynamic         any  `json:"dynamic"`
	IgnoreMalformed bool `json:"ignore_malformed"`
}

// typeOf gives the type of the field or of the leaf that it would lie in, or "" where it can be added.
func (m *fieldMapping) typeOf(name string) string {
	for part := range strings.SplitSeq(name, ".") {
		if m.Type != "" && m.Type != "object" {
			return m.Type
		}
		m = m.Properties[part]
		if m == nil {
			return ""
		}
	}
	return cmp.Or(m.Type, "object")
}
