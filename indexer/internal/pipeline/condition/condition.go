// Package condition tests events: by the text that they hold, or by an expression on their fields.
package condition

import (
	"bytes"
	"errors"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/pattern"
	"github.com/tailrace-logs/tailrace/internal/config"
)

// Config holds when any of its tests does.
type Config struct {
	Contains []string `yaml:"contains" json:"contains,omitempty"`
	Regex    []string `yaml:"regex" json:"regex,omitempty"`
	Expr     string   `yaml:"expr" json:"expr,omitempty"`
}

// Shorthand implements config.Shorthand.
func (*Config) Shorthand() string { return "expr" }

// Resolver gives the field that a name stands for.
type Resolver func(name string) (document.Field, error)

// Condition is safe for concurrent use.
type Condition struct {
	substrings [][]byte
	patterns   []*pattern.Pattern
	expression test
}

// Compile gives nil if there is no config.
func Compile(c *Config, resolve Resolver) (*Condition, error) {
	if c == nil {
		return nil, nil
	}
	if len(c.Contains)+len(c.Regex)+len(c.Expr) == 0 {
		return nil, errors.New("this condition is empty; give it contains, regex or expr")
	}
	var compiled Condition
	var errs []error
	for i, text := range c.Contains {
		if text == "" {
			return nil, config.At(errors.New("every event contains the empty text; remove it"), "contains", i)
		}
		compiled.substrings = append(compiled.substrings, []byte(text))
	}
	for i, source := range c.Regex {
		p, err := pattern.Compile(source)
		compiled.patterns = append(compiled.patterns, p)
		errs = append(errs, config.At(err, "regex", i))
	}
	if c.Expr != "" {
		var err error
		compiled.expression, err = compileExpression(c.Expr, resolve)
		errs = append(errs, config.At(err, "expr"))
	}
	return &compiled, errors.Join(errs...)
}

// ReadsFields says whether Holds needs a document. It takes nil.
func (c *Condition) ReadsFields() bool { return c != nil && c.expression != nil }

// Holds tests an event's whole text and its fields.
func (c *Condition) Holds(text []byte, d *document.Document) bool {
	// Substrings such as levels mostly stand near the start. Finding one there saves searching all the text for the others.
	const head = 64
	if len(c.substrings) > 1 && len(text) > head && c.contains(text[:head]) || c.contains(text) {
		return true
	}
	for _, p := range c.patterns {
		if p.Match(text) {
			return true
		}
	}
	return c.expression != nil && c.expression(d)
}

func (c *Condition) contains(text []byte) bool {
	for _, s := range c.substrings {
		if bytes.Contains(text, s) {
			return true
		}
	}
	return false
}
