package step

import (
	"bytes"
	"cmp"
	"errors"
	"strconv"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
)

// Syslog reads RFC 5424, and RFC 3164 as daemons write it to files.
type Syslog struct {
	Field string `yaml:"field" json:"field,omitempty"`
}

// Shorthand implements config.Shorthand.
func (*Syslog) Shorthand() string { return "field" }

const (
	priority = `<(?P<log.syslog:priority>\d{1,3})>`
	rfc5424  = `^` + priority + `1 (?:-|(?P<@timestamp>\S+)) (?:-|(?P<log.syslog.hostname>\S+)) (?:-|(?P<log.syslog.appname>\S+)) ` +
		`(?:-|(?P<log.syslog.procid>\S+)) (?:-|(?P<log.syslog.msgid>\S+)) ` +
		`(?:-|(?P<log.syslog.structured_data:elements>(?:\[[^ \]]+(?: [^ =\]]+="[^"\\]*(?:\\(?s:.)[^"\\]*)*")*\])+))(?: \x{FEFF}?|$)(?P<message>(?s:.*))`
	rfc3164 = `^(?:` + priority + ` ?)?(?P<@timestamp>[A-Z][a-z]{2} [ \d]?\d \d\d:\d\d:\d\d(?:\.\d+)?|\d{4}-\d\d-\d\dT\S+) ` +
		`(?:(?P<log.syslog.hostname>[^\s\[]*[^\s:\[]) )?(?:(?P<log.syslog.appname>[^\s\[:]+)(?:\[(?P<log.syslog.procid>[^\s\]]+)\])?: ?)?(?P<message>(?s:.*))`
)

func (c *Syslog) compile(b *builder) (action, error) {
	return (&Regex{Patterns: []string{rfc3164, rfc5424}, Field: c.Field}).compile(b)
}

var (
	severities  = bytes.Fields([]byte("emerg alert crit err warning notice info debug"))
	errPriority = errors.New("the priority is above 191")
)

func (b *builder) priorityCapture(parent string) (capture, error) {
	whole, wholeErr := b.Write(parent+".priority", "long")
	facility, facilityErr := b.Write(parent+".facility.code", "long")
	severity, severityErr := b.Write(parent+".severity.code", "long")
	b.touch("log.level")
	return capture{set: func(e *Event, text []byte) error {
		n, ok := document.Integer(text)
		if !ok || n < 0 || n > 191 {
			return errPriority
		}
		e.setNumber(whole, n)
		e.setNumber(facility, n/8)
		e.setNumber(severity, n%8)
		e.Set(document.LogLevel, document.Text, severities[n%8])
		return nil
	}}, cmp.Or(wholeErr, facilityErr, severityErr)
}

func (e *Event) setNumber(f document.Field, n int64) {
	e.Set(f, document.Literal, e.Keep(strconv.AppendInt(e.Buffer(), n, 10)))
}

// setElements reads structured data: [id name="value" …][id …].
func (e *Event) setElements(parent document.Field, text []byte) {
	e.Open(parent)
	for len(text) > 0 {
		end := bytes.IndexAny(text, " ]")
		if end < 1 {
			return
		}
		element := e.member(parent, text[1:end], document.Object)
		e.Open(element)
		for text = text[end:]; len(text) > 0 && text[0] == ' '; {
			name, rest, _ := bytes.Cut(text[1:], []byte(`="`))
			value := e.Buffer()
			for ; len(rest) > 0 && rest[0] != '"'; rest = rest[1:] {
				if rest[0] == '\\' && len(rest) > 1 && (rest[1] == '"' || rest[1] == '\\' || rest[1] == ']') {
					rest = rest[1:]
				}
				value = append(value, rest[0])
			}
			value = e.Keep(value)
			text = bytes.TrimPrefix(rest, []byte(`"`))
			e.Set(e.member(element, name, document.Text), document.Text, value)
		}
		text = bytes.TrimPrefix(text, []byte("]"))
	}
}
