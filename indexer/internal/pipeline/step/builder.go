package step

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/condition"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/internal/config"
)

// builder compiles one pipeline's steps, in order.
type builder struct {
	*Fields
	Env
	steps   Steps
	current step
	parsed  bool // the message is no longer the event's own text
}

// Compile adds to fields those that the steps fill.
func Compile(configs []Config, fields *Fields, env Env) (*Steps, error) {
	b := &builder{Fields: fields, Env: env}
	for i := range configs {
		// Later steps would only add complaints about the fields that this one lacks.
		if err := b.add(&configs[i], i+1); err != nil {
			return nil, config.At(err, i)
		}
	}
	return &b.steps, nil
}

func (b *builder) add(c *Config, number int) error {
	kind, spec, err := c.only()
	if err != nil {
		return err
	}
	b.current, b.readsChanging = step{name: fmt.Sprintf("step %d (%s)", number, cmp.Or(string(c.Preset), kind))}, false
	if b.current.when, err = condition.Compile(c.If, b.Read); err != nil {
		return config.At(err, "if")
	}
	if b.current.run, err = spec.compile(b); err != nil {
		return config.At(err, kind)
	}
	// Failing keeps an event that a filter would drop, so no table may decide it.
	if b.current.dependent = b.readsChanging; b.readsChanging {
		b.touch("error.message")
	}
	if b.current.run != nil {
		b.steps.list = append(b.steps.list, b.current)
	}
	return nil
}

// reads names the step's input, which is the message by default.
func (b *builder) reads(name string) (err error) {
	if b.current.input = document.Message; name != "" {
		b.current.input, err = b.Read(name)
	}
	return config.At(err, "field")
}

// parses is reads for a step that takes text apart. starts tell the first lines
// of its format; without any, each line may be an event.
func (b *builder) parses(name string, starts ...func([]byte) bool) error {
	if err := b.reads(name); err != nil || b.parsed || b.current.input != document.Message {
		return err
	}
	b.parsed = b.current.when == nil || len(starts) == 0
	if b.steps.starts = append(b.steps.starts, starts...); len(starts) == 0 {
		b.steps.starts = nil
	}
	return nil
}

// usesTable says that what the step writes may differ on a replay.
func (b *builder) usesTable() { b.readsChanging = true }

func (b *builder) setsTime() error {
	if b.steps.timed = len(b.steps.list) + 1; b.readsChanging {
		return errors.New("the time names the index, so it cannot depend on a table that can change")
	}
	return nil
}
