package step

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/condition"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/internal/config"
)

// forEach compiles one action for each name, and gives one that runs them all.
func forEach(names []string, compile func(name string) (action, error)) (action, error) {
	if len(names) == 0 {
		return nil, errors.New("name at least one field")
	}
	actions, errs := make([]action, len(names)), make([]error, len(names))
	for i, name := range names {
		actions[i], errs[i] = compile(name)
		errs[i] = config.At(errs[i], name)
	}
	return inTurn(actions), errors.Join(errs...)
}

// inTurn runs all the actions, and gives the first failure.
func inTurn(actions []action) action {
	return func(e *Event, _ []byte) (fault error) {
		for _, act := range actions {
			if err := act(e, nil); fault == nil {
				fault = err
			}
		}
		return fault
	}
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// Rename maps old names to new ones.
type Rename map[string]string

func (c Rename) compile(b *builder) (action, error) {
	return forEach(sortedKeys(c), func(name string) (action, error) {
		if _, chained := c[c[name]]; chained {
			return nil, fmt.Errorf("%s is both an old and a new name, which leaves the order open; use two steps", c[name])
		}
		from, fromErr := b.change(name)
		to, toErr := b.Write(c[name], "")
		b.moveTypes(name, c[name])
		single := to.IsBase() || within(c[name], "labels")
		errNested := fmt.Errorf("%s holds one value, and %s has several", c[name], name)
		return func(e *Event, _ []byte) error {
			if e.Kind(from) >= document.Array && single {
				return errNested
			}
			e.noteFormer(from)
			e.noteFormer(to)
			e.Move(from, to)
			return nil
		}, errors.Join(fromErr, toErr)
	})
}

// Remove lists fields.
type Remove []string

func (c Remove) compile(b *builder) (action, error) {
	return forEach(c, func(name string) (action, error) {
		field, err := b.change(name)
		return func(e *Event, _ []byte) error {
			e.noteFormer(field)
			e.Remove(field)
			return nil
		}, err
	})
}

// Convert maps fields to types.
type Convert map[string]string

func (c Convert) compile(b *builder) (action, error) {
	return forEach(sortedKeys(c), func(name string) (action, error) {
		if _, err := b.Read(name); err != nil {
			return nil, err
		}
		if b.current.when == nil {
			delete(b.Types, name)
		}
		t, err := b.typed(name, c[name])
		return func(e *Event, _ []byte) (fault error) {
			e.noteFormer(t.field)
			for at, text := range e.Values(t.field) {
				e.Remove(at) // the index would refuse a value of another type
				one := t
				one.field = at
				fault = cmp.Or(fault, one.set(e, text))
			}
			return fault
		}, err
	})
}

// Drop is the events to leave out.
type Drop struct {
	condition.Config `yaml:",inline"`
}

var errChangingDrop = errors.New("a table that can change cannot decide what is dropped, or a repeated write could differ; decide by a field of the event itself")

func (c *Drop) compile(b *builder) (_ action, err error) {
	var when *condition.Condition
	if b.current.when == nil || len(c.Contains)+len(c.Regex)+len(c.Expr) > 0 {
		when, err = condition.Compile(&c.Config, b.Read)
		if err != nil {
			return nil, err
		}
	}
	if b.readsChanging {
		return nil, errChangingDrop
	}
	byFields := b.group.readsFields || b.own.ReadsFields() || when.ReadsFields()
	return func(e *Event, _ []byte) error {
		e.dropped = (!byFields || !e.Unsure) && (when == nil || when.Holds(e.Text, &e.Document))
		return nil
	}, nil
}
