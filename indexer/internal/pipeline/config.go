// Package pipeline turns a regrouped event into its document, and names its index.
package pipeline

import (
	"errors"
	"fmt"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/condition"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/step"
	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
	"github.com/tailrace-logs/tailrace/internal/config"
)

// Config is one pipeline. Its JSON form is stored, so keys may be added to it but never renamed.
type Config struct {
	Match        Match             `yaml:"match" json:"match,omitzero"`
	PathFields   string            `yaml:"path_fields" json:"path_fields,omitempty"`
	Container    *bool             `yaml:"container" json:"container,omitempty"`
	Multiline    *Multiline        `yaml:"multiline" json:"multiline,omitempty"`
	Correlate    *Correlate        `yaml:"correlate" json:"correlate,omitempty"`
	MaxEventSize size              `yaml:"max_event_size" json:"max_event_size,omitempty"`
	Keep         *condition.Config `yaml:"keep" json:"keep,omitempty"`
	Drop         *condition.Config `yaml:"drop" json:"drop,omitempty"`
	Steps        []step.Config     `yaml:"steps" json:"steps,omitempty"`
	route.Config `yaml:",inline"`
}

// size is written as in the rest of the config, and stored as a number.
type size int64

func (s *size) UnmarshalText(text []byte) error { return (*config.Size)(s).UnmarshalText(text) }

func (s *size) UnmarshalJSON(text []byte) error { return s.UnmarshalText(text) }

// Correlate gathers the events of one stream that share a key.
type Correlate struct {
	Key       string        `yaml:"key" json:"key,omitempty"`
	End       string        `yaml:"end" json:"end,omitempty"`
	Timeout   time.Duration `yaml:"timeout" json:"timeout,omitempty"`
	MaxEvents int           `yaml:"max_events" json:"max_events,omitempty"`
}

// Shorthand implements config.Shorthand.
func (*Correlate) Shorthand() string { return "key" }

type pipeline struct {
	match      Match
	fields     *step.Fields
	paths      *pathFields
	container  *container
	correlator *correlator
	rules      regroup.Rules
	steps      *step.Steps
	router     *route.Router
	// early filters read only the text, and so spare a dropped event its steps.
	early, late filters
}

type filters struct{ keep, drop *condition.Condition }

func (f filters) pass(e *step.Event) bool {
	return (f.keep == nil || f.keep.Holds(e.Text, &e.Document)) && (f.drop == nil || !f.drop.Holds(e.Text, &e.Document))
}

func compile(c *Config, o Options) (*pipeline, error) {
	p := &pipeline{match: c.Match, fields: step.NewFields()}
	var pathErr, keyErr, err error
	p.paths, pathErr = compilePathFields(c.PathFields, p.fields)
	p.container = compileContainer(c.Container, p.fields)
	p.correlator, keyErr = compileCorrelator(c.Correlate, p.fields)
	if err = errors.Join(config.At(pathErr, "path_fields"), config.At(keyErr, "correlate")); err != nil {
		return nil, err
	}
	if p.steps, err = step.Compile(c.Steps, p.fields, step.Env{Dir: o.Dir, Log: o.Log}); err != nil {
		return nil, config.At(err, "steps")
	}
	p.router, err = route.Compile(c.Config, p.routeField, o.Admission, o.Log)
	return p, errors.Join(config.At(c.Match.validate(), "match"), p.compileRules(c), p.compileFilters(c), err)
}

func (p *pipeline) routeField(name string) (document.Field, error) {
	switch name {
	case "source":
		name = "event.dataset"
	case "host":
		name = "host.name"
	}
	return p.fields.ReadStable(name)
}

func (p *pipeline) compileRules(c *Config) error {
	const least, most = 1 << 10, 8 << 20
	p.rules = regroup.Rules{MaxEventSize: regroup.DefaultMaxEventSize, HoldPartial: p.steps.Redacts()}
	if size := c.MaxEventSize; size != 0 {
		if p.rules.MaxEventSize = int(size); size < least || size > most {
			return config.At(fmt.Errorf("use a size from %v to %v", config.Size(least), config.Size(most)), "max_event_size")
		}
	}
	if c.Multiline == nil {
		p.rules.Starts = p.steps.Starts()
		return nil
	}
	return config.At(c.Multiline.Apply(&p.rules), "multiline")
}

func (p *pipeline) compileFilters(c *Config) error {
	keep, keepErr := condition.Compile(c.Keep, p.fields.ReadStable)
	drop, dropErr := condition.Compile(c.Drop, p.fields.ReadStable)
	if p.early.keep = keep; keep != nil && keep.ReadsFields() {
		p.early.keep, p.late.keep = nil, keep
	}
	if p.early.drop = drop; drop != nil && drop.ReadsFields() {
		p.early.drop, p.late.drop = nil, drop
	}
	return errors.Join(config.At(keepErr, "keep"), config.At(dropErr, "drop"))
}
