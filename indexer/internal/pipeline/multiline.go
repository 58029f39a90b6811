package pipeline

import (
	"bytes"
	"errors"
	"maps"
	"slices"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/pattern"
	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
	"github.com/tailrace-logs/tailrace/internal/config"
)

// Multiline says where events begin and end, by presets or patterns.
type Multiline struct {
	Preset   []string `yaml:"preset" json:"preset,omitempty"`
	Start    string   `yaml:"start" json:"start,omitempty"`
	Continue string   `yaml:"continue" json:"continue,omitempty"`
	End      string   `yaml:"end" json:"end,omitempty"`
}

// Shorthand implements config.Shorthand.
func (*Multiline) Shorthand() string { return "preset" }

// apply sets Starts and Ends. A line starts an event if it matches start and
// neither continue nor a preset takes it for a continuation.
func (c *Multiline) apply(rules *regroup.Rules) error {
	patterns := c.Start + c.Continue + c.End
	switch {
	case slices.Equal(c.Preset, []string{"none"}) && patterns == "":
		return nil
	case slices.Contains(c.Preset, "none"):
		return config.At(errors.New("none goes with nothing else, since it makes each line an event; remove it, or the rest"), "preset")
	case len(c.Preset) == 0 && patterns == "":
		return errors.New("multiline is empty; give it start, continue, end or a preset, or write multiline: none")
	}
	start, startErr := optionalPattern(c.Start)
	more, moreErr := optionalPattern(c.Continue)
	end, endErr := optionalPattern(c.End)
	errs := []error{config.At(startErr, "start"), config.At(moreErr, "continue"), config.At(endErr, "end")}
	var continuations []continuation
	if more != nil {
		continuations = append(continuations, continuation{line: more})
	}
	for i, name := range c.Preset {
		preset, known := multilinePresets[name]
		if !known {
			return config.At(config.Unknown("multiline preset", name, append(slices.Sorted(maps.Keys(multilinePresets)), "none")), "preset", i)
		}
		continuations = append(continuations, preset()...)
	}
	if end != nil {
		rules.Ends = end.Match
	}
	if start != nil || continuations != nil {
		rules.Starts = starts(start, continuations)
	}
	return errors.Join(errs...)
}

func optionalPattern(source string) (*pattern.Pattern, error) {
	if source == "" {
		return nil, nil
	}
	return pattern.Compile(source)
}

// continuation describes lines that belong to the event before them.
type continuation struct {
	line   *pattern.Pattern
	negate bool             // the lines that do not match are meant
	after  *pattern.Pattern // if set, what the previous line must match
}

func starts(start *pattern.Pattern, continuations []continuation) func([]byte, func() []byte) bool {
	return func(line []byte, previous func() []byte) bool {
		if (start != nil && !start.Match(line)) || len(bytes.TrimLeft(line, " \t")) == 0 {
			return false
		}
		for _, c := range continuations {
			if c.line.Match(line) != c.negate && (c.after == nil || c.after.Match(previous())) {
				return false
			}
		}
		return true
	}
}
