package step

import (
	"slices"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/redact"
)

// Redact runs after every other step, wherever it is written, so that none can bring a secret back.
type Redact struct {
	redact.Config `yaml:",inline"`
}

func (c *Redact) compile(b *builder) (action, error) {
	redactor, err := redact.Compile(&c.Config)
	if b.readsChanging {
		b.touch("") // Whether it runs depends on a table, and it may change any field.
	}
	number, grouped := len(b.steps.redactions), b.group.when != nil
	if grouped { // A group's condition is judged in its place, so the event notes that it has come here.
		b.steps.list = append(b.steps.list, step{run: func(e *Event, _ []byte) error {
			e.reached = append(e.reached, number)
			return nil
		}})
	}
	b.steps.redactions = append(b.steps.redactions, step{when: b.own, run: func(e *Event, _ []byte) error {
		if !grouped || slices.Contains(e.reached, number) {
			e.redact(redactor)
		}
		return nil
	}})
	b.steps.redactors = append(b.steps.redactors, redactor)
	return nil, err
}

func (e *Event) redact(r *redact.Redactor) {
	r.Learn(&e.secrets, e.Text)
	found := e.gatherSecrets(r)
	for _, was := range slices.Backward(e.edits) {
		r.Gather(&e.secrets, was.value)
		e.secrets.CarryBack(was.value, e.again(was.edit))
	}
	for _, was := range e.edits {
		r.Follow(&e.secrets, was.value, e.again(was.edit))
	}
	if !found && !e.secrets.Any() {
		return
	}
	e.Rewrite(func(text []byte) ([]byte, bool) { return r.Replace(&e.secrets, text) })
	if name, _ := e.Value(document.HostName); e.namesHost {
		name, _ = r.Replace(&e.secrets, name)
		e.Set(document.HostName, document.Text, name)
	}
}

// formerValue is what a field held before a step took it away.
type formerValue struct {
	value          []byte
	underSecretKey bool
}

// noteFormer comes before a step empties or overwrites a field, since a secret in it would stay in the line.
func (e *Event) noteFormer(field document.Field) {
	if e.steps.Redacts() {
		e.Inside(field, redact.IsSecretKey, func(value []byte, under bool) {
			e.former = append(e.former, formerValue{value, under})
		})
	}
}

// gatherSecrets notes the secrets of all fields before any is replaced, since the line that they were parsed from may be another field.
func (e *Event) gatherSecrets(r *redact.Redactor) (found bool) {
	gather := func(value []byte) ([]byte, bool) {
		found = r.Gather(&e.secrets, value) || found
		return value, false
	}
	e.Rewrite(gather)
	if name, _ := e.Value(document.HostName); e.namesHost {
		gather(name)
	}
	for _, key := range e.redactedKeys {
		gather(key)
	}
	for _, was := range e.former {
		gather(was.value)
		if was.underSecretKey && r.ByKey() {
			r.Carry(&e.secrets, was.value)
		}
	}
	if r.ByKey() {
		e.Under(redact.IsSecretKey, func(value []byte) {
			e.secrets.Note(value)
			r.Carry(&e.secrets, value)
		})
	}
	if e.Unsure {
		r.Guess(&e.secrets)
	}
	return found
}

// again gives an edit for use on a part of the value. A failed edit gives nothing, which is no secret.
func (e *Event) again(edit textEdit) func([]byte) []byte {
	return func(text []byte) []byte {
		changed, _ := edit(e, text)
		return changed
	}
}

// RedactFieldByField gives the steps with redact as it was up to version 2 of the built-in rules.
func RedactFieldByField(steps []Config) []Config {
	steps, _ = rewrite(steps, func(c *Config) error { // The change gives no error.
		if c.Redact != nil {
			c.Redact = new(*c.Redact)
			c.Redact.FieldByField = true
		}
		return nil
	})
	return steps
}
