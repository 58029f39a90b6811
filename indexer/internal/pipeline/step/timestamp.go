package step

import (
	"bytes"
	"cmp"
	"errors"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/internal/config"
	"github.com/tailrace-logs/tailrace/internal/format/zone"
)

// Timestamp takes the event's time from a field.
type Timestamp struct {
	Field    string   `yaml:"field" json:"field,omitempty"`
	Format   []string `yaml:"format" json:"format,omitempty"`
	Timezone string   `yaml:"timezone" json:"timezone,omitempty"`
	Keep     bool     `yaml:"keep" json:"keep,omitempty"`
}

// Shorthand implements config.Shorthand.
func (*Timestamp) Shorthand() string { return "field" }

func (c *Timestamp) compile(b *builder) (action, error) {
	name := c.Field
	switch name {
	case "":
		return nil, errors.New("name the field that holds the time")
	case "@timestamp":
		name += "_" // A key of that name in log content has gained an underscore.
	}
	var location *time.Location
	var zoneErr error
	if c.Timezone != "" {
		location, zoneErr = zone.Load(c.Timezone)
	}
	formats, formatErr := timeFormats(c.Format)
	err := errors.Join(b.reads(name), b.setsTime(), config.At(formatErr, "format"), config.At(zoneErr, "timezone"))
	input := b.current.input
	_, readOnly := b.Writable(name)
	keep := c.Keep || input == document.Message || readOnly != nil
	b.current.required = true
	b.steps.ownTime = b.steps.ownTime || b.current.when == nil
	return func(e *Event, text []byte) error {
		err := e.parseTime(formats, bytes.TrimSpace(text), cmp.Or(location, e.Zone))
		if err == nil && !keep {
			e.Remove(input)
		}
		return err
	}, err
}
