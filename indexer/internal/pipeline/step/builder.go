package step

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/condition"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/internal/config"
)

// builder compiles one pipeline's steps, in order.
type builder struct {
	*Fields
	Env
	steps Steps
	// current.when is not nil if the step has a condition, or lies in a group that has one. own is only the former.
	current step
	own     *condition.Condition
	group   enclosure
	parsed  bool // the message is no longer the event's own text
}

// Compile adds to fields those that the steps fill.
func Compile(configs []Config, fields *Fields, env Env) (*Steps, error) {
	b := &builder{Fields: fields, Env: env}
	if err := b.addAll(configs, "step "); err != nil {
		return nil, err
	}
	return &b.steps, nil
}

// addAll names each step by the prefix and its number.
func (b *builder) addAll(configs []Config, prefix string) error {
	for i := range configs {
		// Later steps would only add complaints about the fields that this one lacks.
		if err := b.add(&configs[i], prefix+strconv.Itoa(i+1)); err != nil {
			return config.At(err, i)
		}
	}
	return nil
}

func (b *builder) add(c *Config, place string) error {
	kind, spec, err := c.only()
	if err != nil {
		return err
	}
	b.readsChanging = b.group.readsChanging
	b.own, err = condition.Compile(c.If, b.Read)
	if err != nil {
		return config.At(err, "if")
	}
	if c.Steps != nil {
		return b.addGroup(c, place)
	}
	b.current = step{name: fmt.Sprintf("%s (%s)", place, cmp.Or(string(c.Preset), kind)), when: cmp.Or(b.own, b.group.when)}
	b.current.run, err = spec.compile(b)
	if err != nil {
		return config.At(err, kind)
	}
	b.current.when = b.own
	b.current.dependent = b.readsChanging
	if b.readsChanging { // Whether the step fails depends on the table, and so does the first failure.
		b.touch("error.message")
		b.touch("error.step")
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
