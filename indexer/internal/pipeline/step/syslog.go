package step

import (
	"bytes"
	"errors"
	"strconv"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/syslog"
)

// Syslog reads a syslog header, as daemons write it to files and as devices send it.
type Syslog struct {
	Field string `yaml:"field" json:"field,omitempty"`
}

// Shorthand implements config.Shorthand.
func (*Syslog) Shorthand() string { return "field" }

var (
	severities   = bytes.Fields([]byte("emerg alert crit err warning notice info debug"))
	errPriority  = errors.New("the priority is above 191")
	errNotSyslog = errors.New("the text begins with neither a syslog priority nor a time")
)

func (c *Syslog) compile(b *builder) (action, error) {
	if err := b.parses(c.Field); err != nil {
		return nil, err
	}
	var err error
	fields := newSyslogFields(b.maker(&err))
	b.touch("log.level")
	b.touch("message")
	return func(e *Event, text []byte) error {
		var header syslog.Header
		found := header.Parse(text) || hasColours(text) && header.Parse(withoutColours(text))
		switch {
		case e.Unwrapped && c.Field == "" && header.Priority == nil:
			return nil // The event's header has been read already, and is no part of its text.
		case !found:
			return errNotSyslog
		}
		err := fields.Set(e, &header)
		e.Set(document.Message, document.Text, header.Message)
		return err
	}, errors.Join(err, b.setsTime())
}

// SyslogFields are where the parts of a header go.
type SyslogFields struct {
	PriorityFields
	host, app, procID, msgID, sequence, data document.Field
}

// NewSyslogFields adds them to a catalog, and declares no types.
func NewSyslogFields(catalog *document.Catalog) *SyslogFields {
	return newSyslogFields(func(name, _ string) document.Field { return catalog.Add(name) })
}

// fieldMaker gives the field with a name, for values of a type.
type fieldMaker func(name, kind string) document.Field

// maker gathers its errors in err.
func (b *builder) maker(err *error) fieldMaker {
	return func(name, kind string) document.Field {
		field, fault := b.Write(name, kind)
		*err = errors.Join(*err, fault)
		return field
	}
}

func newSyslogFields(field fieldMaker) *SyslogFields {
	return &SyslogFields{
		PriorityFields: newPriorityFields(field, "log.syslog"),
		host:           field("log.syslog.hostname", "keyword"),
		app:            field("log.syslog.appname", "keyword"),
		procID:         field("log.syslog.procid", "keyword"),
		msgID:          field("log.syslog.msgid", "keyword"),
		sequence:       field("event.sequence", "long"),
		data:           field("log.syslog.structured_data", "object"),
	}
}

// Set stores all of the header but its message.
func (f *SyslogFields) Set(e *Event, header *syslog.Header) error {
	facility, severity := header.Codes()
	fault := f.SetCodes(e, facility, severity)
	e.setText(f.host, header.Host)
	e.setText(f.app, header.App)
	e.setText(f.procID, header.ProcID)
	e.setText(f.msgID, header.MsgID)
	if header.Sequence != nil {
		sequence, _ := document.Integer(header.Sequence) // The header has checked the digits.
		e.SetNumber(f.sequence, sequence)
	}
	if header.Data != nil {
		e.setElements(f.data, header.Data)
	}
	if !header.Time.Found() {
		return fault
	}
	at, err := header.Time.Read(&e.times, e.Zone, e.ReadTime)
	if err != nil {
		return err
	}
	e.Time = at
	return fault
}

// PriorityFields are where a priority and its two parts go.
type PriorityFields struct{ priority, facility, severity document.Field }

func newPriorityFields(field fieldMaker, parent string) PriorityFields {
	return PriorityFields{field(parent+".priority", "long"), field(parent+".facility.code", "long"), field(parent+".severity.code", "long")}
}

// SetCodes takes -1 for a code that is not known.
func (f PriorityFields) SetCodes(e *Event, facility, severity int) error {
	const lastFacility = 23
	if facility > lastFacility {
		return errPriority
	}
	if facility >= 0 {
		e.SetNumber(f.priority, int64(facility*8+severity))
		e.SetNumber(f.facility, int64(facility))
	}
	if severity >= 0 {
		e.SetNumber(f.severity, int64(severity))
		e.Set(document.LogLevel, document.Text, severities[severity])
	}
	return nil
}

func (b *builder) priorityCapture(parent string) (capture, error) {
	var err error
	fields := newPriorityFields(b.maker(&err), parent)
	b.touch("log.level")
	return capture{set: func(e *Event, text []byte) error {
		n, ok := document.Integer(text)
		if !ok || n < 0 {
			return errPriority
		}
		return fields.SetCodes(e, int(n/8), int(n%8))
	}}, err
}

// SetNumber replaces a field's value.
func (e *Event) SetNumber(f document.Field, n int64) {
	e.Set(f, document.Literal, e.Keep(strconv.AppendInt(e.Buffer(), n, 10)))
}

// setElements stores structured data. A parameter that is repeated becomes a list.
func (e *Event) setElements(parent document.Field, data []byte) {
	e.Open(parent)
	var element document.Field
	syslog.Parameters(data, func(id, name, value []byte) {
		if name == nil {
			element = e.member(parent, id, document.Object)
			e.Open(element)
			return
		}
		e.addText(e.member(element, name, document.Text), e.Keep(syslog.AppendValue(e.Buffer(), value)))
	})
}
