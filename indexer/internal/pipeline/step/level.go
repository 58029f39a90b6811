package step

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
)

// Level gives log.level one of six names.
type Level struct {
	Field string            `yaml:"field" json:"field,omitempty"`
	Map   map[string]string `yaml:"map" json:"map,omitempty"`
}

// Shorthand implements config.Shorthand.
func (*Level) Shorthand() string { return "field" }

// spellings leave out numbers, whose meaning differs between syslog, Python and pino.
var spellings = map[string]string{
	"TRACE": "trace trc trce t finest finer verbose vrb v silly",
	"DEBUG": "debug dbg dbug d fine config",
	"INFO":  "info inf i information informational notice note log",
	"WARN":  "warn wrn w warning",
	"ERROR": "error err eror erro e severe fail",
	"FATAL": "fatal ftl fata f critical crit alert emerg emergency panic dpanic",
}

func (c *Level) compile(b *builder) (action, error) {
	names := map[string][]byte{}
	for level, others := range spellings {
		for other := range strings.FieldsSeq(others) {
			names[other] = []byte(level)
		}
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
