package step

import (
	"bytes"
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/pattern"
	"github.com/tailrace-logs/tailrace/internal/config"
)

// KV reads keys and values with any separators. Its keys are named as in Logstash.
type KV struct {
	Content           `yaml:",inline"`
	FieldSplit        string   `yaml:"field_split" json:"field_split,omitempty"`
	ValueSplit        string   `yaml:"value_split" json:"value_split,omitempty"`
	FieldSplitPattern string   `yaml:"field_split_pattern" json:"field_split_pattern,omitempty"`
	ValueSplitPattern string   `yaml:"value_split_pattern" json:"value_split_pattern,omitempty"`
	SpacesInValues    bool     `yaml:"spaces_in_values" json:"spaces_in_values,omitempty"`
	Quotes            *string  `yaml:"quotes" json:"quotes,omitempty"`
	IncludeBrackets   *bool    `yaml:"include_brackets" json:"include_brackets,omitempty"`
	TrimKey           string   `yaml:"trim_key" json:"trim_key,omitempty"`
	TrimValue         string   `yaml:"trim_value" json:"trim_value,omitempty"`
	IncludeKeys       []string `yaml:"include_keys" json:"include_keys,omitempty"`
	ExcludeKeys       []string `yaml:"exclude_keys" json:"exclude_keys,omitempty"`
	Prefix            string   `yaml:"prefix" json:"prefix,omitempty"`
}

// These bytes stand for the matches of a separator's pattern. UTF-8 has none of them.
const (
	markPair = 0xfd + iota
	markKey
	markRest // the later bytes of a match that starts with markKey
)

// kvOptions is what kv adds to the syntax that it shares with logfmt.
type kvOptions struct {
	*KV
	betweenPairs, betweenKeyAndValue *pattern.Pattern // nil where single bytes separate
	afterKey                         []byte
	trimKey, trimValue               string
	allLines                         bool // Line ends separate pairs.
	commas                           bool // Only blanks separate pairs, so a comma before one is no part of a value.
	wordy                            bool // A space ends a value only before another pair.
}

// characterEscape has the escapes that people bring from Logstash and from the patterns of Elasticsearch.
var characterEscape = regexp.MustCompile(`\\[[:punct:]ntrs]`)

func characters(set string) string {
	return characterEscape.ReplaceAllStringFunc(set, func(escape string) string {
		return cmp.Or(map[string]string{`\n`: "\n", `\t`: "\t", `\r`: "\r", `\s`: " "}[escape], escape[1:])
	})
}

var looksLikePattern = regexp.MustCompile(`\\s[*+]|^\[.+\][*+]?$|\(\?|\\[dw]`)

// kvSeparator gives the bytes that separate, and the pattern whose matches are marked with them, if there is one.
func kvSeparator(key, set, source, usual string, mark byte) (string, *pattern.Pattern, error) {
	switch {
	case set != "" && source != "":
		return "", nil, config.At(errors.New("give either "+key+" or "+key+"_pattern"), key)
	case key == "field_split" && strings.Contains(source, "(?="):
		return "", nil, config.At(errors.New("lookaround cannot be matched in linear time; to end a value only before the next key, write spaces_in_values: true"), key+"_pattern")
	case looksLikePattern.MatchString(set):
		return "", nil, config.At(errors.New(key+" lists characters; give a regexp as "+key+"_pattern"), key)
	}
	set = characters(cmp.Or(set, usual))
	if source == "" && utf8.RuneCountInString(set) == len(set) {
		return set, nil, nil
	}
	if source == "" {
		each := strings.Split(set, "")
		for i := range each {
			each[i] = regexp.QuoteMeta(each[i])
		}
		source = strings.Join(each, "|")
	}
	p, err := pattern.Compile(source)
	return string([]byte{mark}), p, config.At(err, key+"_pattern")
}

func (c *KV) compile(b *builder) (action, error) {
	o := &kvOptions{KV: c, trimKey: characters(c.TrimKey), trimValue: characters(c.TrimValue)}
	pairs, pairPattern, pairErr := kvSeparator("field_split", c.FieldSplit, c.FieldSplitPattern, " ", markPair)
	keys, keyPattern, keyErr := kvSeparator("value_split", c.ValueSplit, c.ValueSplitPattern, "=", markKey)
	quotes, quoteErr := c.quotes()
	if err := errors.Join(pairErr, keyErr, quoteErr); err != nil {
		return nil, err
	}
	keys = cmp.Or(strings.Trim(keys, " "), keys) // Spaces around the separator are taken anyway.
	if slices.ContainsFunc([]byte(keys), func(b byte) bool { return strings.IndexByte(pairs, b) >= 0 }) {
		return nil, errors.New("field_split and value_split share a character; give each its own")
	}
	o.betweenPairs, o.betweenKeyAndValue, o.afterKey = pairPattern, keyPattern, []byte(keys)
	o.allLines = strings.Contains(pairs, "\n") || (pairPattern != nil && pairPattern.Match([]byte("\n")))
	o.commas = pairs == " "
	o.wordy = strings.Contains(pairs, " ") && (c.SpacesInValues || strings.TrimSpace(pairs) != "")
	syntax := newPairSyntax(pairs, keys, quotes)
	syntax.kv = o
	return c.Content.compile(b, syntax.read)
}

// quotes gives each opening character followed by its closing one.
func (c *KV) quotes() (pairs string, err error) {
	for _, quote := range *cmp.Or(c.Quotes, new(`"'`)) {
		if quote <= ' ' || quote >= utf8.RuneSelf {
			return "", config.At(errors.New("list ASCII characters, or give '' for none"), "quotes")
		}
		pairs += string([]rune{quote, quote})
	}
	if c.IncludeBrackets == nil || *c.IncludeBrackets {
		pairs += "()[]<>"
	}
	return pairs, nil
}

// begin gives the text with marks in the place of the matches of the separators' patterns.
func (o *kvOptions) begin(e *Event, text []byte) ([]byte, error) {
	s := &e.pairs
	if s.seen == nil || len(s.seen) > 256 { // One huge event must not slow down clearing for ever.
		s.seen, s.noClose = map[document.Field]bool{}, map[byte]int{}
	}
	clear(s.seen)
	clear(s.noClose)
	if o.betweenPairs == nil && o.betweenKeyAndValue == nil {
		return text, nil
	}
	s.marked = append(s.marked[:0], text...)
	mark := func(p *pattern.Pattern, first, rest byte) bool {
		return p == nil || len(text) == p.All(text, &e.bounds, func(bounds []int) {
			for at := bounds[0]; at < bounds[1]; at++ {
				s.marked[at] = rest
			}
			s.marked[bounds[0]] = first
		})
	}
	if !mark(o.betweenKeyAndValue, markKey, markRest) || !mark(o.betweenPairs, markPair, markPair) {
		return nil, errTooManyMatches
	}
	return s.marked, nil
}

// store makes a list of the values of a repeated key.
func (o *kvOptions) store(e *Event, into document.Field, key, value []byte) {
	key = bytes.Trim(bytes.TrimSpace(key), o.trimKey)
	if last := len(key) - 1; last > 1 && key[0] == key[last] && (key[0] == '"' || key[0] == '\'') {
		key = key[1:last]
	}
	isKey := func(name string) bool { return name == string(key) }
	if slices.ContainsFunc(o.ExcludeKeys, isKey) || (len(o.IncludeKeys) > 0 && !slices.ContainsFunc(o.IncludeKeys, isKey)) {
		return
	}
	if o.Prefix != "" {
		key = e.Keep(append(append(e.Buffer(), o.Prefix...), key...))
	}
	value = bytes.Trim(value, o.trimValue)
	field := e.member(into, key, document.Text)
	if field.IsBase() || !e.pairs.seen[field] {
		e.pairs.seen[field] = true
		e.setMember(into, key, document.Text, value)
		return
	}
	e.OpenArray(field)
	e.Set(e.content.Element(field), document.Text, value)
}
