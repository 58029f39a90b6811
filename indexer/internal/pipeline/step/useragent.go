package step

import (
	"cmp"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/internal/config"
)

// UserAgent names the browser, system and device of a User-Agent header.
type UserAgent struct {
	Field  string `yaml:"field" json:"field,omitempty"`
	Target string `yaml:"target" json:"target,omitempty"`
}

// Shorthand implements config.Shorthand.
func (*UserAgent) Shorthand() string { return "field" }

func (c *UserAgent) compile(b *builder) (action, error) {
	err := b.reads(cmp.Or(c.Field, "user_agent.original"))
	if err != nil {
		return nil, err
	}
	fields := make([]document.Field, len(userAgentFields))
	for i, name := range userAgentFields {
		fields[i], err = b.Write(cmp.Or(c.Target, "user_agent")+"."+name, "keyword")
		if err != nil {
			return nil, config.At(err, "target")
		}
	}
	return func(e *Event, header []byte) error {
		for i, value := range parseUserAgent(header) {
			e.setText(fields[i], value)
		}
		return nil
	}, nil
}
