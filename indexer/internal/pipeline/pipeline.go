// Package pipeline turns regrouped events into documents, and names their indices.
//
// Compile makes a Set of a config's pipelines, Bind picks the pipeline for one Stream, and a Renderer takes
// each of the stream's spans through it. The packages below this one are what a pipeline is made of.
package pipeline

import (
	"errors"
	"fmt"

	"github.com/tailrace-logs/tailrace/indexer/internal/period"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/condition"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/step"
	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
	"github.com/tailrace-logs/tailrace/internal/config"
)

// Config is one pipeline. Its JSON form is stored, so keys may be added to it but never renamed.
type Config struct {
	Name         string            `yaml:"name" json:"name,omitempty"`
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

// impliesAuto says that nothing in the pipeline depends on where events end or on how they are parsed.
func (c *Config) impliesAuto() bool {
	return c.Multiline == nil && c.Correlate == nil && c.Keep == nil && c.Drop == nil && step.LeaveTextWhole(c.Steps)
}

// size is written as in the rest of the config, and stored as a number.
type size int64

func (s *size) UnmarshalText(text []byte) error { return (*config.Size)(s).UnmarshalText(text) }

func (s *size) UnmarshalJSON(text []byte) error { return s.UnmarshalText(text) }

// pipeline is a compiled Config.
type pipeline struct {
	number     int // its place in the config, from 1, or 0 for the default pipeline
	place      int // its index among all of the set's pipelines, which OnTopic does not change
	name       string
	digest     string // It changes with the pipeline's config, and with the matches that come before it.
	match      Match
	fields     *step.Fields
	paths      *pathFields
	container  *container
	records    *recordRules
	correlator *correlator
	regrouping regroup.Rules
	steps      *step.Steps
	router     *route.Router
	// Filters that read only the text run first, so that a dropped event costs no steps.
	beforeSteps, afterSteps filters
}

type filters struct{ keep, drop *condition.Condition }

func (f filters) pass(e *step.Event) bool {
	return (f.keep == nil || f.keep.Holds(e.Text, &e.Document)) && (f.drop == nil || !f.drop.Holds(e.Text, &e.Document))
}

func compile(c *Config, o Options) (*pipeline, error) {
	p := &pipeline{name: c.Name, match: c.Match, fields: step.NewFields()}
	var pathErr, keyErr, err error
	p.paths, pathErr = compilePathFields(c.PathFields, p.fields)
	p.container = compileContainer(c.Container, p.fields)
	p.records = compileRecordRules(c, p.fields)
	p.correlator, keyErr = compileCorrelator(c.Correlate, p.fields)
	if err := errors.Join(config.At(pathErr, "path_fields"), config.At(keyErr, "correlate")); err != nil {
		return nil, err
	}
	compileSteps := step.Compile
	if c.impliesAuto() {
		compileSteps = step.CompileAfterAuto
	}
	p.steps, err = compileSteps(c.Steps, p.fields, step.Env{Dir: o.Dir, Log: o.Log})
	if err != nil {
		return nil, config.At(err, "steps")
	}
	routing := c.Config
	if o.IgnoreRetention {
		routing.Retention = period.Period{}
	}
	p.router, err = route.Compile(routing, p.routeField, o.Admission, o.Log)
	return p, errors.Join(config.At(c.Match.validate(), "match"), p.compileRegrouping(c), p.compileFilters(c), err)
}

// Recognises says whether the pipeline has an auto step, written or implied.
func (p *pipeline) Recognises() bool { return p.fields.HasAuto() }

// routeField resolves a field in an index name, where source and host are short for their fields.
func (p *pipeline) routeField(name string) (document.Field, error) {
	return p.fields.ReadStable(unabbreviated(name))
}

func unabbreviated(name string) string {
	switch name {
	case "source":
		return "event.dataset"
	case "host":
		return "host.name"
	}
	return name
}

func (p *pipeline) compileRegrouping(c *Config) error {
	const least, most = 1 << 10, 8 << 20
	p.regrouping = regroup.Rules{MaxEventSize: regroup.DefaultMaxEventSize, HoldPartial: p.steps.Redacts(), IsHeader: p.steps.IsHeader}
	if size := c.MaxEventSize; size != 0 {
		p.regrouping.MaxEventSize = int(size)
		if size < least || size > most {
			return config.At(fmt.Errorf("use a size from %v to %v", config.Size(least), config.Size(most)), "max_event_size")
		}
	}
	if c.Multiline != nil {
		return config.At(c.Multiline.apply(&p.regrouping), "multiline")
	}
	if p.steps.ImplyStarts() {
		p.regrouping.Starts = p.steps.Starts
	}
	return nil
}

func (p *pipeline) compileFilters(c *Config) error {
	keep, keepErr := condition.Compile(c.Keep, p.fields.ReadStable)
	drop, dropErr := condition.Compile(c.Drop, p.fields.ReadStable)
	p.filtersFor(keep).keep = keep
	p.filtersFor(drop).drop = drop
	return errors.Join(config.At(keepErr, "keep"), config.At(dropErr, "drop"))
}

func (p *pipeline) filtersFor(c *condition.Condition) *filters {
	if c != nil && c.ReadsFields() {
		return &p.afterSteps
	}
	return &p.beforeSteps
}
