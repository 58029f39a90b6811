package syslog

import "time"

// Some devices put nothing between their messages on a connection, or only a CR, so that each ends where the next one's priority begins.
// A message may quote a priority too, so this is believed only of a sender that has not yet ended any message in a usual way.

// framing is what a sender has shown of how it ends messages. It is settled once.
type framing int

const (
	undecided framing = iota
	framed
	unframed
)

// pauseAfter is the silence that ends the last message of an unframed sender.
const pauseAfter = 2 * time.Second

// size measures the first message in data, which has no count, or gives 0 if its end has not come.
func (f *framer) size(data []byte) int {
	if f.framing == unframed {
		return unframedSize(data)
	}
	size := lineSize(data)
	// The bytes at hand may be only the start of a message, so it takes more priorities than at a pause.
	if size == 0 && f.provesUnframed(data, 3) {
		return unframedSize(data)
	}
	return size
}

// provesUnframed settles the framing if data, which has no line end, begins with so many messages.
func (f *framer) provesUnframed(data []byte, messages int) bool {
	if f.framing != undecided || f.owed > 0 || f.begun || !hasPriority(data) {
		return false
	}
	data = data[:min(len(data), f.limit)]
	for range messages - 1 {
		size := unframedSize(data)
		if size == 0 {
			return false
		}
		data = data[size:]
	}
	f.framing = unframed
	return true
}

// pause is for what split has left when the sender has fallen silent. A framed sender is merely slow, and is waited for.
func (f *framer) pause(rest []byte) (left []byte) {
	if f.provesUnframed(rest, 2) {
		rest = f.split(rest)
	}
	if f.framing != unframed || f.owed > 0 {
		return rest
	}
	f.emitLast(trimEnd(rest))
	return nil
}

// unframedSize measures up to the next priority or line end, or gives 0 if there is neither.
func unframedSize(data []byte) int {
	for at, b := range data {
		switch {
		case b == '\n' || b == 0:
			return at + 1
		case b == '<' && at > 0 && hasPriority(data[at:]):
			return at
		}
	}
	return 0
}
