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
	if r.ByKey() {
		e.Under(redact.IsSecretKey, e.secrets.Note)
	}
	for _, was := range e.edits {
		r.Follow(&e.secrets, was.value, func(secret []byte) []byte {
			changed, _ := was.edit(e, secret) // A failed edit gives nothing, which is no secret.
			return changed
		})
	}
	e.Rewrite(func(text []byte) ([]byte, bool) { return r.Replace(&e.secrets, text) })
	if name, _ := e.Value(document.HostName); e.namesHost {
		name, _ = r.Replace(&e.secrets, name)
		e.Set(document.HostName, document.Text, name)
	}
}
