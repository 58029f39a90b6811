package step

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/condition"
	"github.com/tailrace-logs/tailrace/internal/config"
)

// Group is steps under one condition, which is judged once, before the first of them.
type Group []Config

// compile makes a Group one of the kinds of step. The builder adds its members itself, since it also has the else.
func (Group) compile(*builder) (action, error) { return nil, errors.ErrUnsupported }

const maxGroupDepth = 8

// enclosure describes all the groups around the step that is being compiled.
type enclosure struct {
	depth                      int
	when                       *condition.Condition // the innermost
	readsFields, readsChanging bool
}

// addGroup puts the members into the one list of steps, behind a step that skips them.
func (b *builder) addGroup(c *Config, place string) error {
	outer := b.group
	defer func() { b.group = outer }()
	b.group = enclosure{
		depth: outer.depth + 1, when: cmp.Or(b.own, outer.when),
		readsFields: outer.readsFields || b.own.ReadsFields(), readsChanging: b.readsChanging,
	}
	if b.group.depth > maxGroupDepth {
		return fmt.Errorf("steps lie more than the limit of %d deep here; join some conditions with and", maxGroupDepth)
	}
	entrance := b.addSkip(b.own)
	if err := b.addAll(c.Steps, place+"."); err != nil {
		return config.At(err, "steps")
	}
	exit := b.addSkip(new(condition.Condition)) // It never holds, so the else is skipped.
	err := b.addAll(c.Else, place+".else.")
	b.steps.list[entrance].skip = exit - entrance
	b.steps.list[exit].skip = len(b.steps.list) - 1 - exit
	return config.At(err, "else")
}

// addSkip gives the position of a new step that only tests a condition.
func (b *builder) addSkip(unless *condition.Condition) int {
	b.steps.list = append(b.steps.list, step{when: unless, run: func(*Event, []byte) error { return nil }})
	return len(b.steps.list) - 1
}

// Walk visits each step, also inside groups, and places the errors that visit gives.
func Walk(configs []Config, visit func(*Config) error) error {
	errs := make([]error, len(configs))
	for i := range configs {
		c := &configs[i]
		errs[i] = config.At(errors.Join(visit(c), config.At(Walk(c.Steps, visit), "steps"), config.At(Walk(c.Else, visit), "else")), i)
	}
	return errors.Join(errs...)
}
