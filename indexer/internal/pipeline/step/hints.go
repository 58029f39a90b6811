package step

import (
	"fmt"
	"slices"

	"github.com/tailrace-logs/tailrace/internal/config"
)

const (
	useSet       = "use set, as in set: {env: prod, who: '{user.name}'}"
	useAppend    = "use append, as in append: {tags: slow}"
	useRemove    = "use remove, as in remove: [a, b]"
	useReplace   = "use replace, as in replace: {field: message, pattern: '\\s+', replacement: ' '}"
	useTimestamp = "use timestamp, as in timestamp: {field: time, format: 'dd/MM/yyyy HH:mm:ss'}"
	useLookup    = "use lookup, with a CSV file"
	useRegex     = "use regex or grok"
	useIf        = "use if, as in {if: 'log.level == \"ERROR\"', steps: […], else: […]}"
	noSuchStep   = "there is no such step: one event is one document, made from its text and local tables"
)

// counterparts says what does here the work of the filters and processors of Logstash, Filebeat and Elasticsearch.
var counterparts = map[string]string{
	"mutate":    "each of its operations is a step here: set, append, rename, remove, convert, replace, lowercase or uppercase",
	"add_field": useSet, "add_fields": useSet, "copy": useSet, "copy_fields": useSet, "update": useSet,
	"add_tag": useAppend, "add_tags": useAppend, "tags": useAppend, "merge": useAppend,
	"remove_field": useRemove, "drop_fields": useRemove, "prune": useRemove, "remove_tag": "put an if on the append that adds the tag",
	"gsub": useReplace, "strip": useReplace, "trim": useReplace, "truncate": useReplace,
	"date": useTimestamp, "translate": useLookup, "enrich": useLookup,
	"dissect": "use layout, regex or grok", "uri_parts": useRegex, "xml": useRegex,
	"when": useIf, "then": useIf, "condition": useIf, "elif": useIf, "else_if": useIf, "drop_event": "use drop",
	"useragent": "use user_agent", "decode_json_fields": "use json", "ndjson": "use json", "key_value": "use kv", "syslog_pri": "use syslog",
	"cidr":        `use a condition, as in if: source.ip in ["10.0.0.0/8"]`,
	"aggregate":   "use the pipeline's correlate, beside steps",
	"multiline":   "it is a key of the pipeline, beside steps",
	"keep":        "it is a key of the pipeline, beside steps",
	"fingerprint": "a document's id is its place in its file, so repeats need no step; to hide a value, use redact",
	"on_failure":  `use a later step with if: event.kind == "pipeline_error"`, "tag_on_failure": "a failure gives event.kind: pipeline_error",
	"ruby": noSuchStep, "script": noSuchStep, "split": noSuchStep, "clone": noSuchStep, "dns": noSuchStep, "http": noSuchStep,
}

// Hint implements config.Hinter.
func (*Config) Hint(key string) string { return counterparts[key] }

// Hint implements config.Hinter.
func (*KV) Hint(key string) string {
	return map[string]string{
		"source": "use field", "target_field": "use target", "strip_brackets": "use include_brackets",
		"separator": "use field_split between pairs, and value_split between a key and its value",
	}[key]
}

// Hint implements config.Hinter.
func (*Grok) Hint(key string) string {
	return map[string]string{
		"match":               "use pattern, and field if that is not message",
		"pattern_definitions": "use definitions",
		"overwrite":           "leave it out: a capture always replaces its field",
		"break_on_match":      "the first pattern that matches is used; to apply several, give each its own step",
		"tag_on_failure":      counterparts["tag_on_failure"],
	}[key]
}

// Hint implements config.Hinter.
func (*Timestamp) Hint(key string) string {
	return map[string]string{
		"match": "use field and format", "formats": "use format", "layouts": "use format",
		"locale": "leave it out: the names of months are read in the common European languages",
		"target": "this step sets only @timestamp; keep: true also leaves the text in its field",
	}[key]
}

// Hint implements config.Hinter.
func (*Replace) Hint(key string) string {
	if key == "with" {
		return "use replacement"
	}
	return ""
}

// unknown refuses a step that is only a name.
func (c *Config) unknown(name string) error {
	if hint := c.Hint(name); hint != "" {
		return fmt.Errorf("unknown step %q; %s", name, hint)
	}
	if kinds()[name] != nil {
		return fmt.Errorf("%s needs a value, as in %[1]s: message", name)
	}
	return config.Unknown("step or preset", name, slices.Compact(slices.Sorted(slices.Values(append(sortedKeys(presets), sortedKeys(kinds())...)))))
}
