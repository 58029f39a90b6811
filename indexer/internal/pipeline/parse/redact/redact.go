// Package redact finds secrets in text and replaces them.
package redact

import (
	"bytes"
	"errors"
	"maps"
	"slices"

	"github.com/go-faster/jx"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/pattern"
	"github.com/tailrace-logs/tailrace/internal/config"
)

// Config lists what to remove. Of a pattern with named groups, only those are secret.
type Config struct {
	Preset      []string `yaml:"preset" json:"preset,omitempty"`
	Pattern     []string `yaml:"pattern" json:"pattern,omitempty"`
	Replacement *string  `yaml:"replacement" json:"replacement,omitempty"`
	// FieldByField is set only in stored rules of version 2 or before, which did not carry a secret from one field to another.
	FieldByField bool `yaml:"-" json:"field_by_field,omitempty"`
}

// Shorthand implements config.Shorthand.
func (*Config) Shorthand() string { return "preset" }

// finder calls found with each secret's bounds. byContext says that the secret alone would not be found.
type finder func(s *Scratch, text []byte, found func(start, end int, byContext bool))

// Redactor is safe for concurrent use.
type Redactor struct {
	finders []finder
	// anchored are the finders whose patterns have ^ or $, and unanchored the same without those.
	// wholeValue are the unanchored ones that had both.
	anchored, unanchored, wholeValue []finder
	fieldByField                     bool
	replacement                      []byte
	byKey                            bool
}

// ByKey says that the fields which IsSecretKey picks hold secrets, whatever their values.
func (r *Redactor) ByKey() bool { return r.byKey }

// Compile reports faults at their keys.
func Compile(c *Config) (*Redactor, error) {
	if len(c.Preset)+len(c.Pattern) == 0 {
		return nil, errors.New("say what to redact: a preset (card, email, token) or a pattern")
	}
	r := &Redactor{replacement: []byte("[REDACTED]"), byKey: slices.Contains(c.Preset, "token"), fieldByField: c.FieldByField}
	if c.Replacement != nil {
		r.replacement = []byte(*c.Replacement)
	}
	for i, name := range c.Preset {
		if presets[name] == nil {
			return nil, config.At(config.Unknown("preset", name, slices.Sorted(maps.Keys(presets))), "preset", i)
		}
		r.finders = append(r.finders, presets[name]())
	}
	for i, source := range c.Pattern {
		p, err := pattern.Compile(source)
		if err != nil {
			return nil, config.At(err, "pattern", i)
		}
		r.finders = append(r.finders, byPattern(p))
		loose, had := withoutAnchors(p)
		if loose == nil {
			continue
		}
		r.anchored = append(r.anchored, byPattern(p))
		r.unanchored = append(r.unanchored, byPattern(loose))
		if had == atStart|atEnd {
			r.wholeValue = append(r.wholeValue, byPattern(loose))
		}
	}
	return r, nil
}

func byPattern(p *pattern.Pattern) finder {
	names := p.Names()
	grouped := slices.Max(names) != ""
	return func(s *Scratch, text []byte, found func(int, int, bool)) {
		searched := p.All(text, &s.bounds, func(bounds []int) {
			for group, name := range names {
				if (name != "" || (group == 0 && !grouped)) && bounds[2*group] < bounds[2*group+1] {
					found(bounds[2*group], bounds[2*group+1], grouped)
				}
			}
		})
		if searched < len(text) {
			found(searched, len(text), false)
		}
	}
}

// Scratch is one goroutine's. Its zero value is ready.
type Scratch struct {
	bounds []int
	spans  [][2]int
	// known has the event's secrets that only the words around them give away. A step may
	// part a secret from those words, as logfmt does with password=x, so they are remembered.
	known map[string]bool
	long  [][]byte // the first few of known that are unlikely to stand in other text by chance
	found func(start, end int, byContext bool)
	learn []byte // the text in which found notes secrets
	clean []byte // the whole text, if it has no secret
	// searched are the values in which Gather found nothing, in the order in which Replace will meet them, from next on.
	searched [][]byte
	next     int
	carried  carried
}

// Learn forgets the last event, and notes the secrets that only this one's whole text gives away.
func (r *Redactor) Learn(s *Scratch, text []byte) {
	clear(s.known)
	s.long = s.long[:0]
	s.searched, s.next = s.searched[:0], 0
	s.learn = text
	r.find(s, text)
	s.learn = nil
	s.clean = nil
	s.carried.reset(text, s.spans)
	if len(s.spans) == 0 {
		s.clean = text
	} else if !r.fieldByField {
		r.carryAnchored(s)
	}
}

func (r *Redactor) find(s *Scratch, text []byte) {
	s.spans = s.spans[:0]
	if s.found == nil {
		s.known = map[string]bool{}
		s.found = s.add // Binding the method once saves an allocation for each search.
	}
	for _, find := range r.finders {
		find(s, text, s.found)
	}
}

func (s *Scratch) add(start, end int, byContext bool) {
	s.spans = append(s.spans, [2]int{start, end})
	if !byContext || s.learn == nil {
		return
	}
	secret := s.learn[start:end]
	s.Note(secret)
	if bytes.IndexByte(secret, '\\') >= 0 {
		if plain, err := jx.DecodeBytes(slices.Concat([]byte(`"`), secret, []byte(`"`))).StrBytes(); err == nil {
			s.Note(plain)
		}
	}
}

// Note adds a secret to those that Learn found.
func (s *Scratch) Note(secret []byte) {
	if isCommon(secret) {
		return
	}
	s.clean = nil
	s.note(secret)
	s.note(bytes.ToLower(secret)) // Text often repeats a secret in lower case.
}

// isCommon picks the values that other fields hold for reasons of their own.
func isCommon(secret []byte) bool {
	switch string(secret) {
	case "", "null", "true", "false":
		return true
	}
	return false
}

// Noted secrets are looked for inside other text if they have minLong bytes, and only the first maxLong of those.
const minLong, maxLong = 6, 64

func (s *Scratch) note(secret []byte) {
	if !s.known[string(secret)] && len(secret) >= minLong && len(s.long) < maxLong {
		s.long = append(s.long, secret)
	}
	s.known[string(secret)] = true
}

// Follow notes what an edit has made of the secrets in a value, since it may have left them in a form that nothing finds.
func (r *Redactor) Follow(s *Scratch, value []byte, edit func(secret []byte) []byte) {
	if s.known[string(value)] {
		s.Note(edit(value))
	}
	r.findAll(s, value)
	secrets := len(s.spans)
	searched := true // that every edited secret will be looked for inside other text
	for _, span := range s.spans {
		changed := edit(value[span[0]:span[1]])
		searched = searched && len(changed) >= minLong && len(s.long) < maxLong
		s.Note(changed)
	}
	if searched {
		return
	}
	// If the edit has also changed the words that gave such a secret away, only hiding the whole value is safe.
	changed := edit(value)
	r.findAll(s, changed)
	if len(s.spans) < secrets {
		s.Note(changed)
	}
}

// findAll is find for the noted secrets too.
func (r *Redactor) findAll(s *Scratch, text []byte) {
	r.find(s, text)
	s.findNoted(text)
}

func (s *Scratch) findNoted(text []byte) {
	s.spans = s.carried.appendSpans(s.spans, text)
	for _, secret := range s.long {
		for from := 0; ; from += len(secret) {
			at := bytes.Index(text[from:], secret)
			from += at
			if at < 0 {
				break
			}
			s.spans = append(s.spans, [2]int{from, from + len(secret)})
		}
	}
}

// Replace gives a value of the event that Learn last saw without its secrets, and whether it had any.
func (r *Redactor) Replace(s *Scratch, text []byte) ([]byte, bool) {
	searched := s.next < len(s.searched) && isSame(text, s.searched[s.next])
	if searched {
		s.next++
	}
	switch {
	case len(text) == 0 || isSame(text, s.clean):
		return text, false
	case len(s.known) > 0 && s.known[string(text)]:
		return r.replacement, true
	case searched:
		s.spans = s.spans[:0]
		s.findNoted(text)
	default:
		r.findAll(s, text)
	}
	if len(s.spans) == 0 {
		return text, false
	}
	slices.SortFunc(s.spans, compareSpans)
	result, done := make([]byte, 0, len(text)+len(r.replacement)), 0
	for i, span := range s.spans {
		if span[0] > done || i == 0 {
			result = append(append(result, text[done:span[0]]...), r.replacement...)
		}
		done = max(done, span[1])
	}
	return append(result, text[done:]...), true
}
