package route

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/condition"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
)

const (
	// maxName leaves room, within the engines' 255 bytes, for what a replay or a file name adds.
	maxName = 200
	// maxFixed bounds a name as the config has it, which leaves room for the values.
	maxFixed = 120
)

// part is fixed text, a field, or a date as a Go layout.
type part struct {
	text  string
	field document.Field
	date  string
}

// indexName is an index name as the config has it, with its fields and dates, compiled.
type indexName struct {
	source string
	parts  []part
	fields []document.Field
	// periodLayout has the year and the month, as far as the name has them.
	periodLayout string
	// patterns has the latest results of patternFor, which are slow to compile.
	patterns *lru.Cache[string, NamePattern]
}

// patternsKept bounds those of one name, since agents choose the sources.
const patternsKept = 256

var (
	namePart    = regexp.MustCompile(`\{[^{}]*\}|[^{}]+|[{}]`)
	datePattern = regexp.MustCompile(`^\+?(?:(?:yyyy|YYYY|yy|MM|dd)[._-]?)+$`)
	dateLike    = regexp.MustCompile(`(?i)^\+|yy|^(?:mm|dd|hh|ww)$`)
	dateLayout  = strings.NewReplacer("+", "", "yyyy", "2006", "YYYY", "2006", "yy", "06", "MM", "01", "dd", "02")
)

func compileName(source string, resolve condition.Resolver) (*indexName, error) {
	n := &indexName{source: source}
	n.patterns, _ = lru.New[string, NamePattern](patternsKept) // It refuses only a size below 1.
	for _, text := range namePart.FindAllString(source, -1) {
		p, err := compilePart(text, resolve)
		if err != nil {
			return nil, fmt.Errorf("the index name %q: %w", source, err)
		}
		n.parts = append(n.parts, p)
		if p.field != document.Root {
			n.fields = append(n.fields, p.field)
		}
	}
	if n.hasDate("06") {
		n.periodLayout = "2006"
	}
	if n.hasDate("01") {
		n.periodLayout += ".01"
	}
	first, _ := utf8.DecodeRuneInString(source)
	switch {
	case !unicode.IsLetter(first) && !unicode.IsDigit(first):
		return nil, fmt.Errorf("the index name %q must start with a fixed letter or digit, so that one template covers its indices; write one such as logs-{source}-{yyyy.MM}", source)
	case len(source) > maxFixed:
		return nil, fmt.Errorf("the index name is longer than %d bytes; shorten it", maxFixed)
	}
	return n, nil
}

func compilePart(text string, resolve condition.Resolver) (part, error) {
	inner := strings.TrimSpace(strings.Trim(text, "{}"))
	switch {
	case text == "{" || text == "}" || strings.Contains(text, "%"):
		return part{}, errors.New("write a field or a date in one pair of braces, as in {tag} or {yyyy.MM}")
	case text[0] != '{':
		if legal := string(appendLegal(nil, []byte(text))); legal != text {
			return part{}, fmt.Errorf(`an index name is in lower case, with no space or any of \/*?"<>|,#: so write %q`, legal)
		}
		return part{text: text}, nil
	case datePattern.MatchString(inner):
		return part{date: dateLayout.Replace(inner)}, nil
	case dateLike.MatchString(inner):
		return part{}, fmt.Errorf("%s is not a date that it can take; use yyyy, MM and dd, as in {yyyy.MM} or {yyyy.MM.dd}", text)
	}
	field, err := resolve(inner)
	return part{field: field}, err
}

// prefix is the fixed text that the name starts with.
func (n *indexName) prefix() string { return n.parts[0].text }

func (n *indexName) hasDate(layout string) bool {
	return slices.ContainsFunc(n.parts, func(p part) bool { return strings.Contains(p.date, layout) })
}

// period names the month or year within which values count against max_index_values. It is "" if they count for ever.
func (n *indexName) period(at time.Time) string { return at.UTC().Format(n.periodLayout) }

// takesOnlyOrigin says that a file's content has no say in the name, but for the date.
func (n *indexName) takesOnlyOrigin() bool {
	return !slices.ContainsFunc(n.fields, func(f document.Field) bool { return f != document.EventDataset && f != document.HostName })
}

// withoutFields gives the pattern with word in place of each field.
func (n *indexName) withoutFields(word string) string {
	texts := namePart.FindAllString(n.source, -1)
	for i, p := range n.parts {
		if p.field != document.Root {
			texts[i] = word
		}
	}
	return strings.Join(texts, "")
}

// render gives the name, and the values in it. It gives only the reason where a value is missing or too long.
func (n *indexName) render(d *document.Document, at time.Time) (index, values string, unusable Diversion) {
	var text, joined []byte
	for _, p := range n.parts {
		switch {
		case p.date != "":
			text = at.UTC().AppendFormat(text, p.date)
		case p.field == document.Root:
			text = append(text, p.text...)
		default:
			value, _ := d.Value(p.field)
			if len(value) == 0 {
				return "", "", MissingValue
			}
			if len(value) > maxName {
				return "", "", LongValue
			}
			text = appendLegal(text, value)
			joined = appendLegal(append(joined, '/'), value)
		}
	}
	if len(text) > maxName {
		return "", "", LongValue
	}
	return string(text), strings.TrimPrefix(string(joined), "/"), NotDiverted
}

func appendLegal(dst, value []byte) []byte {
	for _, r := range string(value) {
		if r == utf8.RuneError || r == ' ' || !unicode.IsPrint(r) || strings.ContainsRune(`\/*?"<>|,#:`, r) {
			r = '_'
		}
		dst = utf8.AppendRune(dst, unicode.ToLower(r))
	}
	return dst
}

// patternFor matches the names that a source's events can get, or with "" any.
func (n *indexName) patternFor(source string) NamePattern {
	if !slices.Contains(n.fields, document.EventDataset) {
		source = ""
	}
	if known, ok := n.patterns.Get(source); ok {
		return known
	}
	parts := make([]NamePart, len(n.parts))
	for i, p := range n.parts {
		parts[i] = NamePart{Text: p.text, Layout: p.date}
		if p.field == document.EventDataset {
			parts[i].Text = string(appendLegal(nil, []byte(source)))
		}
	}
	pattern := NewNamePattern(parts...)
	n.patterns.Add(source, pattern)
	return pattern
}
