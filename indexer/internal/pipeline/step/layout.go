package step

import (
	"slices"
	"strings"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/layout"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/pattern"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/timestamp"
	"github.com/tailrace-logs/tailrace/internal/config"
)

// Layout reads events by the format that their program writes them with.
type Layout struct {
	Patterns   []string `yaml:"pattern" json:"pattern,omitempty"`
	Field      string   `yaml:"field" json:"field,omitempty"`
	Syntax     string   `yaml:"syntax" json:"syntax,omitempty"`
	DateFormat string   `yaml:"date_format" json:"date_format,omitempty"`
}

// Shorthand implements config.Shorthand.
func (*Layout) Shorthand() string { return "pattern" }

func (c *Layout) compile(b *builder) (action, error) {
	layouts := map[string]*layout.Layout{}
	var starts []func([]byte) bool
	for i, source := range c.Patterns {
		l, err := layout.Compile(source, c.Syntax, c.DateFormat)
		if err != nil {
			return nil, config.At(err, "pattern", i)
		}
		layouts[source] = l
		b.steps.severalLines = b.steps.severalLines || strings.Contains(l.Event, "\n")
		if l.Start == "" {
			continue
		}
		start, err := pattern.Compile(l.Start)
		if err != nil {
			return nil, config.At(err, "pattern", i)
		}
		starts = append(starts, func(line []byte) bool {
			return start.Match(line) || (hasColours(line) && start.Match(withoutColours(line)))
		})
	}
	if len(starts) < len(c.Patterns) {
		starts = nil
	}
	if err := b.parses(c.Field, starts...); err != nil {
		return nil, err
	}
	return firstMatch(c.Patterns, func(source string) (*extractor, error) {
		l := layouts[source]
		x, err := b.extractor(l.Event, []timestamp.Format{l.Time})
		if err != nil {
			return nil, err
		}
		x.coloured = l.Coloured
		if l.Second != l.Event {
			x.level = max(0, slices.Index(x.pattern.Names(), "log.level"))
			x.second, err = b.extractor(l.Second, []timestamp.Format{l.Time})
		}
		return x, err
	})
}
