package record

import (
	"net/netip"
	"time"
)

// A syslog message's columns are its time of receipt, its transport, its sender's address and the message as it came,
// without the transport's framing. A fifth has its Mark, unless it is whole.

// Mark says that a line has only part of a message.
type Mark string

// The marks.
const (
	Whole Mark = ""
	// Beginning is a message without its end, which never came or stands in later lines.
	Beginning Mark = "truncated"
	// Continuation is a later piece of a message, and so has no header.
	Continuation Mark = "continuation"
)

// Transport is how a syslog message came.
type Transport string

// The transports.
const (
	UDP Transport = "udp"
	TCP Transport = "tcp"
	TLS Transport = "tls"
)

// AppendReceipt appends the columns that come before a message. Make them once for all the messages of one read.
func AppendReceipt(dst []byte, at time.Time, transport Transport, sender netip.AddrPort) []byte {
	dst = append(at.UTC().Truncate(time.Millisecond).AppendFormat(dst, time.RFC3339Nano), '\t')
	dst = append(append(dst, transport...), '\t')
	sender = netip.AddrPortFrom(sender.Addr().Unmap().WithZone(""), sender.Port())
	return append(sender.AppendTo(dst), '\t')
}

// AppendSyslog appends the line of a message.
func AppendSyslog(dst, receipt, message []byte, mark Mark) []byte {
	dst = appendEscaped(append(dst, receipt...), message[:min(len(message), MaxText)])
	if mark == Whole && len(message) > MaxText {
		mark = Beginning
	}
	if mark != Whole {
		dst = append(append(dst, '\t'), mark...)
	}
	return append(dst, '\n')
}

// Syslog is the columns of a message's line. They alias it.
type Syslog struct {
	// Time is in the form of RFC 3339, and Sender is an address with a port.
	Time, Transport, Sender []byte
	Message                 Escaped
	Mark                    Mark
}

// ReadSyslog gives false for a line that AppendSyslog has not written.
func ReadSyslog(line []byte) (s Syslog, ok bool) {
	s.Time, line = cut(line)
	s.Transport, line = cut(line)
	s.Sender, line = cut(line)
	if line == nil || len(s.Time) < len("2006-01-02T15:04:05Z") || s.Time[10] != 'T' {
		return Syslog{}, false
	}
	s.Message, line = cut(line)
	switch mark, _ := cut(line); string(mark) {
	case string(Beginning):
		s.Mark = Beginning
	case string(Continuation):
		s.Mark = Continuation
	}
	return s, true
}
