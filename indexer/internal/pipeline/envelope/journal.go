package envelope

import (
	"bytes"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/step"
	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
	"github.com/tailrace-logs/tailrace/internal/format/record"
)

// customField is the flattened field for the fields that have no name below. Being one field, it takes any keys.
const customField = "journald.custom"

// journalField is where one of an entry's fields goes.
type journalField struct {
	name   string
	number bool
}

// journalFields have the names of the Elastic Common Schema, and where that has none, those of Filebeat.
var journalFields = map[string]journalField{
	"_PID": {"process.pid", true}, "_COMM": {name: "process.name"}, "_EXE": {name: "process.executable"}, "_CMDLINE": {name: "process.command_line"},
	"_UID": {"journald.uid", true}, "_GID": {"journald.gid", true},
	"_HOSTNAME": {name: "host.hostname"}, "_MACHINE_ID": {name: "host.id"}, "_BOOT_ID": {name: "journald.host.boot_id"},
	"SYSLOG_IDENTIFIER": {name: "log.syslog.appname"}, "SYSLOG_PID": {name: "log.syslog.procid"},

	"_SYSTEMD_UNIT": {name: "systemd.unit"}, "_SYSTEMD_USER_UNIT": {name: "systemd.user_unit"}, "_TRANSPORT": {name: "systemd.transport"},
	"_SYSTEMD_SLICE": {name: "systemd.slice"}, "_SYSTEMD_USER_SLICE": {name: "systemd.user_slice"}, "_SYSTEMD_CGROUP": {name: "systemd.cgroup"},
	"_SYSTEMD_SESSION": {name: "systemd.session"}, "_SYSTEMD_OWNER_UID": {"systemd.owner_uid", true}, "_SYSTEMD_INVOCATION_ID": {name: "systemd.invocation_id"},
	"UNIT": {name: "journald.unit"}, "MESSAGE_ID": {name: "message_id"}, "COREDUMP_UNIT": {name: "journald.coredump.unit"},

	"CONTAINER_ID_FULL": {name: "container.id"}, "CONTAINER_NAME": {name: "container.name"},
	"IMAGE_NAME": {name: "container.image.name"}, "CONTAINER_TAG": {name: "container.log.tag"},

	"CODE_FILE": {name: "journald.code.file"}, "CODE_FUNC": {name: "journald.code.func"}, "CODE_LINE": {"journald.code.line", true},
	"_AUDIT_LOGINUID": {"journald.audit.login_uid", true}, "_AUDIT_SESSION": {name: "journald.audit.session"},
	"_KERNEL_DEVICE": {name: "journald.kernel.device"}, "_KERNEL_SUBSYSTEM": {name: "journald.kernel.subsystem"},
}

// place is a journalField in one catalog.
type place struct {
	field  document.Field
	number bool
}

type journal struct {
	places        map[string]place
	priority      step.PriorityFields
	custom, flags document.Field
}

func newJournal(catalog *document.Catalog) *journal {
	j := &journal{places: map[string]place{}, priority: step.NewSyslogFields(catalog).PriorityFields}
	j.custom, j.flags = catalog.Add(customField), catalog.Add(flagsField)
	for name, known := range journalFields {
		j.places[name] = place{catalog.Add(known.name), known.number}
	}
	return j
}

func (*journal) Name() string { return "journal" }

// Unwrap tells writers apart by their process and its stream. All that Docker passes on comes
// from its own process, with the container's id, and with one priority for stdout and another for stderr.
func (*journal) Unwrap(line []byte, r *regroup.Record) {
	var message, priority, host, pid, stream, name, container record.Escaped
	var cut, last bool
	r.Time = 0
	for key, value := range record.JournalFields(line) {
		switch string(key) {
		case record.Message:
			if message == nil {
				message = value
			}
		case record.Realtime:
			micros, _ := document.Integer(value)
			r.Time = micros / 1000
		case "PRIORITY":
			priority = value
		case "_MACHINE_ID":
			host = value
		case "_PID":
			pid = value
		case "_STREAM_ID":
			stream = value
		case "SYSLOG_IDENTIFIER":
			name = value
		case "CONTAINER_ID":
			container = value
		case "_LINE_BREAK":
			cut = cut || string(value) == "line-max"
		case "CONTAINER_PARTIAL_MESSAGE":
			cut = cut || string(value) == "true"
		case "CONTAINER_PARTIAL_LAST":
			last = string(value) == "true"
		}
	}
	if container == nil {
		priority = nil
	}
	if message == nil && r.Time == 0 {
		message = line
	}
	r.Writer = appendWriter(r.Writer[:0], host, pid, stream, name, container, priority)
	r.Vague, r.Partial = false, cut && !last
	r.Text = unescape(message, &r.Buffer)
	if !r.Partial {
		r.Text = trimLineEnd(r.Text)
	}
}

// maxWriterPart bounds what a writer's own choice of name adds to a stream's state.
const maxWriterPart = 128

func appendWriter(dst []byte, parts ...[]byte) []byte {
	for _, part := range parts {
		dst = append(append(dst, part[:min(len(part), maxWriterPart)]...), 0)
	}
	return dst
}

// unescape uses the buffer only if the text has an escape.
func unescape(text record.Escaped, buffer *[]byte) []byte {
	if bytes.IndexByte(text, '\\') < 0 {
		return text
	}
	*buffer = text.AppendTo((*buffer)[:0])
	return *buffer
}

// unescapeFor is unescape for a value that must last as long as the event.
func unescapeFor(e *step.Event, text record.Escaped) []byte {
	if bytes.IndexByte(text, '\\') < 0 {
		return text
	}
	return e.Keep(text.AppendTo(e.Buffer()))
}

func (j *journal) Describe(e *step.Event, line []byte) {
	facility, severity := -1, -1
	var received, written int64
	hasMessage := false
	for key, value := range record.JournalFields(line) {
		taken := true
		switch string(key) {
		case record.Message:
			taken = !hasMessage
			hasMessage = true
		case record.Realtime:
			received, _ = document.Integer(value)
		case "_SOURCE_REALTIME_TIMESTAMP":
			written, _ = document.Integer(value)
		case "PRIORITY":
			severity = code(value, 7)
			taken = severity >= 0
		case "SYSLOG_FACILITY":
			facility = code(value, 23)
			taken = facility >= 0
		case record.Truncated:
			e.Set(j.flags, document.Text, []byte(record.Beginning))
		// These serve journald itself, or repeat other fields.
		case "_STREAM_ID", "_LINE_BREAK", "_CAP_EFFECTIVE", "_SELINUX_CONTEXT", "_RUNTIME_SCOPE", "_SOURCE_MONOTONIC_TIMESTAMP", "_SOURCE_BOOTTIME_TIMESTAMP",
			"__CURSOR", "__MONOTONIC_TIMESTAMP", "__SEQNUM", "__SEQNUM_ID", "SYSLOG_TIMESTAMP", "SYSLOG_RAW",
			"CONTAINER_PARTIAL_MESSAGE", "CONTAINER_PARTIAL_LAST", "CONTAINER_PARTIAL_ID", "CONTAINER_PARTIAL_ORDINAL":
		default:
			taken = j.setKnown(e, key, value)
		}
		if !taken {
			e.AddFlat(j.custom, e.Keep(document.AppendLower(e.Buffer(), key)), unescapeFor(e, value))
		}
	}
	if severity < 0 {
		facility = -1 // Half of a priority makes no number.
	}
	_ = j.priority.SetCodes(e, facility, severity) // Both are in range.
	e.ExactTime = true
	for _, micros := range [...]int64{received, written} {
		if micros > 0 {
			e.Stamp(time.UnixMicro(micros))
		}
	}
}

// code gives -1 unless the value is a number up to most.
func code(value []byte, most int64) int {
	if n, ok := document.Integer(value); ok && n >= 0 && n <= most {
		return int(n)
	}
	return -1
}

// setKnown gives false for a field that has no place of its own, has come before, or should be a number and is not.
func (j *journal) setKnown(e *step.Event, key []byte, value record.Escaped) bool {
	at, known := j.places[string(key)]
	if !known || e.Kind(at.field) != document.None {
		return false
	}
	if !at.number {
		e.Set(at.field, document.Text, unescapeFor(e, value))
		return true
	}
	n, ok := document.Integer(value)
	if ok {
		e.SetNumber(at.field, n)
	}
	return ok
}
