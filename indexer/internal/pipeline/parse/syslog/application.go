package syslog

import "bytes"

// KeepApplicationLine corrects a header that Parse has read from a message as it was sent, if that is an application's own line.
//
// Logging libraries send a priority and then the line as they would write it to a file, such as "2027-01-31 08:00:00,123 shop.orders ERROR no stock".
// The word after such a time is no host, so the whole line is the message. A device that writes its date like that has a tag, and no comma in its clock.
func (h *Header) KeepApplicationLine(text []byte) {
	date := h.Time.date
	if date == nil || (h.App != nil && bytes.IndexByte(h.Time.clock, ',') < 0) || h.Selector != nil {
		return
	}
	line := h.priority(text)
	if bytes.HasPrefix(line, date) && hasAt(line, len(date), ' ') {
		*h = Header{Priority: h.Priority, Time: h.Time, Message: line}
	}
}
