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
	b.current = step{name: fmt.Sprintf("step %d (%s)", number, cmp.Or(string(c.Preset), kind))}
	b.readsChanging = false
	b.current.when, err = condition.Compile(c.If, b.Read)
	if err != nil {
		return config.At(err, "if")
	}
	b.current.run, err = spec.compile(b)
	if err != nil {
		return config.At(err, kind)
	}
	b.current.dependent = b.readsChanging
	if b.readsChanging {
		b.touch("error.message") // Whether the step fails depends on the table, and so does its error.
	}
	if b.current.run != nil {
		b.steps.list = append(b.steps.list, b.current)
	}
	return nil
}

// reads names the step's input, which is the message by default.
func (b *builder) reads(name string) (err error) {
	b.current.input = document.Message
	if name != "" {
		b.current.input, err = b.Read(name)
	}
	return config.At(err, "field")
}

// usesTable says that what the step writes may differ on a replay.
func (b *builder) usesTable() { b.readsChanging = true }

func (b *builder) setsTime() error {
	b.steps.timed = len(b.steps.list) + 1
	if b.readsChanging {
		return errors.New("the time names the index, so it cannot depend on a table that can change")
	}
	return nil
}
