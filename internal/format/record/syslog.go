package record

import (
	"net/netip"
	"time"
)

// A syslog message's columns are its time of receipt, its transport, its sender's address and the message as it came,
// without the transport's framing. A fifth says that the message was longer than what was kept.
const truncatedColumn = "truncated"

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

// AppendSyslog appends the line of a message. truncated says that the caller has left out its end.
func AppendSyslog(dst, receipt, message []byte, truncated bool) []byte {
	dst = appendEscaped(append(dst, receipt...), message[:min(len(message), MaxText)])
	if truncated || len(message) > MaxText {
		dst = append(dst, "\t"+truncatedColumn...)
	}
	return append(dst, '\n')
}

// Syslog is the columns of a message's line. They alias it.
type Syslog struct {
	// Time is in the form of RFC 3339, and Sender is an address with a port.
	Time, Transport, Sender []byte
	Message                 Escaped
	Truncated               bool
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
	flag, _ := cut(line)
	s.Truncated = string(flag) == truncatedColumn
	return s, true
}
