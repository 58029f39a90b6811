package step

import (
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
	b.current.run = func(e *Event, _ []byte) error {
		redactor.Learn(&e.secrets, e.Text)
		if redactor.ByKey() {
			e.Under(redact.IsSecretKey, e.secrets.Note)
		}
		e.Rewrite(func(text []byte) ([]byte, bool) { return redactor.Replace(&e.secrets, text) })
		return nil
	}
	b.steps.redactions = append(b.steps.redactions, b.current)
	b.steps.redactors = append(b.steps.redactors, redactor)
	return nil, err
}
