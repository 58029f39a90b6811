package step

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/recognise"
)

// Level gives log.level one of six names.
type Level struct {
	Field string            `yaml:"field" json:"field,omitempty"`
	Map   map[string]string `yaml:"map" json:"map,omitempty"`
}

// Shorthand implements config.Shorthand.
func (*Level) Shorthand() string { return "field" }

func (c *Level) compile(b *builder) (action, error) {
	names := map[string][]byte{}
	for spelling, severity := range recognise.Spellings() {
		names[spelling] = []byte(severity.String())
	}
	for other, level := range c.Map {
		names[strings.ToLower(other)] = []byte(level)
	}
	err := b.reads(cmp.Or(c.Field, "log.level"))
	b.touch("log.level")
	return func(e *Event, text []byte) error {
		if level, known := names[string(e.lower(bytes.TrimSpace(text)))]; known {
			text = level
		}
		e.Set(document.LogLevel, document.Text, text)
		return nil
	}, err
}
