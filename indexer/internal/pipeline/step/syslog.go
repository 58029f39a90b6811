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
	fields, err := b.syslogFields()
	b.touch("message")
	return func(e *Event, text []byte) error {
		var header syslog.Header
		if !header.Parse(text) && (!hasColours(text) || !header.Parse(withoutColours(text))) {
			return errNotSyslog
		}
		fault := fields.set(e, &header)
		e.Set(document.Message, document.Text, header.Message)
		if !header.Time.Found() {
			return fault
		}
		at, err := header.Time.Read(&e.times, e.Zone, e.ReadTime)
		if err != nil {
			return err
		}
		e.Time = at
		return fault
	}, errors.Join(err, b.setsTime())
}

// syslogFields are where the parts of a header go.
type syslogFields struct {
	priorityFields
	host, app, procID, msgID, sequence, data document.Field
}

func (b *builder) syslogFields() (*syslogFields, error) {
	priority, err := b.priorityFields("log.syslog")
	write := func(name, kind string) document.Field {
		field, fault := b.Write(name, kind)
		err = errors.Join(err, fault)
		return field
	}
	fields := &syslogFields{
		priorityFields: priority,
		host:           write("log.syslog.hostname", "keyword"),
		app:            write("log.syslog.appname", "keyword"),
		procID:         write("log.syslog.procid", "keyword"),
		msgID:          write("log.syslog.msgid", "keyword"),
		sequence:       write("event.sequence", "long"),
		data:           write("log.syslog.structured_data", "object"),
	}
	return fields, err
}

// set stores all of the header but its time and its message.
func (f *syslogFields) set(e *Event, header *syslog.Header) error {
	facility, severity := header.Codes()
	err := f.setCodes(e, facility, severity)
	e.setText(f.host, header.Host)
	e.setText(f.app, header.App)
	e.setText(f.procID, header.ProcID)
	e.setText(f.msgID, header.MsgID)
	if header.Sequence != nil {
		sequence, _ := document.Integer(header.Sequence) // The header has checked the digits.
		e.setNumber(f.sequence, sequence)
	}
	if header.Data != nil {
		e.setElements(f.data, header.Data)
	}
	return err
}

type priorityFields struct{ priority, facility, severity document.Field }

func (b *builder) priorityFields(parent string) (priorityFields, error) {
	priority, priorityErr := b.Write(parent+".priority", "long")
	facility, facilityErr := b.Write(parent+".facility.code", "long")
	severity, severityErr := b.Write(parent+".severity.code", "long")
	b.touch("log.level")
	return priorityFields{priority, facility, severity}, errors.Join(priorityErr, facilityErr, severityErr)
}

// setCodes takes -1 for a code that is not known.
func (f priorityFields) setCodes(e *Event, facility, severity int) error {
	const lastFacility = 23
	if facility > lastFacility {
		return errPriority
	}
	if facility >= 0 {
		e.setNumber(f.priority, int64(facility*8+severity))
		e.setNumber(f.facility, int64(facility))
	}
	if severity >= 0 {
		e.setNumber(f.severity, int64(severity))
		e.Set(document.LogLevel, document.Text, severities[severity])
	}
	return nil
}

func (b *builder) priorityCapture(parent string) (capture, error) {
	fields, err := b.priorityFields(parent)
	return capture{set: func(e *Event, text []byte) error {
		n, ok := document.Integer(text)
		if !ok || n < 0 {
			return errPriority
		}
		return fields.setCodes(e, int(n/8), int(n%8))
	}}, err
}

func (e *Event) setNumber(f document.Field, n int64) {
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
		field := e.member(element, name, document.Text)
		if first, repeated := e.Value(field); repeated {
			e.Set(field, document.Array, nil)
			e.Set(e.content.Element(field), document.Text, first)
		}
		if e.Kind(field) == document.Array {
			field = e.content.Element(field)
		}
		e.Set(field, document.Text, e.Keep(syslog.AppendValue(e.Buffer(), value)))
	})
}
