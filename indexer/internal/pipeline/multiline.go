package pipeline

import (
	"bytes"
	"errors"
	"maps"
	"slices"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/pattern"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/recognise"
	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
	"github.com/tailrace-logs/tailrace/internal/config"
)

// Multiline says where events begin and end, by presets or patterns.
type Multiline struct {
	Preset        []string       `yaml:"preset" json:"preset,omitempty"`
	Start         string         `yaml:"start" json:"start,omitempty"`
	Continue      string         `yaml:"continue" json:"continue,omitempty"`
	End           string         `yaml:"end" json:"end,omitempty"`
	Join          []Continuation `yaml:"join" json:"join,omitempty"`
	IgnoreColours bool           `yaml:"ignore_colours" json:"ignore_colours,omitempty"`
}

// Continuation describes lines that belong to the event before them.
type Continuation struct {
	Line string `yaml:"line" json:"line,omitempty"`
	// Negate means the lines that do not match.
	Negate bool `yaml:"negate" json:"negate,omitempty"`
	// After, if set, is what the previous line must match.
	After string `yaml:"after" json:"after,omitempty"`
}

// Shorthand implements config.Shorthand.
func (*Multiline) Shorthand() string { return "preset" }

func (c *Multiline) apply(rules *regroup.Rules) error {
	hasPatterns := c.Start+c.Continue+c.End != "" || len(c.Join) > 0
	switch {
	case slices.Equal(c.Preset, []string{"none"}) && !hasPatterns:
		return nil
	case slices.Contains(c.Preset, "none"):
		return config.At(errors.New("none goes with nothing else, since it makes each line an event; remove it, or the rest"), "preset")
	case len(c.Preset) == 0 && !hasPatterns:
		return errors.New("multiline is empty; give it start, continue, end or a preset, or write multiline: none")
	}
	s := &startRule{ignoreColours: c.IgnoreColours}
	var startErr error
	s.start, startErr = optionalPattern(c.Start)
	end, endErr := optionalPattern(c.End)
	if end != nil {
		rules.Ends = end.Match
	}
	if c.Start+c.Continue != "" || len(c.Join)+len(c.Preset) > 0 {
		rules.Starts = s.starts
	}
	return errors.Join(config.At(startErr, "start"), s.addContinuations(c), config.At(endErr, "end"), s.addPresets(c.Preset))
}

func optionalPattern(source string) (*pattern.Pattern, error) {
	if source == "" {
		return nil, nil
	}
	return pattern.Compile(source)
}

// startRule is a compiled Multiline. A line starts an event if it matches start, and nothing takes it for a continuation.
type startRule struct {
	start         *pattern.Pattern
	ignoreColours bool
	continuations []continuation
	dated         bool
	languages     recognise.Language
}

// continuation is a compiled Continuation.
type continuation struct {
	line, after *pattern.Pattern
	negate      bool
}

func (s *startRule) addContinuations(c *Multiline) error {
	var errs []error
	if c.Continue != "" {
		line, err := pattern.Compile(c.Continue)
		s.continuations = append(s.continuations, continuation{line: line})
		errs = append(errs, config.At(err, "continue"))
	}
	for i, join := range c.Join {
		line, lineErr := pattern.Compile(join.Line)
		after, afterErr := optionalPattern(join.After)
		if join.Line == "" && join.After == "" {
			lineErr = errors.New("this would join every line; give it a pattern")
		}
		s.continuations = append(s.continuations, continuation{line, after, join.Negate})
		errs = append(errs, config.At(lineErr, "join", i, "line"), config.At(afterErr, "join", i, "after"))
	}
	return errors.Join(errs...)
}

func (s *startRule) addPresets(names []string) error {
	for i, name := range names {
		language, known := multilinePresets[name]
		if !known {
			return config.At(config.Unknown("multiline preset", name, append(slices.Sorted(maps.Keys(multilinePresets)), "none")), "preset", i)
		}
		s.languages |= language
		s.dated = s.dated || name == datedPreset
	}
	return nil
}

func (s *startRule) starts(line []byte, previous func() []byte, open recognise.Open) bool {
	if !s.matchesStart(line) || len(bytes.TrimLeft(line, " \t")) == 0 || (s.dated && !recognise.Dated(line)) {
		return false
	}
	for _, c := range s.continuations {
		if c.line.Match(line) != c.negate && (c.after == nil || c.after.Match(previous())) {
			return false
		}
	}
	switch {
	case s.languages == 0:
		return true
	case s.start != nil || s.dated: // That has shown that the line is no part of an exception's message.
		return !s.languages.InTrace(line, previous)
	}
	return s.languages.Starts(line, previous, open)
}

func (s *startRule) matchesStart(line []byte) bool {
	return s.start == nil || s.start.Match(line) ||
		(s.ignoreColours && recognise.HasColours(line) && s.start.Match(recognise.AppendWithoutColours(nil, line)))
}
