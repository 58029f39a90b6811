package envelope

import (
	"bytes"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/syslog"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/step"
	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
	"github.com/tailrace-logs/tailrace/internal/format/record"
)

const (
	addressField   = "log.source.address"
	transportField = "log.source.transport"
)

// message is a syslog record, taken apart.
type message struct {
	record.Syslog
	header syslog.Header
	// headed says that it has a header. If not, header has only its text.
	headed bool
}

// parse takes the message's text, as it was sent.
func (m *message) parse(text []byte) {
	m.headed = m.Mark != record.Continuation && m.header.Parse(text)
	m.header.KeepApplicationLine(text)
	// A line of an application's own, sent with no header, may begin with its time. Its next words are then no host and tag.
	if !m.headed || m.header.Priority == nil && m.header.App == nil {
		m.header = syslog.Header{Message: text}
		m.headed = false
		return
	}
	// When rsyslog passes a message on in RFC 5424, it keeps the space after the tag's colon. More spaces are the text's own.
	rest, padded := bytes.CutPrefix(m.header.Message, []byte(" "))
	if padded && !bytes.HasPrefix(rest, []byte(" ")) && bytes.Contains(text[:min(len(text), len("<191>1 "))], []byte(">1 ")) {
		m.header.Message = rest
	}
}

// address is the sender's, without its port.
func (m *message) address() []byte {
	return bytes.Trim(m.Sender[:max(0, bytes.LastIndexByte(m.Sender, ':'))], "[]")
}

// name is what the sender calls itself, or else its address.
func (m *message) name() []byte {
	switch string(m.header.Host) {
	case "", "localhost", "localhost.localdomain", "(none)":
		return m.address()
	}
	return m.header.Host
}

// received is the zero time if the record has none.
func (m *message) received() (at time.Time) {
	_ = at.UnmarshalText(m.Time)
	return at
}

// readMessage takes a line that is no record for a message from nowhere.
func readMessage(line []byte) (m message) {
	var ok bool
	m.Syslog, ok = record.ReadSyslog(line)
	if !ok {
		m.Message, m.Mark = trimLineEnd(line), record.Continuation
	}
	return m
}

// Sender gives what host.name and host.ip are for the first of a syslog stream's lines.
func Sender(lines []byte) (name, address []byte) {
	line, _, _ := bytes.Cut(lines, []byte("\n"))
	m := readMessage(line)
	m.parse(m.Message.Bytes())
	return m.name(), m.address()
}

type syslogEnvelope struct {
	header                    *step.SyslogFields
	address, transport, flags document.Field
}

func newSyslog(catalog *document.Catalog) *syslogEnvelope {
	return &syslogEnvelope{step.NewSyslogFields(catalog), catalog.Add(addressField), catalog.Add(transportField), catalog.Add(flagsField)}
}

func (*syslogEnvelope) Name() string { return "syslog" }

// Unwrap leaves the port out of the writer, since some senders use a new one for each message. A line with no header
// is taken for its address's last writer's: over TCP, a message with line ends inside arrives as several.
func (*syslogEnvelope) Unwrap(line []byte, r *regroup.Record) {
	m := readMessage(line)
	m.parse(unescape(m.Message, &r.Buffer))
	r.Writer = appendWriter(r.Writer[:0], m.address())
	if m.headed {
		r.Writer = appendWriter(r.Writer, m.header.Host, m.header.App, m.header.ProcID)
	}
	r.Vague, r.Partial = !m.headed, false
	r.Text = trimLineEnd(m.header.Message)
	r.Time = max(0, m.received().UnixMilli())
}

func (s *syslogEnvelope) Describe(e *step.Event, line []byte) {
	m := readMessage(line)
	m.parse(unescapeFor(e, m.Message))
	if m.Time == nil {
		return
	}
	e.SetSender(m.name(), m.address())
	e.Set(s.address, document.Text, m.Sender)
	e.Set(s.transport, document.Text, m.Transport)
	if m.Mark != record.Whole {
		e.Set(s.flags, document.Text, []byte(m.Mark))
	}
	e.Stamp(m.received())
	// What is wrong with a header is no fault of the rules. A priority out of range is left out, and a bad time leaves that of receipt.
	_ = s.header.Set(e, &m.header)
}
